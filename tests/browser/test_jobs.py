import gzip
import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.servers import running_server, wait_until
from tests.web.jobs.job_page import COMMAND

LIMITS = {
    "TOKVIZ_MAX_JOBS": 1,
    "TOKVIZ_MAX_WORKER_BYTES": 500_000_000,
    "TOKVIZ_MAX_UNPACKED_BYTES": 1_000_000,
    "TOKVIZ_MAX_TEXT_BYTES": 1_000,
}


@pytest.fixture(scope="module")
def job_server():
    with running_server("--public", command=COMMAND, env=LIMITS) as running:
        yield running


@pytest.fixture
def visit(new_page, job_server):
    def opened(url=job_server.url):
        page = new_page()
        page.goto(url)
        return page

    return opened


def order(page, text):
    page.get_by_label("Order").fill(text)
    page.get_by_role("button", name="Run").click()


def upload(page, name, data):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    expect(page.locator(".file-preview")).to_be_visible()


def waiting_worker(page):
    order(page, "wait")
    status = page.locator("#sample-job label")
    expect(status).to_contain_text("<b>Process</b>")
    expect(status).to_be_visible()
    return psutil.Process(int(re.search(r"\d+", status.inner_text())[0]))


def test_a_job_reads_an_upload_and_offers_a_download(visit):
    page = visit()
    upload(page, "茶 list.txt.gz", gzip.compress(b"tea"))
    order(page, "echo")
    expect(page.locator("#result")).to_have_text("echo ['茶 list.txt.gz']")
    expect(page.locator("#sample-job")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_text("Save").click()
    assert download.value.suggested_filename == "100% #1.txt"
    assert download.value.path().read_text("utf-8") == "echo ['茶 list.txt.gz']"


def test_cancel_kills_the_worker_and_frees_its_place(visit):
    page, other = visit(), visit()
    worker = waiting_worker(page)
    expect(page.locator("progress")).to_have_attribute("value", "0.250")
    order(other, "echo")
    expect(other.get_by_role("alert")).to_contain_text("The server is busy")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#sample-job")).to_have_text("Cancelled.")
    wait_until(lambda: not worker.is_running())
    order(other, "echo")
    expect(other.locator("#result")).to_have_text("echo []")


def test_a_start_during_a_run_or_leaving_the_page_kills_the_worker(visit):
    page = visit()
    worker = waiting_worker(page)
    order(page, "echo")
    expect(page.locator("#result")).to_have_text("echo []")
    wait_until(lambda: not worker.is_running())
    expect(page.locator("#sample-heading h2")).to_have_text("echo")
    expect(page.locator("#sample-job")).to_be_hidden()
    expect(page.locator(".job-old")).to_be_hidden()

    worker = waiting_worker(page)
    page.goto("about:blank")
    assert wait_until(lambda: not worker.is_running(), 60)


def test_a_result_is_old_while_an_input_differs_even_with_the_server_away(visit):
    page = visit()
    old, verdict = page.get_by_text("Old result"), page.locator("#result p")
    upload(page, "a&amp;b.txt", b"tea")
    order(page, "echo")
    expect(page.locator("#sample-heading h2")).to_have_text(re.compile(r"echo on a.*amp.*b\.txt"))
    expect(old).to_be_hidden()
    green = verdict.evaluate("verdict => getComputedStyle(verdict).backgroundColor")

    page.route("**/gradio_api/**", lambda route: route.abort())
    page.get_by_label("Order").press("!")
    expect(old).to_be_visible()
    expect(verdict).not_to_have_css("background-color", green)
    page.get_by_label("Order").fill("echo")
    expect(old).to_be_hidden()
    expect(verdict).to_have_css("background-color", green)
    page.get_by_label("Clear").click()
    expect(old).to_be_visible()


def test_a_result_arrives_old_if_an_input_changed_while_it_ran(visit, tmp_path):
    page = visit()
    order(page, f"wait for {tmp_path / 'go'}")
    expect(page.locator("#sample-job")).to_contain_text("Waiting for the file")
    page.get_by_label("Order").fill("something else")
    (tmp_path / "go").touch()
    expect(page.locator("#result")).to_contain_text("wait for")
    expect(page.get_by_text("Old result")).to_be_visible()


def test_an_error_is_plain_text_without_a_path_and_keeps_the_last_result(visit):
    page = visit()
    upload(page, "my rows.txt", b"tea")
    order(page, "echo")
    expect(page.locator("#result")).to_contain_text("echo")
    order(page, "refuse")
    expect(page.get_by_role("alert")).to_have_text("my rows.txt has <b>markup</b>. Fix it.")
    expect(page.locator("#result")).to_have_text("echo ['my rows.txt']")
    expect(page.locator("#sample-heading h2")).to_have_text("echo on my rows.txt")
    expect(page.get_by_text("Old result")).to_be_visible()

    order(page, "ask")  # A worker's message names the page's control.
    expect(page.get_by_role("alert")).to_have_text("Fill in “Column”.")


def test_a_cancelled_run_keeps_the_last_result_as_an_earlier_runs(visit, tmp_path):
    page, gate = visit(), tmp_path / "go"
    earlier, verdict = page.get_by_text("Result of an earlier run"), page.locator("#result p")
    gate.touch()
    order(page, f"wait for {gate}")
    green = verdict.evaluate("verdict => getComputedStyle(verdict).backgroundColor")
    expect(earlier).to_be_hidden()
    gate.unlink()
    page.get_by_role("button", name="Run").click()
    expect(earlier).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#sample-job")).to_have_text("Cancelled.")
    expect(earlier).to_be_visible()
    expect(verdict).not_to_have_css("background-color", green)
    with page.expect_download() as download:
        page.get_by_text("Save").click()
    assert download.value.path().read_text("utf-8") == verdict.inner_text()


def test_each_limit_and_a_crash_end_in_one_message(visit, job_server):
    page = visit()
    alert = page.get_by_role("alert")
    order(page, "x" * 1001)
    expect(alert).to_contain_text("over the limit of 1 KB")
    order(page, "crash on a private text")
    expect(alert).to_contain_text("a fault of its own")
    assert "RuntimeError at" in job_server.log()
    assert "private text" not in job_server.log()
    if psutil.LINUX:  # No other system enforces a memory limit.
        order(page, "hog")
        expect(alert).to_contain_text("too much memory")
    upload(page, "small.gz", gzip.compress(bytes(1_000_001)))
    order(page, "echo")
    expect(alert).to_contain_text("With small.gz, the files unpack to more than 1 MB")


@pytest.mark.exhaustive
def test_a_job_past_its_time_is_killed(visit, start_server):
    server = start_server(command=COMMAND, env={"TOKVIZ_MAX_JOB_SECONDS": 2})
    page = visit(server.url)
    order(page, "wait")
    expect(page.get_by_role("alert")).to_contain_text("stopped after 2 seconds")
    assert psutil.Process(server.process.pid).children() == []


@pytest.mark.exhaustive
def test_stopping_the_server_does_not_wait_for_a_job(visit, start_server):
    server = start_server(command=COMMAND)
    worker = waiting_worker(visit(server.url))
    server.stop()
    assert server.process.returncode == 0 or psutil.WINDOWS
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.exhaustive
def test_stopping_the_server_does_not_wait_for_a_datasets_batch(visit, start_server):
    server = start_server("-t", "bytes", env={"TOKVIZ_MAX_TEMPLATE_SECONDS": 3600})
    page = visit(f"{server.url}?tab=dataset")
    page.get_by_role("button", name="Template and more").click()
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    page.fill("#dataset-template textarea", endless)
    page.click("#dataset-run")
    parent = psutil.Process(server.process.pid)
    worker, *_ = wait_until(lambda: [each for each in parent.children() if each.cpu_times().user > 4])
    server.stop()
    assert server.process.returncode == 0 or psutil.WINDOWS
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
