from pathlib import Path

from tokviz.corpus.content import content_of
from tokviz.corpus.inputs import corpus_files
from tokviz.corpus.records import ReadOptions
from tokviz.features.dataset.batches import batches_in
from tokviz.runtime.errors import InputError

WRITTEN = Path(__file__).parent / "written"


def contents(path, field=None, encoding="utf-8-sig"):
    """Each row as `dataset` reads it: a text, a conversation, or the number of a broken one."""
    found = []
    for batch in batches_in(corpus_files(path), ReadOptions(field=field, encoding=encoding)):
        for record in batch.records:
            try:
                found.append(content_of(batch.shape.row_of(record), batch.shape))
            except InputError:
                found.append(record.number)
    return found
