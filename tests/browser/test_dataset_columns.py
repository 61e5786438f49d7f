from playwright.sync_api import expect

from tests.browser.test_dataset_tab import choose, measure, opened_tab, upload
from tests.folders import write_files


def test_three_columns_are_a_preference_and_do_not_outlast_their_file(page, server, tmp_path):
    write_files(tmp_path, {"a.csv": "ask,good,bad\nTea?,Yes,No\n", "b.csv": "ask,good,bad,text\na,b,c,d\n"})
    tab = opened_tab(page, server)
    expect(tab.locator("#dataset-rejected")).to_be_hidden()
    path = tab.locator("#dataset-path input")
    path.fill(str(tmp_path / "a.csv"))
    path.blur()
    expect(tab.locator("#dataset-rejected")).to_be_visible()
    for which, column in {"column": "ask", "reply": "good", "rejected": "bad"}.items():
        choose(tab, which, column)
    measure(tab)
    expect(tab.locator("#dataset-result")).to_contain_text("ask+good+bad (1)")

    path.fill(str(tmp_path / "b.csv"))
    measure(tab)
    expect(tab.locator("#dataset-result")).to_contain_text("text (1)")
    expect(tab.locator("#dataset-column input")).to_have_value("By their names")

    for which, column in {"column": "ask", "reply": "good"}.items():
        choose(tab, which, column)
    path.press_sequentially("x")
    expect(tab.locator("#dataset-reply input")).to_have_value("None")


def test_an_error_opens_the_control_that_it_names_and_uploads_of_one_name_differ(page, server, tmp_path):
    files = {"one/a.csv": "text,durée\ntea,1\n".encode("cp1252"), "two/a.csv": "text\nhot tea\n"}
    write_files(tmp_path, files)
    tab = opened_tab(page, server)
    upload(tab, [tmp_path / name for name in files])
    encoding = tab.locator("#dataset-encoding input")
    measure(tab)
    expect(encoding).to_be_visible()
    tab.get_by_role("button", name="Template and more").click()
    expect(encoding).to_be_hidden()
    measure(tab)
    expect(encoding).to_be_visible()

    encoding.fill("cp1252")
    measure(tab)
    expect(tab.locator("#dataset-heading h2")).to_contain_text("a.csv (1) and a.csv (2)")
    expect(tab.locator("#dataset-rows")).to_contain_text("a.csv (2)")
