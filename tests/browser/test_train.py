import gzip
import json
import zipfile
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from tokenizers import Tokenizer as Engine

from tests.browser.picker import pick, pick_only
from tests.browser.waiting import Held, recorded_requests, until
from tests.features.train.corpora import contents, english, hindi, saved
from tests.servers import wait_until
from tests.web.jobs import gated_saving


def train_tab(page, server):
    page.goto(f"{server.url}?tab=train")
    tab = page.locator("#train-tab")
    tab.get_by_role("button", name="More options").click()
    return tab


def trained(tab):
    tab.locator("#train-start").click()
    expect(tab.locator(".train-report, .job-error").first).to_be_visible()
    assert tab.locator(".job-error").all_inner_texts() == []
    return tab.locator(".train-report")


def replace(tab, name):
    tab.locator("#train-start").click()
    tab.get_by_role("button", name=f"Replace {name}").click()


def new_name(tab):
    return tab.locator("#train-heading b").first.inner_text()


def test_the_example_trains_downloads_and_opens_beside_another_tokenizer(page, server):
    tab = train_tab(page, server)
    report = trained(tab)
    expect(report.locator("circle")).to_have_count(5)
    expect(report).to_contain_text("Held out from training")
    expect(report.get_by_role("cell", name="openai-community/gpt2")).to_be_visible()

    name = new_name(tab)
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download as a zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        packed = archive.read(f"{name}/tokenizer.json")
    assert packed == (server.models / name / "tokenizer.json").read_bytes()

    tab.get_by_label("Compare with").click()
    expect(page.get_by_role("option", name=name)).to_be_visible()
    tab.get_by_label("Compare with").blur()

    report.get_by_role("link", name="Open in the viewer").click()
    expect(page.locator("#tokenize-tab")).to_be_visible()
    expect(page.locator("#tokenize-tab")).to_contain_text(name)
    text = page.locator("#text textarea").input_value()
    count = len(Engine.from_buffer(packed).encode(text))
    expect(page.locator("#tokens")).to_have_attribute("data-count", str(count))


def test_an_upload_trains_and_options_that_do_not_apply_are_greyed_out(page, server, tmp_path):
    rows = saved(tmp_path / "rows.jsonl.gz", gzip.compress(b'{"body": "banana"}\n'))
    tab = train_tab(page, server)
    tab.locator("#train-files input[type=file]").set_input_files(rows)
    expect(tab.locator("#train-files .file-preview")).to_be_visible()
    tab.get_by_label("Field", exact=True).fill("body")
    tab.get_by_label("chars").check()
    expect(tab.get_by_label("Size sweep")).to_be_disabled()
    trained(tab)
    table = json.loads((server.models / "rows-chars" / "vocab.json").read_bytes())
    assert table["char_to_id"] == {"<unk>": 0, "a": 1, "n": 2, "b": 3}


def test_a_recipe_keeps_its_own_minimum_frequency(page, server):
    tab = train_tab(page, server)
    tab.locator("#train-text textarea").fill("ab ab ab ab xy xy xy")
    tab.get_by_label("normalized-bpe").check()
    expect(trained(tab).locator(".train-longest bdi")).to_have_text(["·ab", "ab"])


def test_markup_stays_text_and_what_cannot_be_honored_is_refused_in_the_pages_words(page, server):
    tab = train_tab(page, server)
    tab.locator("#train-text textarea").fill("<hr><hr>&amp; " * 20)
    tab.get_by_label("unigram").check()
    tab.get_by_label("Name", exact=True).fill("&lt;b&gt;")
    report = trained(tab)
    assert new_name(tab) == "&lt;b&gt;"
    expect(report.locator(".train-longest")).to_contain_text("<hr>")

    tab.get_by_label("Name", exact=True).fill("")
    tab.locator("#train-text textarea").fill("")
    for label, value, words in [
        ("Name", "../outside", "cannot name a folder inside models/"),
        ("Name", "o200k_base", "o200k_base is the name of a built-in"),
        ("Name", "notes.md", "not a name that the picker would list"),
        ("Encoding", "latin-1", "“Encoding” is for files"),
        ("Field", "text", "“Field” is for files"),
        ("Vocabulary size", "4.5", "“Vocabulary size” cannot be '4.5'"),
    ]:
        tab.get_by_label(label, exact=True).fill(value)
        tab.locator("#train-start").click()
        expect(tab.locator(".job-error")).to_contain_text(words)
        tab.get_by_label(label, exact=True).fill("")
    assert not (server.models / "o200k_base").exists()
    assert not (server.models.parent / "outside").exists()


