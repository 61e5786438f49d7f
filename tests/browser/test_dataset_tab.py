import csv
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.picker import pick, picked
from tests.browser.viewer import BERT
from tests.chats import ENDLESS, SMOLLM


def opened_tab(page, server):
    page.goto(f"{server.url}?tab=dataset")
    return page


@pytest.fixture
def tab(page, server):
    return opened_tab(page, server)


def upload(page, path):
    page.locator("#dataset-files input[type=file]").set_input_files(path)
    expect(page.locator("#dataset-files .file-preview")).to_be_visible()


def measure(page):
    page.locator("#dataset-run").click()


def choose(page, which, column):
    page.locator(f"#dataset-{which} input").click()
    page.locator(f"#dataset-{which}").get_by_role("option", name=column, exact=True).click()


def give_template(page, template):
    page.get_by_role("button", name="Template and more").click()
    page.locator("#dataset-template textarea").fill(template)


def expect_rows(page, numbers):
    expect(page.locator(".dataset-entry button")).to_have_text(list(map(str, numbers)))


def test_the_example_suits_the_viewers_tokenizer_and_a_flagged_row_opens_in_the_viewer(tab):
    measure(tab)
    expect(tab.locator("#dataset-heading h2")).to_contain_text("gpt2 on the example prompts and completions")
    expect(tab.locator("[data-kind=boundary_merge] b")).to_have_text("One token joins header and reply")
    expect(tab.locator("[data-kind=boundary_merge] .tv-mono")).to_have_text("boundary_merge")

    tab.get_by_role("button", name=f"Use {SMOLLM}").click()
    expect(tab.locator("#dataset-heading .job-old")).to_be_visible()
    assert picked(tab, "#dataset-tokenizer") == SMOLLM
    measure(tab)
    expect(tab.locator("#dataset-heading h2")).to_have_text(f"{SMOLLM} on the example chats")
    tab.locator("[data-kind=no_assistant_tokens] button").click()
    expect_rows(tab, [10])
    tab.locator(".dataset-entry").click()
    expect(tab.locator(".dataset-tokens")).to_contain_text("rice")
    expect(tab.locator(".dataset-tokens .tv-trained")).to_have_count(0)
    tab.get_by_role("link", name="Open in the viewer").click()
    expect(tab.locator("#tokens")).to_be_visible()
    expect(tab.locator("#tokens")).to_contain_text("rice")


def test_the_template_overrides_the_rule_and_an_embedding_model_brings_its_limit(tab, tmp_path):
    path, result = tmp_path / "a.jsonl", tab.locator("#dataset-result")
    path.write_text(json.dumps({"prompt": "The sky is", "completion": " blue."}))
    tab.locator("#dataset-path input").fill(str(path))
    pick(tab, "#dataset-tokenizer", SMOLLM)
    give_template(tab, "default")
    measure(tab)
    expect(result).to_contain_text("longest 37")
    tab.locator("#dataset-template textarea").fill("none")
    measure(tab)
    expect(result).to_contain_text("longest 6")

    path.write_text(json.dumps({"text": "word " * 300}))
    pick(tab, "#dataset-tokenizer", "sentence-transformers/all-MiniLM-L6-v2")
    measure(tab)
    expect(result).to_contain_text("Limit 256: 1 longer row cut")
    expect(tab.locator(".dataset-entry")).to_have_count(1)
    for part in (result, tab.locator("#dataset-rows")):
        expect(part).not_to_contain_text("train", ignore_case=True)


