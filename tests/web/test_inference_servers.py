"""The page's routes and the API call no inference server, whoever asks."""

import pytest

from tests.mock_inference import MockServer
from tests.visitor import refusal


@pytest.mark.parametrize("prefix", ["", " ", "transformers:"])
def test_no_route_calls_a_server_in_either_mode_even_with_the_key(prefix, local, public, visit):
    with MockServer() as server:
        for visitor in (visit(local), visit(public)):
            for call in (visitor.draw, visitor.tokenize):
                assert "command line" in refusal(call, prefix + server.source, "green tea")
    assert not server.requests
