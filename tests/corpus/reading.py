from pathlib import Path

from tokviz.corpus.inputs import corpus_files
from tokviz.corpus.rows import row_of
from tokviz.corpus.shapes import content_of
from tokviz.features.dataset.batches import batches_in
from tokviz.runtime.errors import InputError

WRITTEN = Path(__file__).parent / "written"


def contents(path, field=None, encoding="utf-8-sig"):
    """Each row as `dataset` reads it: a text, a conversation, or the number of a broken one."""
    found = []
    for batch in batches_in(corpus_files(path), field, encoding):
        for record in batch.records:
            try:
                found.append(content_of(row_of(record, batch.field), batch.field)[1])
            except InputError:
                found.append(record.number)
    return found
