import asyncio

import pytest

from tokviz.runtime.settings import Settings
from tokviz.web.app import clean_forever


def test_a_chore_that_fails_stops_neither_the_others_nor_later_rounds(capsys):
    rounds = []

    async def fail():
        raise OSError("The disk is away.")

    async def count():
        rounds.append(True)
        if len(rounds) == 2:
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(clean_forever([fail, count], Settings(answer_seconds=0)))
    assert capsys.readouterr().err.count("OSError: The disk is away.") == 2
