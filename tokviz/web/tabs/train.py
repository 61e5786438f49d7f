"""The Train tab."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import gradio as gr

from tokviz.backends.split_patterns import BY_NAME
from tokviz.features.train.plan import sizes_in, tokens_in
from tokviz.features.train.recipes import (
    DEFAULT_HOLDOUT,
    DEFAULT_RECIPE,
    OPTIONAL,
    RECIPES,
    SEGMENTED_IDS,
    TAKEN_BY,
)
from tokviz.runtime.errors import InputError
from tokviz.web.jobs.job import Job
from tokviz.web.jobs.training import Order, run_training
from tokviz.web.messages import refuse_without_files
from tokviz.web.site import Site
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
    with layout.more():
        form |= _rare_controls()
    labels = {name: each.label for name, each in form.items() if each.visible or name == "add"}
    job = Job(site.settings, "train", labels | {way: _WAYS[way] for way in TAKEN_BY})
    result = layout.result(_INTRODUCTION, elem_id="train-result")

    def run(event: gr.EventData, *values: Any) -> tuple[str, str]:
        # A press of Train has the button as its target, and no data.
        confirmed = getattr(event.target, "elem_id", "") != start.elem_id
        order = _order(job, dict(zip(form, values, strict=True)), str(event.confirmed) if confirmed else None)
        return run_training(site, job, order)

    job.on([start.click, job.confirmed], run, list(form.values()), [result, site.new_source], with_event=True)
    deciding = [form["way"], form["recipe"], form["segment"]]
    gr.on(
        [each.change for each in deciding],
        _fitted,
        deciding,
        [about, base, form["recipe"], *(form[name] for name in OPTIONAL)],
        trigger_mode="always_last",
        show_progress="hidden",
        api_visibility="private",
    )


def _fitted(way: str, recipe: str, segment: bool) -> list[Any]:
    """A way shows only its own controls. Those that one recipe has no use for are greyed out."""
    taken = _taken(way, recipe)
    shown = set(OPTIONAL) - {"add"} if way == "recipe" else taken
    about = _ABOUT.get(way) or RECIPES[recipe].about
    return [
        escape(f"{about} {SEGMENTED_IDS}" if segment and "segment" in taken else about),
        gr.update(visible=way != "recipe"),
        gr.update(visible=way == "recipe"),
        *(gr.update(visible=name in shown, interactive=name in taken) for name in OPTIONAL),
    ]


def _taken(way: str, recipe: str) -> set[str]:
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
        "field": layout.field("Field", placeholder="from the columns"),
        "encoding": layout.field("Encoding", placeholder="utf-8"),
    }


def _order(job: Job, form: dict[str, Any], replaces: str | None) -> Order:
    text, uploads, way = form["text"] or "", job.files(form["uploads"]), form["way"]
    if text.strip() and uploads:
        raise InputError("There is both pasted text and a file. Clear one of them.")
    typed = {name: value.strip() for name, value in form.items() if isinstance(value, str) and value.strip()}
    if not uploads:  # Pasted rows may have a field.
        refuse_without_files(encoding=typed.get("encoding"), field=not text and typed.get("field"))

    unused = set(OPTIONAL) - _taken(way, form["recipe"])
    options: dict[str, Any] = {name: True for name in ("bos", "eos") if form[name]}
    options |= {name: read(typed[name]) for name, read in _READERS.items() if name in typed.keys() - unused}
    if form["segment"]:
        options["segment"] = "zh"
    if typed.get("pattern", _DEFAULT_PATTERN) != _DEFAULT_PATTERN:
        options["pattern"] = form["pattern"]  # Untrimmed: an expression may start with a space.
    options = {name: value for name, value in options.items() if name not in unused}
    recipe, base = (way, str(form["base"] or "")) if way in TAKEN_BY else (form["recipe"], None)
    return Order(text, uploads, recipe, base, typed.get("name"), replaces, form["tokenizers"] or [], options)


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
