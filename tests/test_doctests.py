import doctest
from importlib import import_module
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(CHECKOUT).with_suffix("").parts)
    for path in sorted(CHECKOUT.glob("tokviz/**/*.py"))
    if b">>> " in path.read_bytes()
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_every_doctest_gives_what_it_shows(name):
    results = doctest.testmod(import_module(name))
    assert results.attempted and not results.failed
