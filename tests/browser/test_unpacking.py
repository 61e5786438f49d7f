"""What Python packs, as the page's own script unpacks it."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tokviz
from tokviz.web.viewer.drawing import to_bytes

SCRIPTS = Path(tokviz.__file__).parent / "web" / "static" / "viewer"
SITE = "http://tokviz.invalid/"  # Every request is answered by the test.
# Numbers come back as digits, since JSON would round those past 2 ** 53.
CALL = """async (bytes) => {
  window.fetch = async () => new Response(new Uint8Array(bytes));
  const { Server } = await import("./server.js");
  const server = new Server((trouble) => { throw new Error(trouble); });
  const { text, columns } = await server.call("ping", {});
  return JSON.stringify({ text, columns: columns.map((column) => Array.from(column, String)) });
}"""

numbers = st.sampled_from([8, 16, 17, 31, 62]).flatmap(lambda bits: st.lists(st.integers(-1, 2**bits)))


@pytest.fixture
def unpacked(page):
    page.route(SITE, lambda route: route.fulfill(content_type="text/html", body=""))
    page.route(f"{SITE}*.js", lambda route: route.fulfill(path=SCRIPTS / Path(route.request.url).name))
    page.goto(SITE)
    return lambda data: json.loads(page.evaluate(CALL, list(data)))


@given(columns=st.lists(numbers | numbers.map(sorted)), text=st.text())
@example(columns=[[], [255], [256], [2**16 - 1], [2**16], [2**31 - 1], [2**31], [-1], [2**62 + 1]], text="🍵")
@example(columns=[list(range(0, 70_000, step)) for step in (255, 256, 2**16)], text="\x00")
def test_columns_and_text_come_back_as_they_were(unpacked, columns, text):
    value = {"text": text, "columns": [np.array(column, np.int64) for column in columns]}
    assert unpacked(to_bytes(value)) == {"text": text, "columns": [list(map(str, each)) for each in columns]}