def test_every_row_of_a_path_can_be_reached_with_the_keyboard_keeping_its_place(tab, tmp_path):
    lines = [json.dumps({"text": "tea" + " tea" * number}) for number in range(45)]
    (tmp_path / "a.jsonl").write_text("\n".join([*lines, '{"text": "cut off']))
    tab.locator("#dataset-path input").fill(str(tmp_path))
    tab.locator("#dataset-limit input").fill("22")
    give_template(tab, "{{ messages }}")
    measure(tab)
    expect(tab.locator("#dataset-result .tv-notice")).to_contain_text("No row is a conversation")
    expect_rows(tab, range(1, 21))
    # GPT-2 reads the first word as two tokens, so row n has n + 1.
    expect(tab.locator(".tv-divider")).to_have_text("✂ Limit 22: 24 longer rows cut")
    expect(tab.locator("tr:has(+ .tv-divider) th")).to_have_text("21–22")

    tab.get_by_label("Next page").press("Enter")
    expect_rows(tab, range(21, 41))
    tab.keyboard.press("Enter")
    expect_rows(tab, range(41, 47))
    tab.get_by_label("Order", exact=True).select_option(label="Longest first")
    expect_rows(tab, range(45, 25, -1))
    tab.get_by_label("Which rows").select_option(label="The limit cuts the text (warning)")
    expect(tab.locator(".dataset-pager span")).to_have_text("1–20 of 24")
    tab.get_by_label("Last page").click()
    expect_rows(tab, range(25, 21, -1))
    tab.locator("#dataset-row-23").press("Enter")
    expect(tab.locator(".dataset-tokens .tv-over")).to_have_count(3)
    expect(tab.locator("#dataset-row-23")).to_be_focused()

    for _ in range(2):  # The second answer is the same as the first.
        tab.get_by_label("Go to row").fill("46")
        tab.keyboard.press("Enter")
        expect(tab.locator("#dataset-row-45")).to_be_focused()
    expect(tab.locator(".tv-opened")).to_contain_text("The row is not JSON")
    expect(tab.locator(".dataset-broken")).to_have_text('{"text": "cut off')
    expect(tab.locator("#dataset-filter option:checked")).to_have_text("All rows")
    expect(tab.locator("#dataset-heading .job-old")).to_be_hidden()


def test_an_uploads_columns_are_offered_its_words_stay_text_and_its_rows_download(tab, tmp_path):
    path = tmp_path / "mine.jsonl"
    rows = [{"a": "one", "<img src=x>": "one two three"}, {"a": "two"}]
    path.write_text("\n".join(map(json.dumps, rows)))
    upload(tab, path)
    measure(tab)
    expect(tab.locator("#dataset-job .job-error")).to_contain_text("a, <img src=x>. Name one with “Columns”")

    choose(tab, "column", "<img src=x>")
    measure(tab)
    expect(tab.locator("[data-kind=bad_row]")).to_contain_text("The row has nothing in '<img src=x>'")
    expect(tab.locator("#dataset-heading h2")).to_contain_text("on mine.jsonl")
    with tab.expect_download() as download:
        tab.locator("#dataset-heading a").click()
    saved = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert [(row["file"], row["tokens"]) for row in saved] == [("mine.jsonl", "3"), ("mine.jsonl", "")]

    choose(tab, "reply", "a")
    measure(tab)
    expect(tab.locator("#dataset-result .tv-facts")).to_contain_text("<img src=x>+a (1)")

    # A refused run leaves the last rows to browse and to download.
    tab.locator("#dataset-limit input").fill("many")
    measure(tab)
    expect(tab.locator("#dataset-job .job-error")).to_be_visible()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Save every row's figures").click()
    assert download.value.path().stat().st_size
    tab.locator(".dataset-entry").first.click()
    expect(tab.locator(".tv-opened")).to_be_visible()
    expect(tab.locator("#dataset-heading .job-old")).to_be_visible()


@pytest.mark.exhaustive
def test_an_endless_template_is_stopped_and_the_server_carries_on(tab):
    give_template(tab, ENDLESS)
    measure(tab)
    expect(tab.locator("#dataset-job .job-error")).to_contain_text("The template did not finish")
    tab.locator("#dataset-template textarea").fill("")
    measure(tab)
    expect(tab.locator(".dataset-rows")).to_be_visible()


@pytest.fixture
def visitors(start_server, new_page, tmp_path):
    """Two of a public server, each with an address of their own."""

    def arrive(**limits):
        env = {f"TOKVIZ_{name.upper()}": value for name, value in limits.items()}
        server = start_server("--public", "-t", "bytes", env=env | {"HF_ASSETS_CACHE": tmp_path / "assets"})
        return [
            opened_tab(new_page(extra_http_headers={"X-Forwarded-For": f"198.18.0.{number}"}), server)
            for number in (1, 2)
        ]

    return arrive


@pytest.mark.exhaustive
def test_in_public_a_dataset_is_a_job_until_its_last_row_is_measured(visitors):
    first, second = visitors(max_jobs=1, max_template_seconds=600, max_job_seconds=600)
    measure(first)  # With warm workers, the next run has read its file long before it is asked below.
    expect(first.locator(".dataset-rows")).to_be_visible()
    give_template(first, ENDLESS)
    measure(first)
    expect(first.locator("#dataset-job label")).to_contain_text(re.compile(r"· ([3-9]|\d\d+) s"))
    measure(second)
    expect(second.locator("#dataset-job .job-error")).to_contain_text("busy with other jobs")

    first.locator("#dataset-job").get_by_role("button", name="Cancel").click()
    expect(first.locator("#dataset-job")).to_contain_text("Cancelled.")
    measure(second)
    expect(second.locator(".dataset-rows")).to_be_visible()


