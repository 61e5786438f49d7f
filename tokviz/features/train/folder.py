"""The files of a trained tokenizer's folder."""

import dataclasses
import inspect
import json
from collections.abc import Sequence
from typing import Any

import tokenizers

from tokviz import __version__
from tokviz.backends import segmented
from tokviz.backends.tokenizer_json.steps import Parts
from tokviz.corpus.texts import Corpus
from tokviz.features.train.extension.tokens import NewToken, text_of
from tokviz.features.train.result import Extension, Training

_LOAD = """from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")  # The path of this folder.
"""
_RESIZE = """import json

import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("MODEL")  # The model of the old tokenizer.
with open("new_tokens.json", encoding="utf-8") as file:
    new_tokens = json.load(file)

# A model may have spare rows. They are never cut off, and those that new tokens take are set below too.
if model.get_input_embeddings().num_embeddings < {rows}:
    model.resize_token_embeddings({rows}, mean_resizing=False)
output = model.get_output_embeddings()  # It may or may not share the input's weights.
with torch.no_grad():
    for table in (model.get_input_embeddings().weight, output.weight, output.bias):
        if table is not None:
            for token in new_tokens:
                table[token["id"]] = table[token["old_ids"]].mean(dim=0)
"""


def new_tokens_file(tokens: Sequence[NewToken], parts: Parts) -> dict[str, str]:
    """One token a line."""
    entries = (
        {
            "id": token.id,
            "piece": token.piece,
            "text": text_of(token.piece, parts),
            "old_ids": token.old_ids,
        }
        for token in tokens
    )
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return {"new_tokens.json": f"[\n{lines}\n]\n"}


def folder_files(engine: tokenizers.Tokenizer, training: Training, corpus: Corpus) -> dict[str, str]:
    """Each file's text, by name."""
    files = {
        "tokenizer.json": engine.to_str(pretty=True),
        "tokenizer_config.json": _json(_configuration(training)),
        "README.md": _readme(training, corpus),
    }
    if training.options.steps.model == "bytes":
        files["byte.json"] = json.dumps({"kind": "byte"}) + "\n"
    if training.options.steps.model == "chars":
        pieces = {token_id: engine.id_to_token(token_id) for token_id in range(training.vocab_size)}
        ids = {piece: token_id for token_id, piece in pieces.items()}
        files["vocab.json"] = _json({"char_to_id": ids, "id_to_char": pieces, "vocab_size": len(pieces)})
    return files


def _configuration(training: Training) -> dict[str, Any]:
    plan = training.options
    own = plan.steps.inherited.configuration if plan.steps.inherited else plan.steps.specials
    listed: Any = own.get("additional_special_tokens", ())
    return {
        # The one class that runs tokenizer.json as it is, in transformers 4 and 5.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        "padding_side": "right",
        "truncation_side": "right",
        **own,
        "additional_special_tokens": [*listed, *plan.special_tokens],
        segmented.CONFIG_KEY: {"format": segmented.FORMAT, "recipe": plan.recipe, "segment": plan.segment},
    }


def _readme(training: Training, corpus: Corpus) -> str:
    plan, size = training.options, training.corpus
    options = {each.name: getattr(plan, each.name) for each in dataclasses.fields(plan) if each.repr}
    options |= {"field": corpus.field, "encoding": corpus.encoding}
    listed = ",\n".join(
        f'  "{name}": {json.dumps(value, ensure_ascii=False)}' for name, value in options.items()
    )
    sections = [
        f"# A {'' if plan.steps.inherited else f'{plan.recipe} '}tokenizer of {training.vocab_size:,} tokens",
        f"{plan.steps.about} Made by tokviz {__version__} with tokenizers {tokenizers.__version__}.",
        "## Options",
        f"```json\n{{\n{listed}\n}}\n```",
        "## Corpus",
        f"Files: {size.files:,}. Lines with text: {size.lines:,}. Size: {size.bytes:,} bytes as UTF-8."
        if size.files
        else "None.",
        *training.notes,
        "## Using it with transformers",
        *(_segmented_use() if plan.segment else _plain_use()),
        *(_resizing(training.extension) if training.extension else []),
    ]
    return "\n\n".join(sections) + "\n"


def _resizing(extension: Extension) -> list[str]:
    return [
        "## Resizing the model",
        f"`new_tokens.json` lists the {extension.added:,} new tokens, from id {extension.first_id} on, "
        "each with the old ids that spelled it. Its `text` is null where it starts or ends inside a "
        "character. These lines start each new row at the mean of those ids' rows. The model then needs "
        "training on the new text, with its embeddings and its output layer unfrozen.",
        f"```python\n{_RESIZE.format(rows=extension.first_id + extension.added)}```",
    ]


def _plain_use() -> list[str]:
    return [
        "It gives the same ids as tokviz, with no further step.",
        f'```python\n{_LOAD}ids = tokenizer("Hello, world!")["input_ids"]\n```',
    ]


def _segmented_use() -> list[str]:
    code = (
        "import re\nfrom collections.abc import Sequence\nfrom itertools import accumulate, pairwise\n\n"
        f"{_LOAD}\n\n{inspect.getsource(segmented.chinese_words)}\n\n"
        "def encode(text):\n"
        "    words = chinese_words(text, tokenizer.all_special_tokens)\n"
        '    return tokenizer(words, is_split_into_words=True)["input_ids"]\n\n\n'
        'ids = encode("我们在北京学习中文。")\n'
    )
    return [
        "It was trained on Chinese that was split into words, and tokviz splits text in the same way. "
        "**transformers does not.** For the same ids, `pip install rjieba` and encode like this:",
        f"```python\n{code}```",
    ]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
