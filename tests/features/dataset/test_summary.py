from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokviz import InputError
from tokviz.core.findings import Finding
from tokviz.features.dataset.summary import Dataset, RowFigures, summarize

FINDINGS = st.builds(
    Finding, st.sampled_from(["a", "bad_row"]), st.sampled_from(["warning", "note"]), st.text(max_size=1)
)
FIGURES = st.tuples(
    st.sampled_from(["text", "messages"]),
    st.none() | st.integers(0, 9),
    st.none() | st.integers(0, 9),
    st.integers(0, 3),
    st.integers(0, 3),
    st.dictionaries(st.sampled_from(["case", "unknown"]), st.integers(1, 3)),
    st.lists(FINDINGS, max_size=3),
)


def summary_of(rows, limit=5):
    return summarize(rows, limit, lambda index: {"text": str(rows[index].row)})


def with_lengths(lengths):
    return summary_of([RowFigures("a", row, "text", length) for row, length in enumerate(lengths)])


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 3), FIGURES), max_size=8), st.permutations(range(4)))
def test_summaries_of_shards_merge_into_exactly_the_summary_of_the_whole(dealt, order):
    rows = [(shard, RowFigures("a", row, *figures)) for row, (shard, figures) in enumerate(dealt * 5)]
    a, b, c, d = (summary_of([row for shard, row in rows if shard == wanted]) for wanted in order)
    whole = summary_of([row for _, row in rows])
    assert a + b + c + d == (a + b) + (c + d) == whole + Dataset(5) == whole


@given(st.lists(st.integers(0, 100) | st.integers(0, 10**6), min_size=1, max_size=200), st.integers(1, 100))
def test_the_limit_for_a_percentage_is_the_lowest_that_keeps_it(lengths, percent):
    limit = with_lengths(lengths).limit_for(percent)
    assert 100 * sum(length <= limit for length in lengths) >= percent * len(lengths)
    assert 100 * sum(length < limit for length in lengths) < percent * len(lengths)


@given(st.lists(st.integers(0, 10**4), min_size=1, max_size=30), st.integers(0, 3000))
def test_the_histogram_holds_every_row_in_the_bar_that_names_its_length(lengths, short_rows):
    lengths += [7] * short_rows
    bars = with_lengths(lengths).histogram
    assert [bar.rows for bar in bars] == [
        sum(bar.shortest <= each <= bar.longest for each in lengths) for bar in bars
    ]
    assert sum(bar.rows for bar in bars) == len(lengths)
    assert all(left.longest + 1 == right.shortest for left, right in pairwise(bars))
    assert len(bars) <= 21


def test_summaries_with_different_limits_do_not_merge():
    with pytest.raises(InputError, match="different limits"):
        Dataset(1) + Dataset(2)