@pytest.mark.exhaustive
def test_in_public_what_is_kept_of_the_rows_stays_within_the_callers_share(visitors, tmp_path):
    first, second = visitors(max_disk_bytes=4_000_000)
    (tmp_path / "many.txt").write_text("a\n" * 80_000)  # Its rows' figures take 2.5 MB.
    upload(first, tmp_path / "many.txt")
    measure(first)
    expect(first.locator("#dataset-job .job-error")).to_contain_text("no room left in your 1 MB")
    measure(second)
    expect(second.locator(".dataset-rows")).to_be_visible()

    first.locator("#dataset-files").get_by_label("Clear").click()
    expect(first.locator("#dataset-files .file-preview")).to_be_hidden()
    for limit in range(1, 9):  # They fit only if each one's files make way for the next's.
        first.locator("#dataset-limit input").fill(str(limit))
        measure(first)
        expect(first.locator(".tv-divider")).to_contain_text(f"Limit {limit}:")


def test_in_public_no_path_is_read_even_if_one_is_sent(page, public_server, tmp_path):
    opened_tab(page, public_server)
    (tmp_path / "own.txt").write_text("the owner's")
    expect(page.locator("#dataset-run")).to_be_visible()
    expect(page.locator("#dataset-path")).to_be_hidden()

    def with_path(route):
        body = route.request.post_data_json
        body["data"][5] = str(tmp_path / "own.txt")  # After three hidden values, the tokenizer and the files.
        route.continue_(post_data=json.dumps(body))

    page.route("**/queue/join*", with_path)
    measure(page)
    expect(page.locator("#dataset-job .job-error")).to_have_text(
        "This server reads no paths. Upload the files."
    )


def test_preferences_labels_and_pairs_are_drawn_and_the_sound_rows_download(tab, tmp_path):
    rows = [
        {"prompt": "The sky is", "chosen": " blue", "rejected": " not blue"},
        {"input_ids": [464, 6766, 318, 4171, 50256], "labels": [-100, -100, -100, 4171, -100]},
    ]
    lines = [json.dumps(row) + "\n" for row in rows]
    (tmp_path / "a.jsonl").write_text(lines[0])
    (tmp_path / "b.jsonl").write_text(lines[1])
    tab.locator("#dataset-path input").fill(str(tmp_path))
    measure(tab)
    expect(tab.locator("#dataset-result")).to_contain_text("TRL's: the strings are joined")
    expect(tab.locator(".dataset-entry").first).to_contain_text("5 + 6")
    tab.locator("#dataset-row-0").click()
    for side, words in {"Chosen": [" blue"], "Rejected": [" not", " blue"]}.items():
        expect(tab.get_by_label(f"{side} tokens").locator(".tv-trained")).to_have_text(
            [*words, "<|endoftext|>"]
        )

    tab.locator("#dataset-row-1").click()
    expect(tab.locator(".dataset-tokens .tv-trained")).to_have_text([" blue"])
    expect(tab.locator(".tv-opened")).to_contain_text("masked_stop")
    for _ in range(2):  # The first makes the file.
        with tab.expect_download() as download:
            tab.get_by_text("Save the 1 row with no warning").click()
        assert Path(download.value.path()).read_text() == lines[0]
    tab.get_by_role("link", name="Open in the viewer").click()
    expect(tab.locator("#tokens .tv-trained", has_text="blue")).to_be_visible()

    tab.go_back()
    (tmp_path / "b.jsonl").unlink()
    (tmp_path / "a.jsonl").write_text(json.dumps({"prompt": "is it hot", "response": "no"}))
    pick(tab, "#dataset-tokenizer", BERT)
    tab.locator("#dataset-limit input").fill("6")
    measure(tab)
    tab.locator(".dataset-entry").filter(has_text="is it hot | no").click()
    drawn = tab.locator(".dataset-tokens")
    expect(drawn.locator(".tv-heading")).to_contain_text(["5 tokens · type id 0", "2 tokens · type id 1"])
    expect(drawn.locator(".tv-over")).to_have_text(["hot"])
    tab.get_by_role("link", name="Open in the viewer").click()
    expect(tab.get_by_role("textbox", name="Second text")).to_have_value("no")
    expect(tab.locator(".tv-both")).to_contain_text("7 tokens as a pair")
