"""The page's main flows in Firefox. Playwright drives only its own build of it, so these use Selenium."""

import base64
import io
import shutil

import pytest
from PIL import Image, ImageColor

from tests.browser.viewer import GPT2, SMOL, library_ids, viewer_link
from tests.servers import CHECKOUT, wait_until

pytestmark = pytest.mark.exhaustive


class Firefox:
    """A browser that has the server's key. Elements are named by CSS selectors."""

    def __init__(self, driver, server):
        self.driver, self._url = driver, server.url
        driver.get(server.address)

    def open(self, link):
        self.driver.get(f"{self._url}robots.txt")
        self.driver.execute_script("sessionStorage.clear()")
        self.driver.get(self._url + link)

    def shown(self, selector):
        """Wait for an element that can be seen."""
        script = "return [...document.querySelectorAll(arguments[0])].find((each) => each.checkVisibility())"
        return wait_until(lambda: self.driver.execute_script(script, selector), 60)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent.trim())"
        return self.driver.execute_script(script, selector)

    def expect_ids(self, ids):
        wait_until(lambda: self.texts(".tv-ids span") == list(map(str, ids)), 60)

    def result_of(self, button, result):
        self.shown(button).click()
        self.shown(f"{result}, .job-error")
        assert self.texts(".job-error") == []
        return self.shown(result)


@pytest.fixture(scope="module")
def firefox(server):
    from selenium import webdriver

    geckodriver = shutil.which("geckodriver") or CHECKOUT / ".cache/geckodriver/bin/geckodriver"
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or shutil.which("firefox-esr") or ""
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(str(geckodriver))) as driver:
        driver.set_window_size(1280, 1000)
        yield Firefox(driver, server)


def test_typed_text_gets_its_tokens_and_a_click_explains_one(firefox):
    firefox.open(viewer_link([GPT2], text="Green"))
    firefox.expect_ids(library_ids(GPT2, "Green"))
    box = firefox.shown("#text textarea")
    box.send_keys(" tea für\n2 中")
    assert box.get_property("value") == "Green tea für\n2 中"
    firefox.expect_ids(library_ids(GPT2, "Green tea für\n2 中"))
    firefox.shown(".tv-view .tv-text > span:nth-of-type(2)").click()
    wait_until(lambda: "Ġtea" in firefox.shown("#inspector").text, 60)


def test_the_tokens_are_saved_as_an_image(firefox):
    firefox.open(viewer_link([GPT2], text="Green tea नमस्ते 🍵"))
    firefox.shown(".tv-ids span")
    firefox.driver.execute_script(
        """HTMLAnchorElement.prototype.click = () => {};
        URL.createObjectURL = (blob) => {
            const reader = new FileReader();
            reader.onload = () => (window.saved = reader.result);
            reader.readAsDataURL(blob);
        };"""
    )
    firefox.shown("button[title*=PNG]").click()
    saved = wait_until(lambda: firefox.driver.execute_script("return window.saved"), 60)
    image = Image.open(io.BytesIO(base64.b64decode(saved.partition(",")[2]))).convert("RGB")
    color = firefox.shown(".tv-view .tv-text > span").value_of_css_property("background-color")
    assert ImageColor.getrgb(color) in {each for _, each in image.getcolors(2**24)}


def test_a_chat_is_drawn_with_its_template_and_follows_an_edit(firefox):
    firefox.open(viewer_link([SMOL], text="tea"))
    firefox.expect_ids(library_ids(SMOL, "tea"))
    firefox.shown("label:has(input[type=radio][value=chat])").click()
    wait_until(lambda: "<|im_start|>" in "".join(firefox.texts(".tv-view")), 60)
    firefox.shown("#tokenize-tab textarea").send_keys(" Oolong")
    wait_until(lambda: "Oolong" in "".join(firefox.texts(".tv-view")), 60)


def test_the_round_trip_is_checked(firefox):
    firefox.open("?tab=compare")
    assert "exact" in firefox.result_of("#check-run", ".tv-probes").text


def test_an_uploaded_dataset_is_measured(firefox, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"text": "Green tea"}\n' * 3)
    firefox.open("?tab=dataset")
    firefox.shown("#dataset-files")
    picker = firefox.driver.find_element("css selector", "#dataset-files input[type=file]")
    picker.send_keys(str(tmp_path / "rows.jsonl"))
    firefox.shown("#dataset-files .file-preview")
    assert "Green tea" in firefox.result_of("#dataset-run", ".dataset-entry").text
    assert len(firefox.texts(".dataset-entry")) == 3


def test_the_vocabulary_is_listed(firefox):
    firefox.open("?tab=vocabulary")
    assert "50,257" in firefox.shown("#vocabulary-tokens [role=status]").text


def test_the_example_is_trained(firefox, server):
    before = set(server.models.iterdir())
    firefox.open("?tab=train")
    firefox.result_of("#train-start", ".train-report")
    (trained,) = set(server.models.iterdir()) - before
    assert (trained / "tokenizer.json").is_file()
