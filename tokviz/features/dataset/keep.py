"""The rows that have no warning, written as they were read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tokviz.corpus.jsonl import jsonl_of
from tokviz.corpus.records import Record
from tokviz.features.dataset.summary import RowFigures
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import PACKED_SUFFIXES
from tokviz.runtime.writing import output_file

_OTHER_FORMATS = (".csv", ".tsv", ".parquet", ".arrow", ".feather", *PACKED_SUFFIXES)


@contextmanager
def keep_file(out: Path, inputs: Sequence[Path]) -> Iterator[IO[bytes]]:
    if out.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"The rows are kept as JSONL, which {out.name} is no name for. End it in .jsonl.")
    with output_file(out, inputs) as file:
        yield file


def sound_rows(records: Sequence[Record], rows: Sequence[RowFigures]) -> bytes:
    return jsonl_of(record for record, row in zip(records, rows, strict=True) if not row.warned)
