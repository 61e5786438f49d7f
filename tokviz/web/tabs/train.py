"""The Train tab: its form, and the job that hands the form to `train_with`."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, cast

import gradio as gr

from tokviz.backends.split_patterns import BY_NAME
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.train.corpus import EXAMPLE_NAME, example_text
from tokviz.features.train.folder import AlreadyExists, Files
from tokviz.features.train.plan import TrainOptions, sizes_in, tokens_in
from tokviz.features.train.recipes import (
    DEFAULT_HOLDOUT,
    DEFAULT_RECIPE,
    OPTIONAL,
    RECIPES,
    SEGMENTED_IDS,
    TAKEN_BY,
)
from tokviz.features.train.report import training_report
from tokviz.features.train.train import train_with
from tokviz.loading.sources import published_source
from tokviz.report.html import page_html
from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.web.http import files
from tokviz.web.jobs.comparisons import labelled, labels_of, load_picked
from tokviz.web.jobs.job import Job, NeedsConfirming
from tokviz.web.messages import refuse_without_files
from tokviz.web.site import QUIET, Site
from tokviz.web.tabs import layout
from tokviz.web.tabs.layout import typed_number

_INTRODUCTION = (
    "Make a tokenizer, or extend a model's, from your own text, or with none, from Python's language "
    "reference. You get its figures on text that it has not seen, a curve for choosing its size, and a "
    "folder that transformers loads."
)
_DEFAULT_PATTERN = "default"
_WAYS = {"recipe": "From a recipe", "like": "Like a model", "extend": "Extend a model"}
_ABOUT = {
    "like": "A new vocabulary, with that tokenizer's normalizer, split, special tokens and chat template.",
    "extend": "Every id of that BPE stays. New tokens come after them, and the sweep counts those.",
}
_EXAMPLES = {
    "A byte-level BPE, as GPT has": {"way": "recipe", "recipe": "byte-bpe"},
    "A WordPiece, as BERT has": {"way": "recipe", "recipe": "wordpiece"},
    "Add 200 tokens to GPT-2": {
        "way": "extend",
        "base": "openai-community/gpt2",
        "add": "200",
        "sweep": "50, 100, 400",
    },
}

# How each box is read. An empty box leaves `train` its default.
_READERS: dict[str, Callable[[str], Any]] = {
    "vocab_size": partial(typed_number, "vocab_size", example=4000),
    "add": partial(typed_number, "add", example=2000),
    "min_frequency": partial(typed_number, "min_frequency", example=2),
    "holdout": partial(typed_number, "holdout", example=0.01),
    "sweep": sizes_in,
    "special_tokens": tokens_in,
    "field": str,
    "encoding": str,
}


def build(site: Site) -> None:
    form: dict[str, Any] = {}  # Named as the arguments of `train`, where they are such.
    with layout.toolbar():
        form["tokenizers"] = site.picker(
            [site.settings.tokenizer], label="Compare with", elem_id="train-beside"
        )
        start = layout.main_button("Train", elem_id="train-start")
    with layout.inputs():
        form["text"] = layout.text("Corpus", placeholder="Paste a corpus here", elem_id="train-text")
        form["uploads"] = layout.files("Or text, JSON(L), CSV or Parquet", elem_id="train-files")
    with layout.options():
        form["way"] = layout.switch("Way", [(words, way) for way, words in _WAYS.items()], "recipe")
        form["recipe"] = layout.switch("Recipe", list(RECIPES), DEFAULT_RECIPE)
    with layout.toolbar(visible=False) as base:  # An update of the picker itself would drop its script.
        form["base"] = site.picker(label="Start from", elem_id="train-base")
    with layout.options():
        form["vocab_size"] = layout.field("Vocabulary size", "4000", width="short")
        form["add"] = layout.field("Tokens to add", "2000", width="short", visible=False)
        form["sweep"] = layout.field(
            "Size sweep", "500, 1000, 2000, 4000, 8000", placeholder="none", width="long"
        )
        form["name"] = layout.field("Name", placeholder="from the corpus")
    about = layout.note(RECIPES[DEFAULT_RECIPE].about)
    with layout.more() as more:
        form |= _rare_controls()
    labels = {name: each.label for name, each in form.items() if each.visible or name == "add"}
    folds = dict.fromkeys(layout.READING, more)
    job = Job(site.settings, "train", labels | {way: _WAYS[way] for way in TAKEN_BY}, folds)
    result = layout.result(_INTRODUCTION, elem_id="train-result")
    examples = {
        words: {form[name]: value for name, value in (values | {"name": ""}).items()}
        for words, values in _EXAMPLES.items()
    }
    layout.examples(start, examples)

    def run(event: gr.EventData, *values: Any) -> tuple[str, str]:
        # A press of Train has the button as its target, and no data.
        confirmed = getattr(event.target, "elem_id", "") != start.elem_id
        filled = dict(zip(form, values, strict=True))
        text, uploads = filled["text"] or "", job.files(filled["uploads"])
        if text.strip() and uploads:
            raise InputError("There is both pasted text and a file. Clear one of them.")
        options = _options(filled, has_files=bool(uploads))
        return run_training(site, job, uploads or text, options, str(event.confirmed) if confirmed else None)

    job.on([start.click, job.confirmed], run, list(form.values()), [result, site.new_source], with_event=True)
    deciding = [form["way"], form["recipe"], form["segment"]]
    gr.on(
        [each.change for each in deciding],
        _fit_controls,
        deciding,
        [about, base, form["recipe"], *(form[name] for name in OPTIONAL)],
        trigger_mode="always_last",
        **QUIET,
    )


def _fit_controls(way: str, recipe: str, segment: bool) -> list[Any]:
    """Return the updates that show only this way's controls, and grey out those unused by the recipe."""
    taken = _options_taken(way, recipe)
    shown = set(OPTIONAL) - {"add"} if way == "recipe" else taken
    about = _ABOUT.get(way) or RECIPES[recipe].about
    # WordPiece sets Chinese characters apart anyway. Of another tokenizer's pipeline only the report knows.
    if segment and way == "recipe" and "segment" in taken and RECIPES[recipe].model != "wordpiece":
        about += f" {SEGMENTED_IDS}"
    return [
        escape(about),
        gr.update(visible=way != "recipe"),
        gr.update(visible=way == "recipe"),
        *(gr.update(visible=name in shown, interactive=name in taken) for name in OPTIONAL),
    ]


