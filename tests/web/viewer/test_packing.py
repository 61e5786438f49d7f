"""tests/browser/test_unpacking.py checks that the page reads back what is packed."""

import numpy as np

from tokviz.web.viewer.drawing import to_bytes


def test_rising_positions_take_a_byte_each():
    assert len(to_bytes(np.arange(0, 400_000, 4))) < 100_100
