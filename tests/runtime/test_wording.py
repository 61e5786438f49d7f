import pytest

from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import option, wording
from tokviz.runtime.workers import budgets, pool


@pytest.mark.parametrize(
    ("chosen", "named"),
    [
        ("keywords", 'min_frequency="2"'),
        ("flags", "--min-frequency 2"),
        ({"min_frequency": "Least count"}, "2 under “Least count”"),
        ({}, "--min-frequency 2 on the command line"),
    ],
)
def test_an_option_is_named_as_its_caller_knows_it_even_in_a_worker(request, chosen, named):
    before = wording.set(chosen)
    request.addfinalizer(lambda: wording.reset(before))
    assert (
        option("min_frequency", "2")
        == pool.run(budgets.job(Settings()), option, "min_frequency", "2")
        == named
    )
