"""Small tokenizers to start from, built as the real ones are."""

import json

from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors, trainers
from tokenizers import Tokenizer as Engine

from tests.features.train.corpora import english
from tokviz.backends.split_patterns import QWEN

TEMPLATE = "{% for m in messages %}<|start|>{{ m.content }}<think><|end|>{% endfor %}"


def byte_level(ignore_merges=False):
    engine = Engine(models.BPE(ignore_merges=ignore_merges))
    engine.normalizer, engine.decoder = normalizers.NFC(), decoders.ByteLevel()
    engine.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(QWEN), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return _finished(
        engine, trainers.BpeTrainer(vocab_size=300, initial_alphabet=alphabet, show_progress=False)
    )


def byte_fallback():
    """As Gemma 3, whose model is given whole lines."""
    engine = Engine(models.BPE(byte_fallback=True))
    engine.normalizer = normalizers.Replace(" ", "▁")
    engine.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    pieces = [f"<0x{byte:02X}>" for byte in range(256)]
    engine.train_from_iterator(
        english(100).split(" "),
        trainers.BpeTrainer(
            vocab_size=330, special_tokens=pieces, initial_alphabet=["▁"], show_progress=False
        ),
    )
    return _finished(Engine.from_str(json.dumps(json.loads(engine.to_str()) | {"added_tokens": []})))


def saved_base(engine, folder):
    folder.mkdir()
    engine.save(str(folder / "tokenizer.json"))
    configuration = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": "<|start|>",
        "eos_token": "<|end|>",
        "padding_side": "left",
        "model_max_length": 777,
        "chat_template": TEMPLATE,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(configuration))
    return folder


def _finished(engine, trainer=None):
    """The added tokens come after the model's own, and are not in it."""
    if trainer:
        engine.train_from_iterator(english(100).splitlines(), trainer)
    engine.add_special_tokens(["<|start|>", AddedToken("<|end|>", lstrip=True)])
    engine.add_tokens(["<think>"])
    start = [("<|start|>", engine.token_to_id("<|start|>"))]
    engine.post_processor = processors.TemplateProcessing("<|start|> $A", special_tokens=start)
    return engine
