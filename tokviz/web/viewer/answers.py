"""The work behind the viewer's calls and the API. It imports no Gradio, so that a worker can do it."""

import json
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.core.vocab import Vocab
from tokviz.features.chat.chat import Chat, chat
from tokviz.features.chat.template import NoChats, NoTemplate
from tokviz.features.compare.compare import differing_cuts
from tokviz.features.decode.decode import decode
from tokviz.features.explain.explain import explain_token
from tokviz.features.show.against import against
from tokviz.features.show.records import tokens_json
from tokviz.loading.access import Access
from tokviz.picture.marks import token_label
from tokviz.picture.visible import visible
from tokviz.runtime.errors import TokvizError
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.web.messages import message_for
from tokviz.web.viewer.drawing import (
    Drawing,
    DrawRequest,
    against_drawing,
    chat_drawing,
    ids_drawing,
    pair_drawing,
    text_drawing,
)
from tokviz.web.viewer.patch import totals_of

_MOST_CHARACTERS = 40
_CONTROL_NAMES = {"\0": "NULL", "\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}
_LONGEST_INLINE = 4_000
_COMMANDS = {"text": "show", "ids": "decode", "chat": "chat"}
_FILES = {"text": "text.txt", "ids": "ids.txt", "chat": "chat.json"}


def drawings_for(
    tokenizers: Sequence[Tokenizer | TokvizError], asked: DrawRequest, access: Access
) -> dict[str, Any]:
    """Return a drawing for each tokenizer, or its error, and where their cuts differ."""
    compared: list[Tokens] = []

    def prompt(tokenizer: Tokenizer, content: str) -> tuple[Tokens | Chat, Drawing]:
        if asked.mode == "chat":
            rendered = chat(content, tokenizer, limit=asked.limit, access=access)
            return rendered, chat_drawing(rendered, asked.chips)
        tokens = tokenizer.encode(content, asked.add_special, asked.parse_special)
        compared.append(tokens)
        return tokens, text_drawing(tokens, asked.chips, asked.limit)

    def draw(tokenizer: Tokenizer | TokvizError) -> Drawing:
        if isinstance(tokenizer, TokvizError):
            raise tokenizer
        if asked.mode == "ids":
            return ids_drawing(tokenizer, decode(tokenizer, asked.content), asked.chips)
        if asked.second is not None and asked.as_pair:
            pair = tokenizer.encode(asked.content, asked.add_special, asked.parse_special, pair=asked.second)
            return pair_drawing(pair, asked.chips, asked.limit)
        first, drawing = prompt(tokenizer, asked.content)
        if asked.second is None:
            return drawing | {"totals": totals_of(first)} if isinstance(first, Tokens) else drawing
        try:
            second, second_drawing = prompt(tokenizer, asked.second)
        except TokvizError as error:
            return drawing | {"second": {"error": message_for(error, access.settings)}}
        return against_drawing(against(first, second), drawing, second_drawing)

    drawings = []
    for tokenizer in tokenizers:
        try:
            drawings.append(draw(tokenizer))
        except TokvizError as error:
            message = message_for(error, access.settings)
            needs_template = isinstance(error, NoTemplate) and not isinstance(error, NoChats)
            drawings.append({"error": message, "needsTemplate": needs_template})
    if asked.second is not None:
        layouts = (each.backend.pair_layout for each in tokenizers if isinstance(each, Tokenizer))
        return {"drawings": drawings, "takesPairs": any(layouts)}
    starts, ends = differing_cuts([tokens for tokens in compared if tokens.spans_known])
    return {"drawings": drawings, "differing": {"starts": starts, "ends": ends}}


def tokens_as_json(tokenizer: Tokenizer, text: str, add_special: bool, parse_special: bool) -> str:
    """Return the API's answer, which is what `tokviz show --json` prints."""
    return json.dumps(tokens_json(tokenizer.encode(text, add_special, parse_special)), separators=(",", ":"))


def token_facts(vocab: Vocab, token_id: int, covered: str) -> dict[str, Any]:
    """Return what the inspector shows of a token. `covered` is the text in its span."""
    data = vocab.data[token_id]
    kinds = {
        "special": token_id in vocab.special_ids,
        "added to the vocabulary": token_id in vocab.added_ids and token_id not in vocab.special_ids,
        "unknown token": token_id == vocab.unknown_id,
        "part of a character": data.decode("utf-8", "ignore").encode() != data,
    }
    return {
        "label": token_label(vocab, token_id),
        "piece": visible(vocab.piece(token_id)),
        "bytes": data.hex(" "),
        "kinds": [kind for kind, applies in kinds.items() if applies],
        "characters": [(f"U+{ord(each):04X}", _character_name(each)) for each in covered[:_MOST_CHARACTERS]],
        "plain": covered.isascii() and covered.isprintable(),  # Then its code points tell nothing new.
    }


def explanation_for(*arguments: Any) -> dict[str, Any]:
    """Return `explain_token(*arguments)` as plain data, with every hidden character made visible."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return visible(value) if isinstance(value, str) else value

    return dict(plain(explain_token(*arguments)))


def _character_name(character: str) -> str:
    fallback = {"Cc": "a control character", "Co": "private use"}.get(
        unicodedata.category(character), "no name"
    )
    return unicodedata.name(character, _CONTROL_NAMES.get(character, fallback))


def equivalent_command(
    asked: DrawRequest, models: str | None = None, out_of_reach: Mapping[str, str] | None = None
) -> str:
    """Return the command line, for bash or zsh, that gives what the Tokenize tab shows.

    Content that is long, or that a terminal would not paste faithfully, is named as a file instead.
    `out_of_reach` has the label of each source that only the server can open: the user must name a copy.
    """
    mode, content, file = asked.mode, asked.content, _FILES[asked.mode]
    compares = mode == "text" and len(asked.sources) > 1 and asked.second is None
    words = ["tokviz", "compare" if compares else _COMMANDS[mode]]
    steps: list[str] = []  # What the user has to do first.
    for source in asked.sources if compares else asked.sources[:1]:
        if label := (out_of_reach or {}).get(source):
            path = f"PATH{len(steps) + 1 if steps else ''}"
            # Quoted, since zsh reads a pasted comment as words unless it is told otherwise.
            steps.append(
                f"For {path}, give your copy of {shlex.quote(visible(label))}: its file or unzipped folder."
            )
            source = TRANSFORMERS + path if source.startswith(TRANSFORMERS) else path
        words += ["-t", source]
    if models:
        words += ["--models", models]
    if mode == "text" and not asked.add_special:
        words.append("--no-special")
    if mode == "text" and not asked.parse_special:
        words.append("--literal")
    if mode != "ids" and not compares and asked.limit:
        words += ["--limit", str(asked.limit)]
    line = shlex.join(words)
    if asked.second is not None and _fits_inline(asked.second):
        quoted = shlex.quote(asked.second)
        line += f" --pair {quoted}" if asked.as_pair else f" --against <(printf %s {quoted})"
    elif asked.second is not None:
        line += f" {'--pair-file' if asked.as_pair else '--against'} second-{file}"
        steps.append(f"Save the second {mode} as second-{file} first.")
    if not _fits_inline(content):
        line += f" {file}" if mode == "chat" else f" -f {file}"
        steps.append(f"Save the {mode} as {file} first.")
    elif mode == "chat":
        line = f"{shlex.join(['printf', '%s', content])} | {line} -"
    else:
        line += f" -- {shlex.quote(content)}" if content.startswith("-") else f" {shlex.quote(content)}"
    return f"{line}  # {' '.join(steps)}" if steps else line


def _fits_inline(content: str) -> bool:
    return len(content) <= _LONGEST_INLINE and visible(content, keep_lines=True) == content
