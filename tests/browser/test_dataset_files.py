from playwright.sync_api import expect

from tests.browser.test_dataset_tab import choose, measure, opened_tab, upload
from tests.folders import PNG, write_files

EACH_FILE = "Each file is a row"


def test_the_files_of_a_folder_or_an_upload_are_rows_and_one_opens_in_the_viewer(page, server, tmp_path):
    # GPT-2 has one token for " tea".
    files = {f"src/{size}.txt": " tea" * size for size in range(10, 35)}
    write_files(tmp_path, files | {"a.png": PNG, ".gitignore": "out", "out/big.txt": " tea" * 999})
    tab = opened_tab(page, server)
    tab.locator("#dataset-path input").fill(str(tmp_path))
    measure(tab)
    expect(tab.locator("#dataset-job .job-error")).to_contain_text(f"choose “{EACH_FILE}” under “Columns”")

    choose(tab, "column", EACH_FILE)
    tab.locator("#dataset-limit input").fill("500")
    measure(tab)
    result = tab.locator("#dataset-result")
    expect(result.locator(".tv-figures b")).to_have_text(["551", "26"])
    expect(result).to_contain_text("over the limit of 500 by 51 tokens")
    result.get_by_text("Left out: 1 skipped and 1 ignored").click()
    left_out = ["Skipped 1 (an image): a.png", "Ignored 1 folder (.gitignore): out/"]
    expect(result.locator("details p")).to_have_text(left_out)
    expect(tab.locator(".dataset-entry").first.locator("> *")).to_have_text(["src/34.txt", "34", "6.2%"])

    tab.get_by_label("Next page").press("Enter")
    expect(tab.locator(".dataset-pager span")).to_have_text("21–26 of 26")
    (tmp_path / "src/11.txt").write_text("other")
    tab.get_by_role("button", name="src/11.txt").click()
    expect(tab.locator(".tv-opened")).to_contain_text("has changed since it was counted")
    tab.get_by_role("button", name="src/10.txt").press("Enter")
    expect(tab.locator(".tv-opened")).to_contain_text("10 tokens")
    tab.get_by_role("link", name="Open in the viewer").click()
    expect(tab.locator("textarea:visible").first).to_have_value(" tea" * 10)

    write_files(tmp_path, {"rows.jsonl": '{"text": "a"}\n{"text": "b"}\n', "logo.png": PNG})
    tab.go_back()
    tab.locator("#dataset-path input").fill("")
    upload(tab, [tmp_path / "rows.jsonl", tmp_path / "logo.png"])
    measure(tab)
    expect(tab.locator(".dataset-entry button")).to_have_text(["rows.jsonl"])
    expect(tab.locator("#dataset-result details.tv-notice")).to_contain_text("Skipped 1 (an image): logo.png")
    expect(tab.locator("#dataset-column input")).to_have_value(EACH_FILE)
