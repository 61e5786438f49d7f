import json

import pytest

import tokviz
from tests.chats import CALLS, ENDLESS, chatml
from tests.loading.small import access
from tests.model_folders import MARKERS, model_folder
from tokviz.features.diff.report import diff_csv, diff_report
from tokviz.report.html import page_html

DATED = chatml(start="\n  {% if true %}{{ strftime_now('%d %b %Y %H:%M:%S.%f') }}{% endif %}")
OTHER = chatml("<b>{{ m.content }}")


def pair(folder, first, second, **config):
    return model_folder(folder / "a", chat_template=first), model_folder(
        folder / "b", chat_template=second, **config
    )


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        (None, None, None),
        (chatml(), chatml("{{ m['content'] }}"), False),
        (DATED, DATED, False),
        (chatml(start="\nA"), chatml(start="\nA{% if strftime_now is undefined %}B{% endif %}"), False),
        ("{% if %}", "{% if %}", False),
        (chatml(), None, True),
        (None, chatml(), True),
        (chatml(), OTHER, True),
        (chatml(), DATED, True),
        (chatml(), chatml(prompt=""), True),
        (chatml(), chatml("{{ m.content | trim }}"), True),
        (chatml(), chatml(CALLS), True),
        (chatml(), {"default": chatml(), "tool_use": OTHER}, True),
        ("{% if %}", "{% for %}", True),
    ],
    ids=lambda each: str(each)[:12],
)
def test_chats_differ_by_their_rendering_and_leave_same_alone(tmp_path, first, second, differ):
    result = tokviz.diff(*pair(tmp_path, first, second))
    assert (result.chats_differ, result.same, result.strictly_same) == (differ, True, not differ)


def test_a_marker_that_is_a_token_on_one_side_only(tmp_path):
    result = tokviz.diff(*pair(tmp_path, chatml(), chatml(), special=[MARKERS[0], "<|other|>", MARKERS[2]]))
    assert (result.same, result.chats_differ, result.chats[0].only_ids) == (True, True, True)
    assert result.chats[0].first.startswith('"<|im_start|>" "u" "s" "e" [257, ')


@pytest.mark.slow
def test_a_template_that_never_ends_does_not_stop_the_comparison(tmp_path):
    result = tokviz.diff(*pair(tmp_path, chatml(), ENDLESS), access=access(max_template_seconds=1))
    assert (result.same, result.chats_differ, result.chats[0].second) == (True, True, None)
    assert "not rendered" in page_html(diff_report(result))


def test_the_page_and_its_csv_give_no_all_clear(tmp_path):
    result = tokviz.diff(*pair(tmp_path, chatml(), OTHER))
    page = page_html(diff_report(result))
    assert "tv-good" not in page and "The chats differ." in page and "&lt;b&gt;Is it raining?" in page
    assert diff_csv(result).endswith("The chats differ.,,True\r\n")


@pytest.mark.parametrize(
    ("second", "config", "status"),
    [(chatml(), {}, 0), (OTHER, {}, 1), (chatml(), {"eos_token": MARKERS[2]}, 1)],
)
def test_only_strict_fails_on_chats_and_roles(tmp_path, run, second, config, status):
    ours, theirs = pair(tmp_path, chatml(), second, **config)
    command = ("diff", "-t", ours, "-t", theirs)
    plain, strict = run(*command), run(*command, "--strict", "--json")
    assert (plain.exit_code, strict.exit_code) == (0, status)
    assert (
        json.loads(strict.stdout)["chats_differ"]
        == ("The chats differ." in plain.stdout)
        == (second == OTHER)
    )
