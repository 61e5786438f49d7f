import gzip
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.features.dataset.test_dataset import FORMS
from tokviz.core.findings import Finding
from tokviz.corpus.records import ReadOptions, Record
from tokviz.features.dataset.batches import Batch, batches_in
from tokviz.features.dataset.browsing import store
from tokviz.features.dataset.browsing.store import RowStore, StoreWriter
from tokviz.features.dataset.browsing.traces import traces_of, unpickled
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import Dataset, RowFigures, Tally

FLAGGED = Finding.of("inexact", "")
FLAG = (FLAGGED.kind, FLAGGED.severity)
ODD = {
    "lines.txt": b"one\r\n\n  one \none\n\xff bad\nend",
    "broken.jsonl": b'{"text": "a"}\n{"text": "cut\n{"text": "\xff"}\n{"text": "\\ud83d"}\n',
    "one-column.csv": b'text\nplain\n"with ""quotes"""\n"never closed\nlast\n',
    "packed.txt.gz": gzip.compress(b"a\nb\nc\nd\n"),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Stores a batch for each file, with its figures, in groups so small that a page spans several."""
    folder = tmp_path_factory.mktemp("store")

    def write(*files):
        names = {Path(batch.file): "" for batch, _ in files}
        flagged = Counter(bool(row.findings) for _, rows in files for row in rows)[True]
        with closing(StoreWriter(folder, "bytes", Options(), names)) as writer:
            for batch, rows in files:
                writer.add_batch(rows, traces_of(None, batch, list(map(MeasuredRow, rows))))
            writer.add_summary(Dataset(findings=(Tally(*FLAG, flagged, ()),) if flagged else ()))
        return RowStore.open(folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "_GROUP_ROWS", 3)
        patch.setattr(store, "_SCANNED_AT_ONCE", 4)
        yield write


def file_of(name, rows):
    return Batch(name, None, [Record(row.row, "", 0) for row in rows], 0, 0), rows


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.none() | st.integers(0, 4), st.booleans()), min_size=1, max_size=30),
    st.sampled_from(["file", "longest", "shortest"]),
    st.booleans(),
    st.integers(0, 30),
)
def test_a_page_is_a_slice_of_the_sorted_rows_with_the_broken_last(stored, rows, order, filtered, start):
    figures = [
        RowFigures("a", at + 1, "", tokens, findings=[FLAGGED] if has else [])
        for at, (tokens, has) in enumerate(rows)
    ]
    filtered = filtered and any(has for _, has in rows)
    expected = [at for at, (_, has) in enumerate(rows) if has or not filtered]
    if order != "file":
        sign = -1 if order == "longest" else 1
        expected.sort(key=lambda at: (rows[at][0] is None, sign * (rows[at][0] or 0)))
    entries, total = stored(file_of("a", figures)).page(order, FLAG if filtered else None, start, 7)
    assert (list(entries), total) == (expected[start : start + 7], len(expected))
    assert [each.row for each in entries.values()] == [at + 1 for at in entries]


def test_going_to_a_row_finds_it_or_the_nearest_in_its_own_file(stored):
    numbers = {"a": [2, 4, 6, 8, 10], "b": [], "c": [2, 4, 6]}
    rows = stored(
        *(file_of(name, [RowFigures(name, row, "", 1) for row in numbers[name]]) for name in numbers)
    )
    assert [rows.nearest(0, row) for row in (0, 2, 8, 9, 99)] == [(0, 2), (0, 2), (3, 8), (3, 8), (4, 10)]
    assert rows.nearest(1, 1) is None
    assert [rows.nearest(2, row) for row in (1, 6, 7)] == [(5, 2), (7, 6), (7, 6)]


@pytest.mark.parametrize("name", FORMS | ODD)
def test_every_row_comes_back_as_it_was_read_once_its_file_is_gone(stored, tmp_path, name):
    content, path = (FORMS | ODD)[name], tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (batch,) = batches_in([path], ReadOptions())
    rows = stored((batch, [RowFigures(batch.file, record.number) for record in batch.records]))
    path.unlink()
    read = [unpickled(rows.pickled(index)) for index in range(len(batch.records))]
    assert len(read) >= 4
    assert [(each.shape, *each.records) for each in read] == [(batch.shape, each) for each in batch.records]
