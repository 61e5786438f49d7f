import csv
import json

import pytest
from playwright.sync_api import expect

from tests.browser.picker import pick, pick_only
from tests.mock_inference import MockServer


@pytest.fixture
def ask(page, server):
    def open_comparison(name):
        page.goto(f"{server.url}?tab=compare")
        page.get_by_role("tab", name=name).click()

    return open_comparison


def upload(page, name, folder, files, encoding="utf-8"):
    for file, text in files.items():
        (folder / file).write_text(text, encoding)
    page.locator(f"#{name}-files input[type=file]").set_input_files([folder / file for file in files])
    expect(page.locator(f"#{name}-files .file-preview tr")).to_have_count(len(files))


def clear_files(page, name):
    page.locator(f"#{name}-files").get_by_label("Clear").click()
    expect(page.locator(f"#{name}-files .file-preview")).to_be_hidden()


def saved(page, kind):
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Save {kind}").click()
    return download.value.path().read_text("utf-8-sig")


def test_a_probe_opens_in_the_viewer_and_a_failure_has_its_own_row(page, ask):
    ask("Round trip")
    page.click("#check-run")
    cells = page.locator(".tv-probes tr", has_text="Chinese").locator("a")
    expect(cells).to_have_text(["✓ exact", "✕ unknown", "✕ unknown", "≈ normalized"])
    assert [entry["exact"] for entry in json.loads(saved(page, "JSON"))] == [True, False, False, False]
    cells.nth(2).click()
    expect(page.locator("#text textarea")).to_be_visible()
    expect(page.locator("#text textarea")).to_have_value("今天早上，我们在河边喝茶。這隻烏龜爬得很慢！")
    assert "t5-small" in page.url

    text = "<B>{{1}} ${2}</B>"
    page.get_by_role("tab", name="Compare").click()
    pick(page, "#check-tokenizers", "./<i>missing.json")
    page.fill("#check-text textarea", text)
    page.click("#check-run")
    expect(page.locator(".cmp-failed b")).to_have_text("./<i>missing.json")
    expect(page.locator(".cmp-verdict")).to_have_count(4)
    expect(page.locator(".cmp-verdict", has_text="bert-base").locator(".cmp-side").first).to_have_text(text)


def test_the_heat_map_stars_the_lowest_counts_and_sorts_flagged_ones_last_with_the_chart(page, ask):
    ask("Cost by language")
    page.click("#languages-run")
    result, names = page.locator("#languages-result"), page.locator(".tv-heat tbody th")
    expect(names).to_have_count(31)
    rows = page.locator(".tv-heat tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td:not(:has([data-flagged]))')]"
        ".map(td => td.innerText))"
    )
    starred = 0
    for cells in rows:
        counts = [float(cell.strip("★×\n ").replace(",", "")) for cell in cells]
        stars = [count for count, cell in zip(counts, cells, strict=True) if "★" in cell]
        assert set(stars) <= {min(counts)}
        starred += bool(stars)
    assert starred > 20
    expect(result).to_contain_text("model-translated")

    result.get_by_role("button", name="Premium").click()
    assert "★" not in result.inner_text()
    result.get_by_role("button", name="t5-small").click()
    assert names.all_text_contents()[:2] == ["English", "German"]
    expect(page.locator(".tv-heat tbody tr", has_text="Chinese").locator("td").nth(2)).to_contain_text("lost")
    result.get_by_role("button", name="gpt2").dblclick()
    expect(names.first).to_have_text("Burmese")
    assert page.locator(".cmp-group > span").all_text_contents() == names.all_text_contents()
    result.get_by_role("button", name="Bytes per token").click()
    expect(names.first).to_have_text("English")


