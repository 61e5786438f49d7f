"""One batch of a dataset's rows, measured and summed up in a worker."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from tokviz.core.arrays import Ints
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.records import Record
from tokviz.features.chat.conversation import is_text_part
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.keep import sound_rows
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import Options, measured_rows
from tokviz.features.dataset.summary import Dataset, RowFigures, summarize, with_unread
from tokviz.features.dataset.unread import Unread

_PREVIEW_CHARACTERS = 80


class Trace(NamedTuple):
    """What a row is known again by: a reader by its first words, and its picture by the checksum."""

    preview: str
    checksum: int


class Measured(NamedTuple):
    summary: Dataset
    rows: list[RowFigures]  # Only with `keep_rows`.
    traces: list[Trace]  # Only with `keep_traces`.
    bytes_read: int
    has_chats: bool = False
    sound: bytes = b""  # Only with `keep_sound`: the rows that have no warning, as JSONL.


def measure(tokenizer: Tokenizer, batch: Batch, options: Options, template_seconds: float | None) -> Measured:
    unread = Unread()
    rows = measured_rows(tokenizer, batch, options, template_seconds, unread)
    figures = [row.figures for row in rows]
    by_number = {row.figures.row: row for row in rows}
    summary = summarize(
        figures, options.limit, lambda row: by_number[row.row].viewer_content(options.add_special)
    )
    if any(row.tokens is not None or row.sides or row.pair is not None for row in rows):
        summary = replace(summary, engines=frozenset([tokenizer.engine]))
    return Measured(
        with_unread(summary, unread.columns, None if unread.first is None else figures[unread.first]),
        figures if options.keep_rows else [],
        list(map(partial(_trace, tokenizer), rows, batch.records)) if options.keep_traces else [],
        batch.bytes_read,
        any(side.conversation for row in rows for side in row.sides or [row]),
        sound_rows(batch.records, figures) if options.keep_sound else b"",
    )


def _trace(tokenizer: Tokenizer, row: MeasuredRow, record: Record) -> Trace:
    if row.tokenized:
        words = _first_words(tokenizer, row.ids)
    else:
        words = record.text if row.figures.tokens is None else _opening(row.sides[0] if row.sides else row)
    return Trace(words[:_PREVIEW_CHARACTERS] + "…" * (len(words) > _PREVIEW_CHARACTERS), row.checksum)


def _first_words(tokenizer: Tokenizer, ids: Ints) -> str:
    vocab = tokenizer.vocab
    plain = (each for each in ids.tolist() if each in vocab and not vocab.is_special[each])
    return tokenizer.decode(islice(plain, _PREVIEW_CHARACTERS + 1))


def _opening(row: MeasuredRow) -> str:
    """A system prompt is often the same in every row, so it tells none from another."""
    if row.pair is not None:
        return " | ".join(part.text[: _PREVIEW_CHARACTERS + 1] for part in row.pair.parts)
    if row.conversation is None:
        return row.tokens.text if row.tokens else ""
    messages = row.conversation.messages
    content = next((each for each in messages if each["role"] != "system"), messages[0]).get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if is_text_part(part))
