import csv
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.chats import ENDLESS


@pytest.fixture
def tab(page, server):
    page.goto(server.url)
    page.get_by_role("tab", name="Dataset").click()
    return page


def upload(page, path):
    page.locator("#dataset-files input[type=file]").set_input_files(path)
    expect(page.locator("#dataset-files .file-preview")).to_be_visible()


def test_the_example_runs_and_a_flagged_row_opens_in_the_viewer(tab):
    tab.locator("#dataset-run").click()
    expect(tab.locator("#dataset-result .tv-figures")).to_contain_text("12rows")
    expect(tab.locator("#dataset-result h3").first).to_contain_text("The example chats")
    tab.locator("[data-kind=no_assistant_tokens] a").click()
    expect(tab.locator("#tokens")).to_be_visible()
    expect(tab.locator("#tokens")).to_contain_text("rice")


def test_an_upload_is_measured_its_words_stay_text_and_its_rows_download(tab, tmp_path):
    path = tmp_path / "mine.jsonl"
    rows = [{"a": "one", "<img src=x>": "one two three"}, {"a": "two"}]
    path.write_text("\n".join(map(json.dumps, rows)))
    upload(tab, path)
    tab.locator("#dataset-run").click()
    expect(tab.locator("#dataset-job .job-error")).to_contain_text("a, <img src=x>")

    tab.get_by_label("Field", exact=True).fill("<img src=x>")
    tab.get_by_label("Limit in tokens").last.fill("2")
    tab.locator("#dataset-run").click()
    expect(tab.locator("[data-kind=bad_row]")).to_contain_text("row 2: The row has nothing in '<img src=x>'")
    expect(tab.locator("[data-kind=over_limit]")).to_contain_text("cuts 1 of 3 tokens")
    expect(tab.locator("#dataset-result h3").first).to_contain_text("mine.jsonl, with")
    with tab.expect_download() as download:
        tab.locator("#dataset-save").click()
    saved = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["tokens"]) for row in saved] == [("mine.jsonl", "3"), ("mine.jsonl", "")]

    tab.locator("#dataset-longest a").click()
    expect(tab.locator("#text textarea")).to_have_value("one two three")


def test_an_endless_template_is_stopped_and_the_server_carries_on(tab):
    tab.get_by_role("button", name="Template and more").click()
    tab.locator("#dataset-template textarea").fill(ENDLESS)
    tab.locator("#dataset-run").click()
    expect(tab.locator("#dataset-job .job-error")).to_contain_text("The template did not finish")
    tab.locator("#dataset-template textarea").fill("")
    tab.locator("#dataset-run").click()
    expect(tab.locator("#dataset-longest")).to_be_visible()
