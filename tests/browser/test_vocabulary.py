import csv
import json

import pytest
from playwright.sync_api import expect

from tests.browser.picker import pick
from tests.browser.waiting import Held


@pytest.fixture
def tab(page, server):
    page.goto(f"{server.url}?tab=vocabulary")
    expect(status(page)).to_have_text("1–50 of 50,257 tokens")
    return page.locator("#vocabulary-tab")


def status(page):
    return page.locator("#vocabulary-tokens [role=status]")


def choose(tab, label, option):
    tab.get_by_label(label, exact=True).click()
    tab.get_by_role("option", name=option).click()


def test_a_filter_is_paged_through_saved_whole_and_old_while_another_tokenizer_loads(page, tab):
    expect(tab.locator("#vocabulary-make-up")).to_contain_text("Latin")
    choose(tab, "Kind", "Part of a character")
    expect(status(page)).to_contain_text("1–50 of 344 matches")
    expect(tab.get_by_role("button", name="Previous")).to_be_disabled()
    tab.get_by_role("button", name="Next").click()
    expect(status(page)).to_contain_text("51–100 of 344 matches")
    page.keyboard.press("Enter")
    expect(status(page)).to_contain_text("101–150 of 344 matches")
    expect(tab.locator("#vocabulary-tokens tbody tr")).to_have_count(50)
    tab.locator("#vocabulary-tokens a").first.click()
    expect(page.locator("#tokens")).to_have_attribute("data-count", "1")
    page.get_by_role("tab", name="Vocabulary").click()
    assert len(saved_rows(page)) == 344
    expect(status(page)).to_contain_text("101–150 of 344 matches")
    choose(tab, "Kind", "One raw byte")
    expect(status(page)).to_contain_text("1–50 of 256 matches")
    assert len(saved_rows(page)) == 256

    heading = tab.locator("#vocabulary-heading")
    expect(heading.locator("h2")).to_have_text("openai-community/gpt2")
    held = Held(page, "**/queue/join*", times=1)
    pick(page, "#vocabulary-tokenizer", "bytes")
    expect(heading.locator(".job-old")).to_be_visible()
    held.release()
    expect(heading.locator("h2")).to_have_text("bytes")
    expect(heading.locator(".job-old")).to_be_hidden()


