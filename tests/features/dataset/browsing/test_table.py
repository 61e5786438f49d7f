from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokviz.core.findings import Finding
from tokviz.features.dataset.browsing import table
from tokviz.features.dataset.browsing.table import ORDERS, Table, TableWriter
from tokviz.features.dataset.measure import Measured, Trace
from tokviz.features.dataset.summary import Dataset, RowFigures

FLAGGED = Finding.of("inexact", "")


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    """Of files of rows, in groups so small that a page spans several."""
    path = tmp_path_factory.mktemp("table") / "figures.parquet"

    def write(*files):
        with path.open("wb") as out, closing(TableWriter(out)) as writer:
            for file, rows in enumerate(files):
                for row in rows:
                    writer.add(Measured(Dataset(), [row], [Trace(f"row {row.row}", 0)], 0), file, 0)
        return Table(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_GROUP_ROWS", 4)
        patch.setattr(table, "_SCANNED_AT_ONCE", 3)
        yield write


@given(
    st.lists(st.tuples(st.none() | st.integers(0, 4), st.booleans()), min_size=1, max_size=30),
    st.sampled_from(ORDERS),
    st.booleans(),
    st.integers(0, 30),
)
def test_a_page_is_a_slice_of_the_sorted_rows_with_the_broken_last(table_of, rows, order, filtered, start):
    written = table_of(
        [
            RowFigures("a", at + 1, "", tokens, findings=[FLAGGED] * has)
            for at, (tokens, has) in enumerate(rows)
        ]
    )
    expected = [at for at, (_, has) in enumerate(rows) if has or not filtered]
    if order != "file":
        sign = -1 if order == "longest" else 1
        expected.sort(key=lambda at: (rows[at][0] is None, sign * (rows[at][0] or 0)))
    places, total = written.page(order, int(filtered), start, 7)
    assert (places, total) == (expected[start : start + 7], len(expected))
    assert [each.preview for each in written.entries(places).values()] == [f"row {at + 1}" for at in places]


@pytest.mark.parametrize(
    ("file", "row", "place"),
    [(0, 0, 0), (0, 2, 0), (0, 8, 3), (0, 9, 3), (0, 99, 4), (1, 1, None), (2, 1, 5), (2, 6, 7), (2, 7, 7)],
)
def test_going_to_a_row_finds_it_or_the_nearest_in_its_own_file(table_of, file, row, place):
    files = [
        [RowFigures("a", number, "", 1) for number in rows] for rows in ([2, 4, 6, 8, 10], [], [2, 4, 6])
    ]
    assert table_of(*files).place_of(file, row) == place
