"""The Vocabulary tab: search a tokenizer's tokens, a page at a time. Only counting a corpus has a button."""

import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.records import ReadOptions
from tokviz.features.vocab.index import FOUND_KINDS, KINDS
from tokviz.features.vocab.report import usage_report, vocab_csv, vocab_report
from tokviz.features.vocab.usage import Counted, count_corpus
from tokviz.features.vocab.vocab import VocabPage, vocab
from tokviz.report.export import json_text
from tokviz.report.html import page_html
from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option
from tokviz.web.http import files
from tokviz.web.jobs.browsing import Browsing
from tokviz.web.jobs.job import Job
from tokviz.web.site import QUIET, Site, script
from tokviz.web.tabs import layout

_SEARCHES = [("Text", "text"), ("Regex", "regex"), ("Ids", "id"), ("Variants", "variants")]
_EXAMPLES = {
    "text": "Part of a token, in any script",
    "regex": r"A regular expression, as in ^ \p{Lu}+$",
    "id": "Ids and ranges, as in 995, 100-200",
    "variants": "A word, as in yes: its tokens in any case, for logit_bias",
}
_ORDERS = [("Id", "id"), ("Longest first", "length"), ("Shortest first", "shortest"), ("Count", "count")]
_ANY = "Any"
_LABELS = layout.READING | {"bias": "Bias", "corpus": "Count in a corpus"}
_COUNTS_FILE = "counts.pickle"


class TokenCounts:
    """The counted corpora of open tabs. They are in the store, so they expire and have a disk account."""

    def __init__(self, site: Site) -> None:
        self._site, self._folders = site, Browsing(lambda: site.access)

    def add(self, counted: Counted, tokenizer: Tokenizer, paths: list[Path]) -> str:
        """Save counts, and return the key that the page holds."""
        saved = pickle.dumps((tokenizer.key, counted, [Path(path.name) for path in paths]))
        with store.new_entry(self._site.settings, len(saved)) as folder:
            (folder / _COUNTS_FILE).write_bytes(saved)
        return self._folders.add(folder)

    def find(self, key: str | None, tokenizer: Tokenizer) -> tuple[Counted | None, list[Path]]:
        """Return the counts and their files' names, unless they have expired or are another tokenizer's."""
        if folder := self._folders.folder(key or ""):
            with suppress(FileNotFoundError):
                counted_with, counted, names = pickle.loads((folder / _COUNTS_FILE).read_bytes())
                if counted_with == tokenizer.key:  # An edited file may keep its name and its tokens.
                    return counted, names
        return None, []

    def remove(self, key: str | None) -> None:
        self._folders.remove(key or "")


def build(site: Site) -> None:
    form, counts = _form(site), TokenCounts(site)
    form["corpus"] = _counting(site, form["source"], counts)
    job = Job(site.settings, "vocabulary", _LABELS)
    # Its script fires `select` with a page's offset and `submit` for a file, and downloads what is `saved`.
    result = layout.result(elem_id="vocabulary-result", saved="", **script("vocabulary"))

    def search(values: tuple[Any, ...], **extent: Any) -> tuple[VocabPage, list[Path]]:
        """Return the matches for the form's values, and the names of the counted files."""
        asked = dict(zip(form, values, strict=True))
        tokenizer = site.load(asked["source"])
        counted, names = counts.find(asked["corpus"], tokenizer)
        if asked["corpus"] and not counted and (asked["kind"] == "unused" or asked["sort"] == "count"):
            raise InputError("The counts are of another tokenizer, or have expired. Press “Count” again.")
        choices = _choices(asked) | extent
        return vocab(tokenizer, corpus=counted, access=site.access, report=job.report, **choices), names

    def show(event: gr.EventData, *values: Any) -> tuple[str, Any]:
        turned = getattr(event.target, "elem_id", "") == result.elem_id  # The target is a copy.
        page, files_counted = search(values, offset=int(event.offset) if turned else 0)
        if page.total and not page.tokens:  # The button belonged to a search with more pages.
            page, _ = search(values)
        job.name_result([site.label(page.tokenizer)], files_counted)
        return page_html(vocab_report(page)), gr.update(choices=[_ANY, *page.make_up.scripts])

    def save(event: gr.EventData, *values: Any) -> Any:
        page, _ = search(values, limit=None)
        if event.kind == "json":
            path = files.download(site.settings, "vocabulary.json", json_text(page))
        else:
            path = files.download(site.settings, "vocabulary.csv", vocab_csv(page))
        return gr.update(saved=files.link_to(path))

    controls = list(form.values())
    # One listener for all of them, so that a slow answer cannot land on top of a newer one.
    job.on(
        [form["source"].select, result.select, *(each.change for each in controls)],
        show,
        controls,
        [result, form["script"]],
        with_event=True,
        watched=controls,
        trigger_mode="always_last",
    )
    job.on(result.submit, save, controls, [result], with_event=True, watched=[])


