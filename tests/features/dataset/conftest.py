import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.chats import chatml


@pytest.fixture(scope="session")
def chatty(tmp_path_factory):
    """A token for each byte, and ChatML, which adds 8 tokens to a user's message and 13 to a reply."""
    folder = tmp_path_factory.mktemp("chatty")
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet())
    engine = Tokenizer(models.BPE({piece: number for number, piece in enumerate(pieces)}, []))
    engine.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    engine.decoder = decoders.ByteLevel()
    engine.add_special_tokens(["<|im_start|>", "<|im_end|>", "<pad>"])
    engine.save(str(folder / "tokenizer.json"))
    config = {"eos_token": "<|im_end|>", "pad_token": "<pad>", "chat_template": chatml()}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
