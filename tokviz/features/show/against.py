"""Two prompts under one tokenizer: how far their ids agree, which is all that a prompt cache can reuse."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from tokviz.core.arrays import shared_prefix
from tokviz.core.notebook import Drawable
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.openai.models import framed
from tokviz.features.chat.report import chat_json, chat_summary, finding_notes, token_count
from tokviz.features.show.records import tokens_json
from tokviz.features.show.report import cut_note, limit_words, loss_list, summary_line
from tokviz.picture.marks import token_label, verdict
from tokviz.picture.visible import shortened, visible
from tokviz.report.blocks import (
    HTML,
    NOTEBOOK_TOKENS,
    TERMINAL,
    Block,
    Inline,
    Only,
    Paragraph,
    Sheet,
    Span,
    TokenText,
    heading,
    joined,
)
from tokviz.runtime.errors import InputError

NAMES = ("First", "Second")

_SURROUNDING_CHARACTERS = 40
_SURROUNDING_TOKENS = 6
_LONGEST_LABEL = 30
_MEDIA_UNCOMPARED = "Images, audio and files are not compared, so the real prompts may part sooner."


@dataclass(frozen=True)
class DifferingToken:
    """A prompt's first token after the shared prefix."""

    id: int
    piece: str
    start: int
    end: int
    before: str  # The text that leads up to its span,
    text: str  # the text in it,
    after: str  # and the text that follows.
    message: int | None  # In a chat, an index into its messages. None for a token that belongs to none.


@dataclass(frozen=True, eq=False)
class Against(Drawable):
    """Two prompts, and how many of their first ids agree."""

    first: Tokens | Chat
    second: Tokens | Chat
    shared_prefix: int  # How many ids agree from the start, and so the index of the first that does not.

    @property
    def tokens(self) -> tuple[Tokens, Tokens]:
        return _tokens_of(self.first), _tokens_of(self.second)

    @property
    def counts(self) -> tuple[int, int]:
        first, second = self.tokens
        return len(first), len(second)

    @property
    def estimated(self) -> bool:
        return any(isinstance(each, Chat) and each.estimated for each in (self.first, self.second))

    @property
    def same(self) -> bool:
        """Whether the ids are the same, as they may be for texts that are not."""
        return self.shared_prefix == max(self.counts)

    @property
    def first_difference(self) -> tuple[DifferingToken | None, DifferingToken | None]:
        """Each prompt's token after the shared prefix; None for a prompt that ends there."""
        return _token_at(self.first, self.shared_prefix), _token_at(self.second, self.shared_prefix)

    def _blocks(self) -> Block:
        return against_report(self)


def against(first: Tokens | Chat, second: Tokens | Chat) -> Against:
    """Find where two prompts' ids part. Each is what `encode` or `chat` gave, with the same tokenizer."""
    for prompt in (first, second):
        if not isinstance(prompt, Tokens | Chat):
            raise InputError(
                f"against takes two tokenized texts or chats, not a {type(prompt).__name__}. "
                "Give it what tokenizer.encode(text) or tokviz.chat(...) returns."
            )
    ours, theirs = _tokens_of(first), _tokens_of(second)
    one, other = ours.tokenizer, theirs.tokenizer
    if one is not other and framed(one).vocab.pieces != framed(other).vocab.pieces:
        raise InputError(
            f"The ids of {one.source} and of {other.source} mean different things. "
            "Use one tokenizer for both prompts, or tokviz.diff to compare tokenizers."
        )
    return Against(first, second, shared_prefix(ours.ids, theirs.ids))


def _tokens_of(prompt: Tokens | Chat) -> Tokens:
    return prompt.tokens if isinstance(prompt, Chat) else prompt


def _token_at(prompt: Tokens | Chat, index: int) -> DifferingToken | None:
    tokens = _tokens_of(prompt)
    if index == len(tokens):
        return None
    token, text = tokens[index], tokens.text
    message = int(prompt.message_of[index]) if isinstance(prompt, Chat) else -1
    return DifferingToken(
        token.id,
        token.piece,
        token.start,
        token.end,
        text[max(token.start - _SURROUNDING_CHARACTERS, 0) : token.start],
        text[token.start : token.end],
        text[token.end : token.end + _SURROUNDING_CHARACTERS],
        message if message >= 0 else None,
    )


# How the result reads. It is not in report.py, which `Tokens` imports, since it needs `Chat`.


