"""The Compare tab: round trip, same ids, and cost by language."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.check.check import all_models
from tokviz.features.compare.each_tokenizer import Failed, load_all, raise_failures
from tokviz.features.diff.chats import render_probes
from tokviz.features.languages.languages import NAMES
from tokviz.web.http import files
from tokviz.web.jobs.comparisons import Rendered, labels_of, load_picked, run_check, run_diff, run_languages
from tokviz.web.jobs.job import Job
from tokviz.web.messages import refuse_without_files
from tokviz.web.site import Site, script
from tokviz.web.tabs import layout

_GPT2, _ROBERTA, _XLMR = "openai-community/gpt2", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
_BERT, _T5 = "google-bert/bert-base-uncased", "google-t5/t5-small"
_MBERT = "google-bert/bert-base-multilingual-cased"
_REBUILT = "HuggingFaceTB/SmolLM2-135M-Instruct"  # transformers changes its pipeline.
_CODE = 'def greet(name):\n    if name:\n        return f"Hi, {name}!"\n'
_PROBES = "the built-in probes"


def build(site: Site) -> None:
    with gr.Tabs(elem_id="compare-questions"):
        with gr.Tab("Round trip"):
            _round_trip(site)
        with gr.Tab("Same ids?"):
            _same_ids(site)
        with gr.Tab("Cost by language"):
            _cost_by_language(site)


def _round_trip(site: Site) -> None:
    with layout.toolbar():
        picker = site.picker(_first_picked(site), elem_id="check-tokenizers")
        start = layout.main_button("Check", elem_id="check-run")
    text = layout.text("Text", placeholder="Your own text, instead of the probes", elem_id="check-text")
    with layout.options():
        start_all = layout.button("Check all in models/ instead", elem_id="check-all")
    panel = _Panel(
        site,
        "check",
        "Does text come back from encode and decode? With no text, Check tries the built-in probes: "
        "scripts, emoji, white space, code and numbers.",
    )
    layout.examples(
        start,
        {
            "What BERT and T5 lose of code": {picker: [_GPT2, _BERT, _T5], text: _CODE},
            "Accents and emoji": {picker: [_GPT2, _BERT, _XLMR], text: "Zoë's crème brûlée 🍮, ½ price"},
        },
    )

    def run(sources: list[str], text: str | None) -> str:
        loaded = _load_some(site, sources)
        rendered = panel.job.run(run_check, loaded, labels_of(site, sources), text or None)
        return panel.finish(rendered, sources, "your text" if text else _PROBES)

    panel.on([start.click], run, [picker, text])
    panel.on([start_all.click], lambda text: run(all_models(site.access), text), [text])


def _same_ids(site: Site) -> None:
    labels = layout.READING | {"whole": "Compare whole files"}
    with layout.toolbar():
        first = site.picker(_REBUILT, label="First", elem_id="diff-first")
        second = site.picker(f"transformers:{_REBUILT}", label="Second", elem_id="diff-second")
        start = layout.main_button("Compare ids", elem_id="diff-run")
    uploads = layout.files("Text, JSON(L), CSV or Parquet", elem_id="diff-files")
    with layout.options():
        field, encoding, plain = layout.reading("diff")
        whole = layout.checkbox(labels["whole"])
    panel = _Panel(
        site,
        "diff",
        "Do two tokenizers give exactly the same ids all through your files? "
        "With no files, the built-in probes are compared.",
        labels,
    )
    layout.examples(
        start,
        {
            "Same cuts, other ids: GPT-2 and RoBERTa": {first: _GPT2, second: _ROBERTA},
            "A tokenizer.json and what transformers makes of it": {first: first.value, second: second.value},
        },
    )

    def run(first: str, second: str, uploads: list[str] | None, whole: bool, *reading: Any) -> str:
        sources, paths = [first, second], panel.job.files(uploads)
        options = layout.read_options(paths, *reading)
        if not paths:
            refuse_without_files(whole=whole)
        sides = load_all(load_picked(site, sources), site.access)
        options |= {
            "whole": whole,
            "access": site.access,
            # Not in the job's worker, which a template that never ends would take down with it.
            "rendered_chats": render_probes(sides[0], sides[1], site.access.settings, panel.job.report),
        }
        rendered = panel.job.run(run_diff, sides, labels_of(site, sources), files.names_of(paths), **options)
        return panel.finish(rendered, sources, paths or _PROBES)

    panel.on(
        [start.click, field.submit, encoding.submit],
        run,
        [first, second, uploads, whole, field, encoding, plain],
    )


def _cost_by_language(site: Site) -> None:
    labels = layout.READING | {"reference": "Reference language"}
    with layout.toolbar():
        picker = site.picker(_first_picked(site), elem_id="languages-tokenizers")
        start = layout.main_button("Count tokens", elem_id="languages-run")
    uploads = layout.files("One file a language: test.en, test.hi", elem_id="languages-files")
    with layout.options():
        reference = layout.field(labels["reference"], placeholder="eng_Latn, eng or en", width="long")
        field, encoding, plain = layout.reading("languages")
    panel = _Panel(
        site,
        "languages",
        "How many more tokens does the same text take in other languages? "
        f"With no files, a model-translated sample in {len(NAMES)} languages is counted.",
        labels,
        **script("compare"),
    )
    layout.examples(
        start,
        {
            "Made for English, or for 100 languages": {picker: [_GPT2, _XLMR]},
            "BERT and multilingual BERT": {picker: [_BERT, _MBERT]},
        },
    )

    def run(sources: list[str], uploads: list[str] | None, reference: str, *reading: Any) -> str:
        paths = panel.job.files(uploads)
        options = layout.read_options(paths, *reading) | {"reference": (reference or "").strip() or None}
        loaded = _load_some(site, sources)
        rendered = panel.job.run(run_languages, loaded, labels_of(site, sources), paths, **options)
        return panel.finish(rendered, sources, paths or "the built-in sample")

    triggers = [start.click, reference.submit, field.submit, encoding.submit]
    panel.on(triggers, run, [picker, uploads, reference, field, encoding, plain])


class _Panel:
    """A job, and its result with two downloads."""

    def __init__(
        self, site: Site, name: str, about: str, labels: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        self._site, self._name = site, name
        self.job = Job(site.settings, name, labels)
        self._result = layout.result(about, elem_id=f"{name}-result", **options)

    def on(self, triggers: Sequence[Any], run: Callable[..., str], inputs: Sequence[Any]) -> None:
        self.job.on(triggers, run, inputs, [self._result])

    def finish(self, rendered: Rendered, sources: Sequence[str], texts: str | Sequence[Path]) -> str:
        """Name the result, offer its downloads, and return its HTML."""
        downloads = {
            f"Save {kind.upper()}": files.download(self._site.settings, f"{self._name}.{kind}", content)
            for kind, content in (("csv", rendered.csv), ("json", rendered.json))
        }
        self.job.name_result([self._site.label(str(source)) for source in sources], texts, downloads)
        return rendered.html


def _load_some(site: Site, sources: Sequence[str]) -> list[Tokenizer | Failed]:
    """Load the picked tokenizers. If none loads, refuse the run, which keeps the last report on the page."""
    rows = load_picked(site, sources)
    if all(isinstance(row, Failed) for row in rows):
        raise_failures(rows)
    return rows


def _first_picked(site: Site) -> list[str]:
    return list(dict.fromkeys([site.settings.tokenizer, _BERT, _T5, _XLMR]))