def saved_rows(page):
    with page.expect_download() as download:
        page.locator("#vocabulary-tab").get_by_role("button", name="Save CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_saved_json_has_a_piece_that_the_csv_must_alter(page, tab):
    tab.get_by_label("Search", exact=True).fill("=======")
    expect(tab.locator("#vocabulary-tokens")).to_contain_text("matches among")
    with page.expect_download() as download:
        tab.get_by_role("button", name="Save JSON").click()
    pieces = [each["piece"] for each in json.loads(download.value.path().read_text("utf-8"))["tokens"]]
    assert "========" in pieces and len(pieces) == len(saved_rows(page))


def test_each_filter_counts_and_a_token_that_was_found_opens_in_the_inspector(page, tab):
    controls = [tab.get_by_label(label, exact=True) for label in ("Kind", "Script", "Sort by", "Any case")]
    middles = [box["y"] + box["height"] / 2 for box in (each.bounding_box() for each in controls)]
    assert max(middles) - min(middles) < 4
    tokens = tab.locator("#vocabulary-tokens a")
    tab.locator("#vocabulary-query input").fill("solidgoldm")
    expect(status(page)).to_contain_text("0 matches")
    tab.get_by_label("Any case").check()
    expect(tokens).to_have_text([" SolidGoldMagikarp"])
    choose(tab, "Script", "Cyrillic")
    expect(status(page)).to_contain_text("0 matches")
    choose(tab, "Script", "Any")
    expect(tokens).to_have_count(1)
    tab.locator("#vocabulary-query input").fill("magikarp")
    choose(tab, "Sort by", "Longest first")
    expect(tokens).to_have_text([" SolidGoldMagikarp", "GoldMagikarp", "Magikarp"])

    tab.locator("#vocabulary-query input").clear()
    tab.get_by_label("Any case").uncheck()
    tab.locator("#vocabulary-query input").press_sequentially("SolidGold")
    expect(status(page)).to_contain_text("1 match ")
    expect(tab.locator(".job-old")).to_be_hidden()
    tab.get_by_title("Inspect token 43453").click()
    expect(page.locator("#tokens")).to_have_attribute("data-count", "1")
    expect(page.locator("#tokenize-tab")).to_contain_text("The whole word is one token.")


def test_variants_come_as_a_logit_bias_map_and_a_bad_bias_or_regex_is_one_message(page, tab):
    bias, variants = tab.get_by_label("Bias", exact=True), tab.locator("#vocabulary-variants")
    expect(bias).to_be_hidden()
    tab.get_by_label("Variants").check()
    tab.locator("#vocabulary-query input").fill("yes")
    expect(status(page)).to_contain_text("6 matches")
    expect(tab.get_by_label("Any case")).to_be_hidden()
    expect(variants).to_contain_text('"3763": 100')
    bias.clear()
    expect(tab.locator(".job-error")).to_contain_text("“Bias” is empty")
    expect(tab.locator("#vocabulary-heading .job-old")).to_be_visible()
    bias.fill("-7")
    expect(variants).to_contain_text('"3763": -7')
    variants.get_by_role("button", name="Copy").click()
    expect(variants).to_contain_text("Copied")
    assert json.loads(page.evaluate("navigator.clipboard.readText()"))["3763"] == -7
    bias.fill("500")
    expect(tab.locator(".job-error")).to_contain_text("Give “Bias” a number")
    tab.get_by_label("Text", exact=True).check()  # A Bias that is out of sight does not count.
    expect(status(page)).to_contain_text("matches")

    tab.get_by_label("Regex").check()
    tab.locator("#vocabulary-query input").fill("(<b>")
    expect(tab.locator(".job-error")).to_contain_text("not valid")
    expect(status(page)).to_be_visible()
    expect(tab.locator("#vocabulary-heading .job-old")).to_be_visible()
    tab.locator("#vocabulary-query input").fill("^</$")
    expect(tab.locator("#vocabulary-tokens a")).to_have_text(["</"])


def test_a_corpus_is_counted_once_and_its_words_open_in_the_viewer(page, tab, tmp_path):
    choose(tab, "Sort by", "Count")
    expect(tab.locator(".job-error")).to_contain_text("Give one with “Count in a corpus”")
    (path := tmp_path / "corpus.txt").write_text("so Unbelievableness of of of Unbelievableness")
    tab.get_by_role("button", name="Count in a corpus").click()
    tab.locator("#vocabulary-files input[type=file]").set_input_files(path)
    expect(tab.locator("#vocabulary-files .file-preview")).to_be_visible()
    tab.locator("#vocabulary-count").click()
    expect(tab.locator("#vocabulary-heading h2")).to_have_text("openai-community/gpt2 on corpus.txt")
    first = tab.locator("#vocabulary-tokens tbody tr").first.locator("td")
    expect(first).to_have_text(["286", " of", "Ġof", "3", "3", ""])
    assert saved_rows(page)[0]["count"] == "3"

    word = tab.locator("#usage-result .vocabulary-words tbody tr")
    pieces = word.locator("td").nth(1).inner_text()
    word.get_by_role("link", name="Unbelievableness").click()
    expect(page.locator("#tokens")).to_have_attribute("data-count", pieces)
    page.get_by_role("tab", name="Vocabulary").click()

    old = tab.locator("#usage-heading .job-old")
    expect(old).to_be_hidden()
    tab.locator("#vocabulary-files").get_by_label("Clear").click()
    expect(old).to_be_visible()
    choose(tab, "Kind", "Unused")
    expect(status(page)).to_contain_text(f"of {50_257 - 2 - int(pieces):,} matches")
    pick(page, "#vocabulary-tokenizer", "bytes")  # The counts are of other ids.
    expect(tab.locator(".job-error")).to_contain_text("The counts are of another tokenizer")
