"""The Tokenize tab as a user drives it."""

import json
from functools import cache
from urllib.parse import quote, urlencode

from huggingface_hub import hf_hub_download
from playwright.sync_api import expect
from tokenizers import Tokenizer

from tests.browser.waiting import Held, until

GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@cache
def _library_tokenizer(source):
    return Tokenizer.from_file(hf_hub_download(source, "tokenizer.json"))


def library_ids(source, *texts):
    return _library_tokenizer(source).encode(*texts).ids


def viewer_link(sources, **content):
    query = urlencode({"tokenizer": sources[0], "compare": sources[1:]}, doseq=True, safe="/")
    return f"?{query}#{urlencode(content, quote_via=quote)}"


def store_in_session(page, server, values):
    """Leave these in the session storage for the next viewer to find."""
    page.goto(f"{server.url}robots.txt")
    written = {key: json.dumps(value) for key, value in values.items()}
    page.evaluate("(written) => void Object.assign(sessionStorage, written)", written)


class Viewer:
    """Starts in the open page where it can (restart.js). Uploads, and tests of loading, need `load=True`."""

    def __init__(self, page, server, *sources, load=False, **content):
        self.page = page
        self.box = page.locator("#text textarea")
        self.tokens = page.locator("#tokens")
        self.sides = page.locator(".tv-side")
        self.inspector = page.locator("#inspector")
        address = server.url + (viewer_link(sources, **content) if sources else "")
        if load or not page.evaluate("(address) => window.startViewer?.(address)", address):
            page.goto(address)
        expect(page.locator(".tv-count b")).to_have_count(max(len(sources), 1))

    def segments(self, side=0):
        return self.sides.nth(side).locator(".tv-view .tv-text > span")

    def ids(self, side=0):
        return self.sides.nth(side).locator(".tv-ids span")

    def expect_ids(self, ids, side=0):
        expect(self.ids(side)).to_have_text(list(map(str, ids)))

    def write(self, text):
        self.box.fill(text)
        expect(self.tokens).to_have_attribute("data-length", str(len(text)))

    def pick(self, source):
        self.page.fill("#tokenizer input", source)
        self.page.keyboard.press("Enter")

    def choose(self, label):
        self.page.get_by_role("radio", name=label).check()

    def copied(self, label):
        self.page.evaluate("navigator.clipboard.writeText('')")
        self.page.get_by_role("button", name=label, exact=True).first.click()
        return until(self.page, lambda: self.page.evaluate("navigator.clipboard.readText()"))

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def expect_box(self, label, content):
        """`label` is the input's: Text or Ids."""
        expect(self.box).to_have_value(content)
        expect(self.page.get_by_role("radio", name=label)).to_be_checked()

    def follow(self, link, tab="Train"):
        """Click a link in another tab, as a report holds one."""
        self.page.get_by_role("tab", name=tab).click()
        self.page.locator(f"#{tab.lower()}-tab").evaluate(
            "(tab, href) => tab.insertAdjacentHTML('afterbegin', `<a href='${href}'>open it</a>`)", link
        )
        self.page.get_by_role("link", name="open it").first.click()

    def open_link(self, link):
        """Follow a link without leaving the tab."""
        self.page.evaluate(
            """(href) => {
                const link = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
                link.click();
                link.remove();
            }""",
            link,
        )

    def open_file(self, name, data):
        self.page.set_input_files("#open-file", {"name": name, "mimeType": "text/plain", "buffer": data})

    def hold(self, function):
        return Held(self.page, f"**/viewer/{function}")