def _form(site: Site) -> dict[str, Any]:
    """Draw the controls and return them, named as the arguments of `vocab`."""
    form: dict[str, Any] = {}
    with layout.toolbar():
        form["source"] = site.picker(elem_id="vocabulary-tokenizer", follows_viewer=True)
        form["query"] = layout.search("Search", placeholder=_EXAMPLES["text"], elem_id="vocabulary-query")
        form["by"] = layout.switch("Search by", _SEARCHES, "text")
    with layout.options(elem_id="vocabulary-filters"):
        kinds = [(label.capitalize(), kind) for kind, label in (KINDS | FOUND_KINDS).items()]
        form["kind"] = layout.choice("Kind", [(_ANY, ""), *kinds], elem_id="vocabulary-kind")
        form["script"] = layout.choice("Script", [_ANY], allow_custom_value=True)
        form["sort"] = layout.choice("Sort by", _ORDERS)
        form["ignore_case"] = layout.checkbox("Any case")
        form["bias"] = layout.number(_LABELS["bias"], 100, visible=False)

    def fit_to(by: str) -> list[Any]:
        """Hide the controls that this search would ignore."""
        return [
            gr.update(placeholder=_EXAMPLES[by]),
            gr.update(visible=by in ("text", "regex")),
            gr.update(visible=by == "variants"),
        ]

    fitted = [form["query"], form["ignore_case"], form["bias"]]
    form["by"].change(fit_to, form["by"], fitted, **QUIET)
    return form


def _counting(site: Site, picker: Any, counts: TokenCounts) -> gr.Textbox:
    """Draw the folded part that counts a corpus, and return the hidden box with the key to its counts."""
    with layout.fold(_LABELS["corpus"], elem_id="vocabulary-corpus"):
        uploads = layout.files("Text, JSON(L), CSV or Parquet", elem_id="vocabulary-files")
        with layout.options():
            field, encoding, plain = layout.reading("usage")
            start = layout.main_button("Count", elem_id="vocabulary-count")
        job = Job(site.settings, "usage", _LABELS)
        summary = layout.result(elem_id="usage-result")
    key = gr.Textbox(visible=False)

    def count(last_key: str, source: str, uploaded: list[str] | None, *reading: Any) -> list[str]:
        if not (paths := job.files(uploaded)):
            raise InputError("There is no corpus to count. Add one or more files.")
        options = ReadOptions(**layout.read_options(paths, *reading))
        tokenizer = site.load(source)
        counted = job.run(count_corpus, tokenizer, paths, options)
        new_key = counts.add(counted, tokenizer, paths)
        job.commit()
        counts.remove(last_key)
        job.name_result([site.label(source)], paths)
        return [page_html(usage_report(counted.usage, source)), new_key]

    job.on(
        [start.click, field.submit, encoding.submit],
        count,
        [key, picker, uploads, field, encoding, plain],
        [summary, key],
    )
    return key


def _choices(asked: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of `vocab` for the values of the form."""
    choices = {name: asked[name] for name in ("by", "ignore_case", "kind", "sort")}
    choices["query"] = asked["query"] or ""
    if asked["script"] != _ANY:
        choices["script"] = asked["script"]
    if asked["by"] == "variants":
        if asked["bias"] is None:
            raise InputError(f"{option('bias')} is empty. Give a number from -100 (never) to 100 (always).")
        choices["bias"] = asked["bias"]
    return choices