@pytest.mark.exhaustive
def test_cancel_ends_the_trainer_and_leaves_nothing(page, start_server, tmp_path):
    server = start_server("-t", "bytes")  # The shared one may have idle workers from other tests.
    tab = train_tab(page, server)
    tab.locator("#train-files input[type=file]").set_input_files(
        saved(tmp_path / "big.txt", english(2000) * 200)
    )
    expect(tab.locator("#train-files .file-preview")).to_be_visible()
    tab.get_by_label("unigram").check()
    tab.get_by_label("Size sweep").fill(",".join(map(str, range(340, 370))))
    tab.locator("#train-start").click()
    expect(tab.locator("#train-job")).to_contain_text("Reading the corpus")
    (trainer,) = psutil.Process(server.process.pid).children(recursive=True)  # Workers have no workers.

    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("#train-job")).to_contain_text("Cancelled")
    wait_until(lambda: has_ended(trainer), seconds=30)
    assert not list(server.models.glob("big*"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("moment", ["before saving", "while saving"])
def test_a_cancel_at_the_moment_of_saving_tells_the_truth(page, start_server, tmp_path, moment):
    server = start_server("-t", "bytes", command=gated_saving.COMMAND, env={"GATES": tmp_path})
    folder = server.models / "mine"
    folder.mkdir()
    (folder / "byte.json").write_text('{"kind": "byte"}')
    old = contents(folder)
    tab = train_tab(page, server)
    tab.locator("#train-text textarea").fill(english(20))
    tab.get_by_label("Name", exact=True).fill("mine")
    replace(tab, "mine")
    wait_until((tmp_path / "packing.reached").exists)

    # The click is made now, and reaches the server at the chosen moment.
    held = Held(page, "**/gradio_api/run/**", times=1)
    tab.get_by_role("button", name="Cancel").click()
    held.wait()
    if moment == "while saving":
        (tmp_path / "packing.open").touch()
        wait_until((tmp_path / "writing.reached").exists)
    with page.expect_response("**/gradio_api/run/**"):
        held.release()
    for gate in ("packing", "writing"):
        (tmp_path / f"{gate}.open").touch()
    wait_until((tmp_path / "ended").exists)

    if moment == "while saving":
        expect(tab.locator(".train-report")).to_contain_text("It replaced the tokenizer")
        expect(tab.locator("#train-job")).to_be_hidden()
        assert (folder / "tokenizer.json").exists()
    else:
        expect(tab.locator("#train-job")).to_have_text("Cancelled.")
        assert contents(folder) == old


def test_typed_options_arrive(page, server, tmp_path):
    tab = train_tab(page, server)
    tab.locator("#train-files input[type=file]").set_input_files(saved(tmp_path / "again.txt", english(200)))
    expect(tab.locator("#train-files .file-preview")).to_be_visible()
    tab.get_by_label("More special tokens").fill("<|user|>, <|assistant|>")
    tab.get_by_label("Vocabulary size").fill("1,000")
    tab.get_by_label("Add EOS").check()
    expect(tab.get_by_label("Split pattern")).to_have_value("default")
    tab.get_by_label("Split pattern").fill("gpt2")
    expect(trained(tab)).not_to_contain_text("It replaced")
    folder = server.models / "again-byte-bpe"
    engine = Engine.from_file(str(folder / "tokenizer.json"))
    assert engine.encode("<|user|><|assistant|>").tokens == ["<|user|>", "<|assistant|>", "<eos>"]
    assert '"vocab_size": 1000' in (folder / "README.md").read_text("utf-8")
    assert '"pattern": "gpt2"' in (folder / "README.md").read_text("utf-8")


def test_replacing_is_asked_for_each_run_and_a_refusal_keeps_the_report(page, server):
    tab, folder = train_tab(page, server), server.models / "asked"
    name, earlier = tab.get_by_label("Name", exact=True), tab.get_by_text("Result of an earlier run")
    tab.locator("#train-text textarea").fill("tea")
    tab.get_by_label("chars").check()
    name.fill("asked")
    report = trained(tab)
    expect(earlier).to_be_hidden()
    first = contents(folder)

    tab.locator("#train-start").click()
    expect(tab.locator(".job-error")).to_contain_text("already exists")
    expect(earlier).to_be_visible()
    with page.expect_download() as download:
        tab.get_by_role("link", name="Download as a zip").click()
    assert zipfile.is_zipfile(download.value.path())

    tab.locator("#train-text textarea").fill("coffee")
    name.fill("")
    name.blur()
    expect(tab.locator(".job-error")).to_be_hidden()
    tab.locator("[data-confirm]").dispatch_event("click")
    expect(tab.locator(".job-error")).to_be_visible()
    expect(tab.locator(".job-error")).to_contain_text("nothing was replaced")
    assert contents(folder) == first

    name.fill("asked")
    tab.locator("#train-start").click()
    replace(tab, "asked")
    expect(report).to_contain_text("It replaced")
    expect(earlier).to_be_hidden()
    assert contents(folder) != first
    tab.locator("#train-start").click()
    expect(tab.locator(".job-error")).to_contain_text("already exists")


def test_a_second_click_trains_no_second_time(page, server):
    tab = train_tab(page, server)
    start = tab.locator("#train-start")
    tab.locator("#train-text textarea").fill("tea")
    tab.get_by_label("chars").check()
    expect(tab.get_by_label("Size sweep")).to_be_disabled()

    # Made before the first run's result is there, it reaches the server after that run's end.
    held = Held(page, "**/queue/join*", times=1)
    start.click()
    held.wait()
    with recorded_requests(page) as requests:
        trained(tab)
        with page.expect_response("**/queue/data*") as answer:
            held.release()
        stream = answer.value.request  # Gradio may abort it, and then `finished()` would never return.
        until(page, lambda: stream.failure or stream.timing["responseEnd"] >= 0)

        # The second click of a slow double click comes after the result.
        start.dispatch_event("click", {"detail": 2})

        tab.get_by_label("Name", exact=True).fill("afterwards")
        start.click()
        expect(tab.locator("#train-heading b").first).to_have_text("afterwards")
    assert sum("/queue/join" in each.url for each in requests) == 2
    assert [each.name for each in server.models.glob("pasted-chars*")] == ["pasted-chars"]


def test_no_tab_goes_on_showing_a_tokenizer_that_was_replaced(page, server):
    def go_to(name):
        page.get_by_role("tab", name=name).click()

    tab = train_tab(page, server)
    tab.get_by_label("Name", exact=True).fill("twice")
    tab.get_by_label("Size sweep").fill("")
    tab.get_by_label("Vocabulary size").fill("300")
    trained(tab).get_by_role("link", name="Open in the viewer").click()
    expect(page.locator("#details")).to_contain_text("byte-level BPE")
    page.fill("#text textarea", "the class")
    go_to("Vocabulary")
    expect(page.locator("#vocabulary-result")).to_contain_text("of 300 tokens")
    go_to("Compare")
    page.click("#check-run")
    expect(page.locator(".tv-probes")).to_be_visible()
    go_to("Same ids?")
    pick(page, "#diff-first", "bytes")
    pick(page, "#diff-second", str(server.models / "twice"))
    page.click("#diff-run")
    expect(page.locator("#diff-heading h2")).to_contain_text("twice")

    go_to("Train")
    tab.get_by_role("radio", name="wordpiece").check()
    tab.get_by_label("Vocabulary size").fill("500")
    replace(tab, "twice")
    go_to("Compare")
    expect(page.locator("#diff-heading .job-old")).to_be_visible()
    expect(page.locator("#check-heading[data-old], #train-heading[data-old]")).to_have_count(0)
    page.click("#diff-run")
    expect(page.locator("#diff-heading:not([data-old]) h2")).to_be_visible()
    go_to("Vocabulary")
    expect(page.locator("#vocabulary-result")).to_contain_text("of 500 tokens")
    expect(page.locator("#vocabulary-heading .job-old")).to_be_hidden()
    go_to("Tokenize")
    ids = Engine.from_file(str(server.models / "twice" / "tokenizer.json")).encode("the class").ids
    expect(page.locator(".tv-side").first.locator(".tv-ids span")).to_have_text(list(map(str, ids)))
    expect(page.locator("#details")).to_contain_text("WordPiece")


@pytest.mark.exhaustive
def test_a_server_lost_during_a_run_leaves_no_current_verdict_and_costs_no_text(page, start_server, tmp_path):
    server = start_server("-t", "bytes", command=gated_saving.COMMAND, env={"GATES": tmp_path})
    page.goto(f"{server.url}?tab=dataset")
    page.get_by_role("button", name="Template and more").click()
    page.fill("#dataset-template textarea", "{{ messages }}")
    page.get_by_role("tab", name="Compare").click()
    pick_only(page, "#check-tokenizers", "bytes")
    page.click("#check-run")
    exact = page.locator(".tv-probes .tv-good").first
    green = exact.evaluate("cell => getComputedStyle(cell).backgroundColor")
    expect(page.locator(".job-lost:visible")).to_have_count(0)

    page.get_by_role("tab", name="Train").click()
    page.fill("#train-text textarea", "my only copy")
    page.click("#train-start")
    expect(page.locator("#train-job progress")).to_be_visible()
    server.stop()
    expect(page.locator("#train-job").get_by_text("Broken off")).to_be_visible()
    expect(page.locator("#train-job progress, #train-job button").locator("visible=true")).to_have_count(0)
    page.get_by_role("tab", name="Compare").click()
    expect(page.locator("#check-heading .job-lost")).to_be_visible()
    expect(exact).not_to_have_css("background-color", green)

    for gate in ("packing", "writing"):
        (tmp_path / f"{gate}.open").touch()
    with page.expect_event("load"):
        server.start()
    page.get_by_role("tab", name="Dataset").click()
    expect(page.locator("#dataset-template textarea")).to_be_visible()
    expect(page.locator("#dataset-template textarea")).to_have_value("{{ messages }}")
    page.get_by_role("tab", name="Train").click()
    expect(page.locator("#train-text textarea")).to_have_value("my only copy")
    trained(page.locator("#train-tab"))
    expect(page.locator("#train-heading h2")).to_contain_text("on your text")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_visitors_tokenizer_is_theirs_alone_and_reports_call_it_by_its_label(new_page, public_server):
    tab = train_tab(page := new_page(), public_server)
    tab.locator("#train-text textarea").fill(english(20))
    link = trained(tab).get_by_role("link").get_attribute("href")
    assert link.startswith("?tokenizer=upload%3A")
    assert not any(public_server.models.iterdir())
    assert "upload:" not in tab.inner_text()
    tab.get_by_label("Compare with").click()
    expect(page.get_by_role("option", name="pasted-byte-bpe")).to_be_visible()
    tab.get_by_label("Compare with").blur()

    source, label = parse_qs(urlsplit(link).query)["tokenizer"][0], new_name(tab)
    assert label.startswith("pasted-byte-bpe")
    page.get_by_role("tab", name="Compare").click()
    pick_only(page, "#check-tokenizers", source)
    page.click("#check-run")
    expect(page.locator("#check-heading b")).to_have_text(label)
    assert "upload:" not in page.locator("#compare-tab").inner_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save JSON").click()
    assert json.loads(download.value.path().read_bytes())[0]["tokenizer"] == label

    train_tab(other := new_page(), public_server).get_by_label("Compare with").click()
    expect(other.get_by_role("option", name="openai-community/gpt2")).to_be_visible()
    expect(other.get_by_role("option", name="pasted-byte-bpe")).to_have_count(0)


def test_an_extension_shows_its_own_controls_and_opens_beside_the_old_tokenizer(page, server):
    tab = train_tab(page, server)
    tab.get_by_label("Split Chinese").check()
    expect(tab).to_contain_text("AutoTokenizer alone")
    expect(tab.locator("#train-base")).to_be_hidden()
    tab.get_by_label("Extend a model").check()
    for label in ("Vocabulary size", "Add BOS", "Split pattern", "Split Chinese", "unigram"):
        expect(tab.get_by_label(label)).to_be_hidden()
    pick(page, "#train-base", "HuggingFaceTB/SmolLM2-135M-Instruct")
    tab.locator("#train-text textarea").fill(hindi(150))
    tab.get_by_label("Tokens to add").fill("10")
    report = trained(tab)
    expect(report).to_contain_text("SmolLM2-135M-Instruct with 10 new tokens")
    expect(report.get_by_role("cell", name="Held-out text")).to_be_visible()

    folder = server.models / new_name(tab)
    report.get_by_role("link", name="Open old and new in the viewer").click()
    expect(page.locator(".tv-side")).to_have_count(2)
    text = page.locator("#text textarea").input_value()
    ids = Engine.from_file(str(folder / "tokenizer.json")).encode(text).ids
    expect(page.locator(".tv-side").first.locator(".tv-ids span")).to_have_text(list(map(str, ids)))


@pytest.mark.exhaustive
def test_a_visitor_types_a_split_and_extends_what_it_gave(page, public_server):
    tab = train_tab(page, public_server)
    tab.locator("#train-text textarea").fill(english(50))
    tab.get_by_label("Vocabulary size").fill("300")
    tab.get_by_label("Split pattern").fill(r"(\w+\s?)+!")
    tab.locator("#train-start").click()
    expect(tab.locator(".job-error")).to_contain_text("too much work")
    tab.get_by_label("Split pattern").fill(r" ?\w+")
    tab.locator("#train-start").click()
    expect(tab.locator(".train-report")).to_contain_text("your split")
    link = tab.locator(".train-open").get_attribute("href")

    tab.get_by_label("Extend a model").check()
    pick(page, "#train-base", parse_qs(urlsplit(link).query)["tokenizer"][0])
    tab.locator("#train-start").click()
    expect(tab.locator(".train-report")).to_contain_text("new tokens")
    assert "upload:" not in tab.inner_text()