def test_parallel_files_replace_the_sample_with_their_encoding_and_reference(page, ask, tmp_path):
    ask("Cost by language")
    pick_only(page, "#languages-tokenizers", "bytse")
    upload(page, "languages", tmp_path, {"test.de": "Tee", "test.fr": "thé"}, "latin-1")
    page.fill("#languages-encoding input", "latin-1")
    page.click("#languages-run")
    page.locator("#languages-job").get_by_role("button", name="Use bytes").click()
    page.click("#languages-run")
    expect(page.locator("#languages-result")).to_contain_text("“Reference language”")
    page.get_by_label("Reference language").fill("fr")
    page.click("#languages-run")
    expect(page.locator("#languages-heading h2")).to_have_text("bytes on test.de and test.fr")
    expect(page.locator(".tv-heat tbody th")).to_have_text(["fr", "de"])
    expect(page.locator("#languages-result")).not_to_contain_text("translated")
    costs = json.loads(saved(page, "JSON"))
    assert {cost["language"]: cost["tokens"] for cost in costs} == {"de": 3, "fr": 4}

    pick_only(page, "#languages-tokenizers", "./missing.json")
    page.click("#languages-run")
    expect(page.locator("#languages-job .job-error")).to_contain_text("missing.json")
    assert json.loads(saved(page, "JSON")) == costs


def test_a_green_verdict_is_old_under_another_pair(page, ask):
    ask("Same ids?")
    pick(page, "#diff-first", "bytes")
    pick(page, "#diff-second", "bytse")
    page.click("#diff-run")
    page.locator("#diff-job").get_by_role("button", name="Use bytes").click()
    page.click("#diff-run")
    expect(page.locator(".tv-headline")).to_contain_text("The ids are the same")
    expect(page.locator("#diff-heading h2")).to_have_text("bytes and bytes on the built-in probes")
    old = page.locator("#diff-heading").get_by_text("Old result")
    expect(old).to_be_hidden()
    (row,) = csv.DictReader(saved(page, "CSV").splitlines())
    assert row["same"] == "True"
    pick(page, "#diff-second", "openai-community/gpt2")
    expect(old).to_be_visible()
    pick(page, "#diff-second", "bytes")
    expect(old).to_be_hidden()


def test_every_control_of_same_ids_counts_and_a_difference_is_drawn_both_ways(page, ask, tmp_path):
    ask("Same ids?")
    headline, error = page.locator(".tv-headline"), page.locator("#diff-job .job-error")
    page.fill("#diff-encoding input", "latin-1")
    page.click("#diff-run")
    expect(error).to_contain_text("“Encoding” is for files")

    # Only once the escapes are read are there two spaces, which these two tokenizers cut differently.
    rows = '{"title": "é", "body": "bay\\u0020\\u00207"}\n' * 2
    upload(page, "diff", tmp_path, {"rows.jsonl": rows}, "latin-1")
    page.fill("#diff-field input", "body")
    page.click("#diff-run")
    expect(headline).to_have_text("Ids differ in 2 of 2 texts.")

    page.fill("#diff-encoding input", "")
    page.click("#diff-run")
    expect(error).to_contain_text("“Encoding”")
    expect(error).not_to_contain_text("--")

    page.fill("#diff-encoding input", "latin-1")
    page.fill("#diff-field input", "")
    page.get_by_label("Compare whole files").check()
    page.click("#diff-run")
    expect(headline).to_have_text("The ids are the same in 1 text.")

    page.get_by_label("Compare whole files").uncheck()
    page.click("#diff-run")
    expect(error).to_contain_text("“Read as plain text”")
    page.get_by_role("checkbox", name="Read as plain text").check()
    page.click("#diff-run")
    expect(headline).to_have_text("The ids are the same in all 2 texts.")

    clear_files(page, "diff")
    upload(page, "diff", tmp_path, {"corpus.txt": "hello\nloading bay  7\n"})
    page.click("#diff-run")
    expect(page.locator(".tv-headline")).to_have_text("Ids differ in 1 of 2 texts.")
    first, second = page.locator(".tv-example .tv-text").all()
    assert first.locator("> span").all_text_contents() == ["  ", "7"]
    assert second.locator("> span").all_text_contents() == [" ", " ", "7"]
    expect(page.locator(".tv-example")).to_contain_text("in corpus.txt:2")
    assert ",corpus.txt,2," in saved(page, "CSV")


def test_same_ids_calls_no_server(page, ask):
    ask("Same ids?")
    with MockServer() as server:
        pick(page, "#diff-second", server.source)
        page.click("#diff-run")
        expect(page.locator("#diff-job .job-error")).to_contain_text("command line")
    assert not server.requests
