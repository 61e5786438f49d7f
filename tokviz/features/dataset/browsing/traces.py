"""What the store keeps of a row besides its figures. Workers make it, so this does not import Arrow."""

import pickle
from itertools import islice

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.records import Record
from tokviz.features.chat.conversation import is_text_part
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.row import MeasuredRow

_PREVIEW_CHARACTERS = 80

# Plain tuples, here and in the pickle, since they pickle several times as fast as any class.
Trace = tuple[str, int, bytes]


def traces_of(tokenizer: Tokenizer, batch: Batch, rows: list[MeasuredRow]) -> list[Trace]:
    """Return for each row its first words, its checksum, and itself as a pickle."""
    traces, header_note = [], batch.header_note
    shape = pickle.dumps(batch.shape)
    for row, record in zip(rows, batch.records, strict=True):
        preview = record.text if row.figures.tokens is None else _opening(tokenizer, row)
        if len(preview) > _PREVIEW_CHARACTERS:
            preview = preview[:_PREVIEW_CHARACTERS] + "…"
        data = pickle.dumps((shape, batch.padded, header_note, *record))
        traces.append((preview, row.checksum, data))
        header_note = ""  # It is about the first row.
    return traces


def unpickled(data: bytes) -> Batch:
    """Return a pickled row as it was read, in a batch of its own."""
    shape, padded, header_note, *cells = pickle.loads(data)
    record = Record(*cells)
    return Batch("", pickle.loads(shape), [record], record.size, 0, header_note, padded)


def _opening(tokenizer: Tokenizer, row: MeasuredRow) -> str:
    """Return the text that a row begins with, less special tokens and a system prompt, which rows share."""
    if row.sides:
        return _opening(tokenizer, row.sides[0])
    if row.tokenized:
        vocab = tokenizer.vocab
        plain = (each for each in row.ids.tolist() if each in vocab and not vocab.is_special[each])
        return tokenizer.decode(islice(plain, _PREVIEW_CHARACTERS + 1))
    if row.pair is not None:
        return " | ".join(part.text[: _PREVIEW_CHARACTERS + 1] for part in row.pair.parts)
    if row.conversation is None:
        return row.tokens.text if row.tokens else ""
    messages = row.conversation.messages
    content = next((each for each in messages if each["role"] != "system"), messages[0]).get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if is_text_part(part))