def _options_taken(way: str, recipe: str) -> set[str]:
    """Return which of the `OPTIONAL` arguments make a difference to this way or recipe."""
    return set(TAKEN_BY[way] if way in TAKEN_BY else filter(RECIPES[recipe].takes, OPTIONAL))


def _rare_controls() -> dict[str, Any]:
    return {
        "pattern": layout.choice("Split pattern", [_DEFAULT_PATTERN, *BY_NAME], allow_custom_value=True),
        "special_tokens": layout.field(
            "More special tokens", placeholder="<|user|>, <|assistant|>", width="long"
        ),
        "bos": layout.checkbox("Add BOS"),
        "eos": layout.checkbox("Add EOS"),
        "segment": layout.checkbox("Split Chinese into words first"),
        "min_frequency": layout.field("Minimum frequency", placeholder="default", width="short"),
        "holdout": layout.field("Holdout share", placeholder=str(DEFAULT_HOLDOUT), width="short"),
        **dict(zip(layout.READING, layout.reading("train"), strict=True)),
    }


def _options(form: dict[str, Any], has_files: bool) -> TrainOptions:
    """Return what the form asks for, without the controls that are hidden or greyed out."""
    typed = {name: value.strip() for name, value in form.items() if isinstance(value, str) and value.strip()}
    if not has_files:  # Pasted rows may have a field.
        refuse_without_files(encoding=typed.get("encoding"), field=not form["text"] and typed.get("field"))
    way = form["way"]
    unused = set(OPTIONAL) - _options_taken(way, form["recipe"])
    chosen: dict[str, Any] = {name: True for name in ("bos", "eos", "plain") if form[name]}
    chosen |= {name: read(typed[name]) for name, read in _READERS.items() if name in typed.keys() - unused}
    if form["segment"]:
        chosen["segment"] = "zh"
    if typed.get("pattern", _DEFAULT_PATTERN) != _DEFAULT_PATTERN:
        chosen["pattern"] = form["pattern"]  # Untrimmed: an expression may start with a space.
    chosen = {name: value for name, value in chosen.items() if name not in unused}
    chosen |= {way: str(form["base"] or "")} if way in TAKEN_BY else {"recipe": form["recipe"]}
    return TrainOptions(**chosen, name=typed.get("name"), tokenizers=form["tokenizers"] or [])


