import doctest

import pytest

from tokviz.core import losses
from tokviz.core.alignment import align
from tokviz.features.chat import turns


@pytest.mark.parametrize("module", [align, losses, turns], ids=lambda module: module.__name__)
def test_the_worked_examples_give_what_they_show(module):
    results = doctest.testmod(module)
    assert results.attempted and not results.failed
