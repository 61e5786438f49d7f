import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.chats import SMOLLM
from tests.texts import any_text
from tokviz.features.dataset.encoding import loss_counts

pytestmark = pytest.mark.network


@pytest.mark.parametrize("source", ["google-bert/bert-base-uncased", "google-t5/t5-small", SMOLLM])
@given(texts=st.lists(any_text, min_size=4, max_size=8))
def test_rows_counted_together_have_the_losses_that_each_has_alone(source, texts):
    rows = tokviz.load(source).encode_batch(texts)
    assert loss_counts(rows) == {at: row.losses.counts() for at, row in enumerate(rows) if not row.exact}


def test_a_loss_is_not_hidden_by_the_rows_around_it():
    rows = tokviz.load(SMOLLM).encode_batch(["", "tea", "\x04", "", "t\x04ea 🍵", "🍵"])
    assert {at: sum(counts.values()) for at, counts in loss_counts(rows).items()} == {2: 1, 4: 1}
