import csv
import json

import pytest
from playwright.sync_api import expect


@pytest.fixture
def tab(page, server):
    page.goto(server.url)
    page.get_by_role("tab", name="Vocabulary").click()
    expect(page.locator("#vocabulary-tokens a").first).to_contain_text("token")
    page.locator("#vocabulary-query input").clear()
    expect(status(page)).to_have_text("1–50 of 50,257 tokens")
    return page.locator("#vocabulary-tab")


def status(page):
    return page.locator("#vocabulary-tokens h2")


def choose(tab, label, option):
    tab.get_by_label(label, exact=True).click()
    tab.get_by_role("option", name=option).click()


def test_a_filter_is_paged_through_and_exported_whole(page, tab):
    expect(tab.locator("#vocabulary-make-up")).to_contain_text("Latin")
    choose(tab, "Kind", "Part of a character")
    expect(status(page)).to_contain_text("1–50 of 344 matches")
    tab.get_by_role("button", name="Next").click()
    expect(status(page)).to_contain_text("51–100 of 344 matches")
    expect(tab.locator("#vocabulary-tokens tbody tr")).to_have_count(50)
    tab.get_by_role("button", name="Export as CSV").click()
    with page.expect_download() as download:
        tab.get_by_text("Save vocabulary.csv").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == 344
    choose(tab, "Kind", "One raw byte")
    expect(status(page)).to_contain_text("1–50 of 256 matches")


def test_the_search_follows_typing_and_a_token_opens_in_the_inspector(page, tab):
    tab.locator("#vocabulary-query input").press_sequentially("SolidGold")
    expect(status(page)).to_contain_text("1 match ")
    tab.get_by_title("Inspect token 43453").click()
    expect(page.locator("#tokens")).to_have_attribute("data-count", "1")
    expect(page.locator("#tokenize-tab")).to_contain_text("The whole word is one token.")


def test_variants_come_as_a_logit_bias_map(page, tab):
    tab.get_by_label("Variants").check()
    tab.locator("#vocabulary-query input").fill("yes")
    expect(status(page)).to_contain_text("6 matches")
    assert json.loads(tab.locator("#vocabulary-variants textarea").input_value())["3763"] == 100


def test_a_broken_expression_is_one_message_in_place_of_old_results(page, tab):
    tab.get_by_label("Regex").check()
    tab.locator("#vocabulary-query input").fill("(<b>")
    expect(tab.locator(".job-error")).to_contain_text("not valid")
    expect(status(page)).to_have_count(0)
    tab.locator("#vocabulary-query input").fill("^</$")
    expect(tab.locator("#vocabulary-tokens a")).to_have_text(["</"])
