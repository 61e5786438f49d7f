"""How a tokenized text or pair reads: its tokens, its ids, its counts and what is lost."""

from collections.abc import Callable
from itertools import groupby

from tokviz.core.arrays import Ints
from tokviz.core.losses import CAUSES
from tokviz.core.tokens import Pair, Tokens
from tokviz.picture.marks import UNRECORDED_SPACE, unrecorded_spaces, verdict
from tokviz.picture.visible import quoted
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
from tokviz.runtime.wording import pluralize

TEXT_NAMES = ("First text", "Second text")

_LOSSES_LISTED = 10
_LABEL_WIDTH = len("type_ids  ")
_SPANS_UNKNOWN = "This tokenizer's pieces do not spell the text, so their places in it are not known."


def tokens_report(
    tokens: Tokens,
    most_tokens: int | None = NOTEBOOK_TOKENS,
    *,
    limit: int | None = None,
    classes_of: Callable[[int, int], str] | None = None,
) -> Sheet:
    """Return a text's report."""
    text = TokenText(tokens, tokens.cut_at(limit), most_tokens=most_tokens, classes_of=classes_of)
    return Sheet(
        [summary_line(tokens, limit), cut_note(text)],
        text,
        Only(TERMINAL, [_spans_note(tokens), loss_list(tokens)]),
        ids=_ids_line("", tokens.ids, most_tokens),
    )


def pair_report(pair: Pair, most_tokens: int | None = NOTEBOOK_TOKENS, *, limit: int | None = None) -> Sheet:
    """Return a pair's report."""
    texts: list[Block] = []
    remarks: list[Block] = [_spans_note(pair)]
    for name, part, indexes, cut in zip(
        TEXT_NAMES, pair.parts, pair.slices, pair.cuts_at(limit), strict=True
    ):
        text, count = TokenText(part, cut, most_tokens=most_tokens), pluralize(len(part), "token")
        types = type_words(pair.type_ids[indexes])
        about: Inline = [Only(HTML, f"{count} · "), types, Only(HTML, f" · {verdict(part)}"), cut_note(text)]
        texts += [heading(name, about), text]
        sizes = f"{name}: {count} · {pluralize(len(part.text), 'character')} · {verdict(part)}"
        remarks += [Paragraph(sizes), loss_list(part)]
    ids = [_ids_line("ids", pair.ids, most_tokens), _ids_line("type_ids", pair.type_ids, most_tokens)]
    summary = joined([pair_summary(pair), *limit_words(len(pair), limit), pair.tokenizer.source])
    return Sheet(summary, texts, Only(TERMINAL, remarks), ids=ids)


def summary_line(tokens: Tokens, limit: int | None = None) -> Inline:
    """Return a text's counts, its losses by kind and its tokenizer, as one line."""
    parts: list[Inline] = [
        Span(pluralize(len(tokens), "token"), strong=True),
        *limit_words(len(tokens), limit),
        pluralize(len(tokens.text), "character"),
        pluralize(len(tokens.text.encode()), "byte"),
    ]
    if len(tokens.text_ids):
        parts.append(f"{len(tokens.text) / len(tokens.text_ids):.1f} characters per token")
    lost = ", ".join(f"{count:,} {kind}" for kind, count in tokens.losses.counts().items())
    return joined([*parts, f"not exact: {lost}" if lost else "exact", tokens.tokenizer.source])


def limit_words(count: int, limit: int | None) -> list[Inline]:
    """Return the part of a summary that says how `count` tokens fit the limit; none without a limit."""
    if limit is None:
        return []
    if count <= limit:
        return [f"within the limit of {limit:,}"]
    return [Span(f"{count - limit:,} over the limit of {limit:,}", "bad")]


def cut_note(text: TokenText) -> Inline:
    """Return the words that end a summary if only the start of `text` is drawn."""
    return Only(HTML, " · only the start is drawn") if text.is_cut else None


def loss_list(tokens: Tokens) -> Block:
    """Return a line for each of the first losses: its span, what came back, and the cause."""
    unrecorded = unrecorded_spaces(tokens.tokenizer.vocab, tokens.losses)
    lines = [
        f"  {loss.start}–{loss.end}  {quoted(tokens.text[loss.start : loss.end])} → "
        f"{quoted(loss.came_back)}  {UNRECORDED_SPACE if unrecorded[index] else CAUSES[loss.kind]}"
        for index, loss in enumerate(tokens.losses[:_LOSSES_LISTED])
    ]
    if len(tokens.losses) > _LOSSES_LISTED:
        lines.append(f"  and {len(tokens.losses) - _LOSSES_LISTED:,} more; --json lists them all")
    return [Paragraph(line) for line in lines]


def pair_summary(pair: Pair) -> str:
    """Return how many tokens a pair has, and how its texts are joined."""
    added = sum(part.added_before + part.added_after for part in pair.parts)
    how = f"{pluralize(added, 'special token')} added" if added else "joined with no token between them"
    return f"{pluralize(len(pair), 'token')} as a pair · {how}"


def type_words(type_ids: Ints) -> str:
    """Return the runs of type ids in words.

    >>> import numpy as np
    >>> type_words(np.array([1, 1])), type_words(np.array([1, 1, 2]))
    ('type id 1', 'type ids 1 (2 tokens), 2 (1 token)')
    """
    runs = [(type_id, len(list(run))) for type_id, run in groupby(type_ids.tolist())]
    if len(runs) < 2:
        return f"type id {runs[0][0]}" if runs else "no type id"
    return "type ids " + ", ".join(f"{type_id} ({pluralize(length, 'token')})" for type_id, length in runs)


def _ids_line(label: str, ids: Ints, most: int | None) -> Paragraph:
    numbers = " ".join(map(str, ids[:most].tolist()))
    more = " …" if most is not None and len(ids) > most else None
    name: Inline = [Span(label, strong=True), " " * (_LABEL_WIDTH - len(label))] if label else None
    return Paragraph([name, numbers, more], "muted")


def _spans_note(tokens: Tokens | Pair) -> Block:
    return None if tokens.spans_known else Paragraph(_SPANS_UNKNOWN)