def run_training(
    site: Site, job: Job, corpus: list[Path] | str, options: TrainOptions, confirmed: str | None
) -> tuple[str, str]:
    """Train on uploads or pasted text, and return the report and the new tokenizer's source.

    `confirmed` is the name that the user has just agreed to replace.
    """
    if confirmed not in (None, options.name):
        raise InputError(f"The name is no longer {confirmed}, so nothing was replaced. Press “Train”.")
    # Tokenizers are loaded in the server, so that its cache and limits apply.
    bases = {way: str(getattr(options, way)) for way in TAKEN_BY if getattr(options, way) is not None}
    loaded_bases: dict[str, Any] = {way: site.load(source) for way, source in bases.items()}
    picked = load_picked(site, cast(list[str], options.tokenizers)) if options.tokenizers else []
    # Without a network the default tokenizer cannot be had, and that must not stop a training.
    others = [each for each in picked if isinstance(each, Tokenizer)]
    options = replace(
        options, **loaded_bases, tokenizers=others, force=confirmed is not None, rename_if_taken=True
    )
    downloads = {}

    def before_saving(name: str, contents: Files) -> None:
        downloads["Download as a zip"] = files.download(site.settings, f"{name}.zip", _zipped(name, contents))
        job.commit()

    with store.new_entry(site.settings, len(corpus) if isinstance(corpus, str) else 0) as scratch:
        paths = [_written(corpus, scratch)] if isinstance(corpus, str) else corpus
        try:
            training = train_with(
                paths, options, site.access, job.report, run=job.run, before_saving=before_saving
            )
        except AlreadyExists as error:
            if options.name and site.settings.trust.may_replace_models:
                raise NeedsConfirming(str(error), f"Replace {options.name}", options.name) from None
            if site.settings.trust.lacks_key:
                raise InputError(f"{error} Replacing it needs the server's key. {WHERE_THE_KEY_IS}") from None
            raise
    store.remove(scratch)

    compared = list(dict.fromkeys([*bases.values(), *(each.source for each in others)]))
    name = training.path.name if site.settings.trust.may_write_models else site.label(training.source)
    labels = labels_of(site, compared)
    if isinstance(corpus, str):
        corpus = "your text" if corpus else "Python's language reference"
    job.name_result([name, *labels.values()], corpus, downloads, saved=name)
    shown = replace(training, scores=labelled(training.scores, labels | {training.source: name}))
    beside = list(bases.values()) if training.extension else compared
    failed = [each for each in picked if isinstance(each, Failed)]
    report = training_report(shown, beside or [published_source("bytes", site.access)], failed)
    return page_html(report), training.source


def _written(text: str, folder: Path) -> Path:
    """Write the pasted text, or else the example, to a file in `folder`, and return its path."""
    file = folder / f"{'pasted' if text else EXAMPLE_NAME}.txt"
    # A lone surrogate is kept, so that it is refused with its line like any text that is not UTF-8.
    file.write_bytes((text or example_text()).encode(errors="surrogatepass"))
    return file


def _zipped(name: str, contents: Files) -> bytes:
    """Return a zip that unpacks to a folder called `name`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.mkdir(name, 0o755)
        for file, text in contents.items():
            archive.writestr(f"{name}/{file}", text)
            archive.getinfo(f"{name}/{file}").external_attr = 0o100644 << 16  # Or it unpacks as private.
    return buffer.getvalue()
