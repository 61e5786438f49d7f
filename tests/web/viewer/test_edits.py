import pytest

from tests.edits import edit_at
from tests.engines import ENGINES
from tests.visitor import SWITCHES
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.web.jobs import offload
from tokviz.web.viewer import routes

TEXT = "the cat said no to the other dog " * 200
LIMIT = 200_000


@pytest.fixture
def access(tmp_path):
    ENGINES["composed"]().save(str(tmp_path / "own.json"))
    return Access(Settings.resolve(public=True, models=tmp_path, max_text_bytes=LIMIT))


@pytest.fixture
def asked(access):
    request = {"sources": ["own.json"], **SWITCHES}
    [drawing] = routes.tokenize(access, request | {"mode": "text", "content": TEXT})["drawings"]
    return request | edit_at(TEXT, 3000, 0, "é") | {"totals": [drawing["totals"]]}


def test_a_file_that_changed_on_disk_gives_no_patch(access, asked):
    assert routes.edit(access, asked)["patch"]
    ENGINES["prefix space"]().save(str(access.settings.models / "own.json"))
    assert routes.edit(access, asked) == {"patch": None}


def test_a_text_cannot_be_edited_past_the_limit(access, asked):
    asked["totals"][0]["bytes"] = LIMIT - 2
    assert routes.edit(access, asked)["patch"]["drawings"][0]["whole"]["bytes"] == LIMIT
    with pytest.raises(InputError, match="over the limit"):
        routes.edit(access, asked | {"typed": "é."})


def test_a_malformed_or_oversized_edit_is_refused(access, asked):
    [totals] = asked["totals"]
    changes = [
        *({name: None} for name in asked),
        *({"totals": [totals | {name: value}]} for name in totals for value in (None, -1, 2**40, [1])),
        *({name: "é" * LIMIT} for name in ("before", "removed", "typed", "after")),
        {"skipped": -1},
        {"remaining": 2**40},
        {"typed": "\ud83c"},
    ]
    for change in changes:
        with pytest.raises(InputError):
            routes.edit(access, asked | change)


def test_a_long_edit_is_done_in_the_worker_for_long_texts(access, asked, monkeypatch):
    budgets = []
    monkeypatch.setattr(offload.pool, "run", lambda budget, *_: budgets.append(budget.name))
    routes.edit(access, asked)
    routes.edit(access, asked | {"removed": TEXT * 20})
    assert budgets == ["long texts"]


def test_an_untrusted_tokenizer_is_patched_in_its_worker(visitor):
    source = visitor.upload_tokenizer("own.json", ENGINES["composed"]().to_str().encode())
    patch = visitor.edit(source, visitor.draw(source, TEXT)["totals"], edit_at(TEXT, 3000, 0, "é"))
    fresh = visitor.draw(source, TEXT[:3000] + "é" + TEXT[3000:])
    assert patch["drawings"][0]["whole"]["totals"] == fresh["totals"]