def against_report(
    result: Against, most_tokens: int | None = NOTEBOOK_TOKENS, limit: int | None = None
) -> Block:
    """Return the report. Prompts are long, so a terminal draws only the tokens around the difference."""
    counts: list[Block] = []
    texts: list[Block] = []
    classes_of = partial(_prefix_classes, result.shared_prefix)
    for name, prompt in zip(NAMES, (result.first, result.second), strict=True):
        tokens = _tokens_of(prompt)
        if isinstance(prompt, Chat):
            counts += [Paragraph(f"{name}: {chat_summary(prompt)}"), finding_notes(prompt.findings)]
        else:
            counts += [Paragraph([f"{name}: ", summary_line(tokens, limit)]), loss_list(tokens)]
        text = TokenText(tokens, tokens.cut_at(limit), most_tokens=most_tokens, classes_of=classes_of)
        about = "an estimate" if result.estimated else verdict(tokens)
        count = token_count(len(tokens), result.estimated)
        texts += [
            heading(name, [joined([count, *limit_words(len(tokens), limit), about]), cut_note(text)]),
            text,
        ]
    words, rows = shared_words(result), difference_rows(result)
    differences = [
        Span([f"{name}: ", Span(around, mono=True, isolate=True), f" ({where})"], css="tv-own-line")
        for name, around, where in rows
    ]
    summary: Inline = [words, " · ", result.tokens[0].tokenizer.source, differences]
    lines = [Paragraph(f"  {name:<6}  {around}  ({where})") for name, around, where in rows]
    return [Only(HTML, Sheet(summary, texts)), Only(TERMINAL, Sheet(words, counts, lines))]


def against_json(result: Against, limit: int | None = None) -> dict[str, Any]:
    """Return the first prompt's JSON, with where they part and with the second's under `against`."""
    first, second = (
        chat_json(each) if isinstance(each, Chat) else tokens_json(each, limit)
        for each in (result.first, result.second)
    )
    differing = [token and asdict(token) for token in result.first_difference]
    return first | {
        "shared_prefix": result.shared_prefix,
        "first_difference": None if result.same else differing,
        "against": second,
    }


def shared_words(result: Against) -> str:
    """Return the sentences that say how far the ids agree."""
    sentences = [f"Shared prefix: {token_count(result.shared_prefix, result.estimated)}."]
    if not result.same:
        sentences += [_how_they_part(result), _size_difference(result)]
    elif result.tokens[0].text == result.tokens[1].text:
        sentences.append("The ids are the same.")
    else:
        sentences.append("The ids are the same, though the texts differ.")
    if _has_media_in_prefix(result):
        sentences.append(_MEDIA_UNCOMPARED)
    return " ".join(sentences)


def difference_rows(result: Against) -> list[tuple[str, str, str]]:
    """Return for each prompt its name, its first differing token among its neighbors, and where that is."""
    if result.same:
        return []
    rows = []
    index, prompts = result.shared_prefix, (result.first, result.second)
    start, end = max(index - _SURROUNDING_TOKENS, 0), index + 1 + _SURROUNDING_TOKENS
    for name, prompt, token in zip(NAMES, prompts, result.first_difference, strict=True):
        tokens = _tokens_of(prompt)
        around = ("…" if start else "") + _labels(tokens, start, index)
        if token is None:
            rows.append((name, around, "ends here"))
            continue
        around += f"⟦{_labels(tokens, index, index + 1)}⟧{_labels(tokens, index + 1, end)}"
        if end < len(tokens):
            around += "…"
        rows.append((name, around, _whereabouts(prompt, token, index)))
    return rows


def _how_they_part(result: Against) -> str:
    (first, second), shared = result.counts, result.shared_prefix
    if shared == first:
        return "The first is a prefix of the second." if first else "The first has no tokens."
    if shared == second:
        return "The second is a prefix of the first." if second else "The second has no tokens."
    return "The next token differs." if shared else "They differ from the first token."


def _size_difference(result: Against) -> str:
    first, second = result.counts
    if not (gap := second - first):
        return "Both have as many tokens."
    size = f"The second has {token_count(abs(gap), result.estimated)} {'more' if gap > 0 else 'fewer'}"
    return f"{size} ({gap / first:+.1%})." if first else f"{size}."


def _has_media_in_prefix(result: Against) -> bool:
    chats = [each for each in (result.first, result.second) if isinstance(each, Chat)]
    notes = [finding for chat in chats for finding in chat.findings if finding.kind == "media_not_counted"]
    return any(min(note.tokens, default=0) < result.shared_prefix for note in notes)


def _whereabouts(prompt: Tokens | Chat, token: DifferingToken, index: int) -> str:
    """Return the id of the token at `index`, with its message or its line and column."""
    if isinstance(prompt, Chat):
        if token.message is None:
            return f"id {token.id}, from the template"
        role = visible(prompt.messages[token.message].role[:20])
        return f"id {token.id}, in message {token.message + 1} ({role})"
    if prompt[index].added:
        return f"id {token.id}, an added special token"
    if not prompt.spans_known:
        return f"id {token.id}"
    before = prompt.text[: token.start]
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return f"id {token.id}, line {line:,}, column {column:,}"


def _prefix_classes(shared: int, first: int, end: int) -> str:
    """Return the class that marks tokens[first:end] as shared, or as the first to differ."""
    if end <= shared:
        return " tv-shared"
    return " tv-differs" if first <= shared else ""


def _labels(tokens: Tokens, start: int, end: int) -> str:
    """Return tokens[start:end] with bars between them, each shortened."""
    labels = (token_label(tokens.tokenizer.vocab, each) for each in tokens.ids[start:end].tolist())
    return "│".join(shortened(visible(label).replace(" ", "·"), _LONGEST_LABEL) for label in labels)
