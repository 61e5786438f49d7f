"""A Hypothesis strategy for damaged copies of a file, and what a reader must do with one."""

from hypothesis import strategies as st

from tests.rules import assert_losses_rebuild_the_decoded_text
from tokviz import InputError, LoadError
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.recognise import read_file

_PATCHES = st.binary(max_size=8) | st.sampled_from(
    [b"\xff" * 8, b"\0" * 8, b"\x09", b"-1", b"99999999", b"\\ud800"]
)


@st.composite
def damaged(draw, data):
    """Cut off, or with a few bytes overwritten, put in or taken out. Faults favor the two ends."""
    last = len(data) - 1
    places = st.integers(0, last) | st.integers(0, min(400, last)) | st.integers(max(last - 400, 0), last)
    if draw(st.integers(0, 4)) == 0:
        return data[: draw(places)]
    for place in draw(st.lists(places, min_size=1, max_size=3)):
        patch = draw(_PATCHES)
        data = data[:place] + patch + data[place + draw(st.sampled_from([len(patch), len(patch), 0, 5])) :]
    return data


def assert_works_or_is_refused_by_name(path, data, pattern=None):
    path.write_bytes(data)
    try:
        tokenizer = Tokenizer(path.name, read_file(path, pattern))
        details = tokenizer.details
    except LoadError as error:
        assert path.name in str(error)
        return
    assert details.vocab_size > 0
    try:
        tokens = tokenizer.encode("ab <s>é\n")
    except InputError:
        return
    assert_losses_rebuild_the_decoded_text(tokens)
