"""Rate, disk and expiry, on a public server with small limits."""

import asyncio
from contextlib import ExitStack
from pathlib import Path

import pytest
from starlette.datastructures import Headers

from tests.servers import running_server, wait_until
from tests.visitor import refusal
from tokviz.runtime.settings import Settings
from tokviz.web.http import guard
from tokviz.web.http.guard import Traffic, address_of
from tokviz.web.messages import Refusal

LIMITS = {
    "TOKVIZ_MAX_REQUESTS_PER_MINUTE": 20,
    "TOKVIZ_MAX_OPEN_REQUESTS": 2,
    "TOKVIZ_MAX_DISK_BYTES": 2_000_000,
    "TOKVIZ_UPLOAD_SECONDS": 5,
    "TOKVIZ_ANSWER_SECONDS": 1,
    "SPACE_ID": "owner/tokviz",
}


@pytest.fixture(scope="module")
def tight():
    with running_server("-t", "bytes", env=LIMITS) as running:
        yield running


def test_one_address_is_slowed_and_others_are_not(tight, visit):
    eager = visit(tight)
    # Twice the limit and one more, since a minute may end meanwhile.
    refused = [answer for _ in range(41) if (answer := eager.get("theme.css")).status_code == 429]
    assert "over 20 requests in a minute" in refused[0].json()["error"]
    assert 0 < int(refused[0].headers["Retry-After"]) <= 61
    assert visit(tight).get("theme.css").status_code == 200


def test_behind_a_spaces_proxies_a_visitor_cannot_choose_their_address(tight, visit):
    visitor = visit(tight)
    chains = (f"192.0.2.{number}, 203.0.113.7, 10.0.0.{number}" for number in range(41))
    assert 429 in [visitor.get("theme.css", headers={"X-Forwarded-For": each}).status_code for each in chains]


def test_open_streams_count_against_their_address(tight, visit):
    visitor = visit(tight)
    with ExitStack() as streams:
        for name in "ab":
            assert streams.enter_context(visitor.stream("GET", f"gradio_api/heartbeat/{name}")).is_success
        assert "2 requests open" in visitor.get("config").json()["error"]
        assert visit(tight).get("config").is_success


def test_uploads_fill_only_their_addresses_share_of_the_disk_and_then_expire(tight, visit):
    visitor = visit(tight)
    path = visitor.upload("a.txt", bytes(300_000))
    assert "no room left in your 500 KB" in refusal(visitor.upload, "b.txt", bytes(300_000))
    assert visit(tight).upload("b.txt", bytes(300_000))
    wait_until(lambda: not Path(path).exists())
    assert "has expired" in visitor.get(f"gradio_api/file={path}").json()["error"]
    assert visitor.upload("b.txt", bytes(100_000))


def test_an_answer_that_nobody_fetches_is_dropped(tight, visit):
    visitor = visit(tight)
    event = visitor.ask("bytes", "hi")
    # An upload's expiry shows that several sweeps have passed.
    path = visitor.upload("clock.txt", b"")
    wait_until(lambda: not Path(path).exists())
    assert "Not Found" in refusal(visitor.answer, event)


def test_a_body_that_stalls_is_refused_but_a_long_wait_after_it_is_not(monkeypatch):
    monkeypatch.setattr(guard, "_SECONDS_TO_SEND", 0)

    async def read_twice(more_body):
        parts = [{"type": "http.disconnect"}, {"type": "http.request", "body": b"a", "more_body": more_body}]

        async def receive():
            if len(parts) == 1:
                await asyncio.sleep(0.01)
            return parts.pop()

        within_limits = guard.bounded(receive, Headers(), 100, "Too large.")
        return [(await within_limits())["type"] for _ in range(2)]

    assert asyncio.run(read_twice(more_body=False)) == ["http.request", "http.disconnect"]
    with pytest.raises(Refusal, match="too slowly"):
        asyncio.run(read_twice(more_body=True))


def test_the_count_starts_again_each_minute():
    times = iter([0, 59, 60])
    traffic = Traffic(Settings(max_requests_per_minute=1), lambda: next(times))
    traffic.count("a")
    with pytest.raises(Refusal, match="Wait 2 s"):
        traffic.count("a")
    traffic.count("a")


def test_an_ipv6_network_is_one_address():
    assert address_of(("2001:db8::1", 1)) == address_of(("2001:db8::ffff:2", 2))
    assert address_of(("2001:db8::1", 1)) != address_of(("2001:db8:0:1::1", 1))
    assert address_of(("::ffff:192.0.2.1", 1)) == address_of(("192.0.2.1", 1))
