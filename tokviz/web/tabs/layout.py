"""The one arrangement of Compare, Dataset, Vocabulary and Train. `static/layout.css` styles it.

    with layout.toolbar():
        picker = site.picker()
        start = layout.main_button("Measure")
    uploads = layout.files("Text or CSV")
    with layout.options():
        limit = layout.field("Limit", placeholder="none")
        special = layout.checkbox("Add special tokens", True)
    with layout.more():
        encoding = layout.field("Encoding", placeholder="utf-8")
    job = Job(...)  # The status and the result's heading.
    result = layout.result("Press Measure to …")

A function's further keywords go to its Gradio component.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, Literal

import gradio as gr

from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.wording import option
from tokviz.web.messages import refuse_without_files
from tokviz.web.site import QUIET, listener_script

Width = Literal["short", "medium", "long", "fill"]
READING = {"field": "Field", "encoding": "Encoding", "plain": "Read as plain text"}  # Labels, by keyword.
Choices = Sequence[str | tuple[str, str]]


def toolbar(**options: Any) -> gr.Row:
    """Return a row whose width pickers and a `search` box share. The main button comes last."""
    return gr.Row(elem_classes=["lay-line", "lay-toolbar"], **options)


def inputs(**options: Any) -> gr.Row:
    """Return a row for a `text` and `files` side by side. Either one alone needs no row."""
    return gr.Row(elem_classes=["lay-line", "lay-inputs"], **options)


def options(**options: Any) -> gr.Row:
    """Return a wrapping row of small controls."""
    return gr.Row(elem_classes=["lay-line", "lay-options"], **options)


@contextmanager
def more(label: str = "More options") -> Iterator[gr.Accordion]:
    """Open a folded row of rare options. A `text` in it takes a line of its own."""
    with fold(label) as folded, options():
        yield folded


def fold(label: str, **options: Any) -> gr.Accordion:
    return gr.Accordion(label, open=False, elem_classes="lay-more", **options)


def main_button(label: str, **options: Any) -> gr.Button:
    return gr.Button(label, variant="primary", elem_classes=["lay-button", "lay-main"], **options)


def button(label: str, **options: Any) -> gr.Button:
    """Return a button, as high as a picker in the toolbar and small among the options."""
    return gr.Button(label, elem_classes="lay-button", **options)


def search(label: str, value: str = "", **options: Any) -> gr.Textbox:
    """Return a one-line box for the toolbar. Only a screen reader gets its label, so add a placeholder."""
    return gr.Textbox(
        value, label=label, show_label=False, max_lines=1, elem_classes=["lay-control", "lay-fill"], **options
    )


def text(label: str, value: str = "", **options: Any) -> gr.Textbox:
    """Return a box of several lines. Only a screen reader gets its label, unless `show_label` is set."""
    options = {"lines": 2, "max_lines": 10, "show_label": False} | options
    return gr.Textbox(value, label=label, elem_classes=["lay-control", "lay-text"], **options)


def keep_texts(blocks: gr.Blocks) -> None:
    """Make each `text` get its content back after a reload. Call it once the page is built."""
    boxes = [each for each in blocks.blocks.values() if isinstance(each, gr.Textbox)]
    texts = [each for each in boxes if "lay-text" in (each.elem_classes or ())]
    script = listener_script("typed", "keptTexts", [each.elem_id for each in texts])
    blocks.load(None, None, texts, js=script, **QUIET)


def files(label: str, **options: Any) -> gr.File:
    """Return an upload area, one line high until it holds files. The label says which files it takes."""
    options = {"file_count": "multiple"} | options
    return gr.File(label=label, elem_classes=["lay-control", "lay-files"], **options)


def field(label: str, value: str = "", *, width: Width = "medium", **options: Any) -> gr.Textbox:
    return gr.Textbox(value, label=label, max_lines=1, elem_classes=_labelled(width), **options)


def number(label: str, value: float | None = None, *, width: Width = "short", **options: Any) -> gr.Number:
    return gr.Number(value, label=label, elem_classes=_labelled(width), **options)


def choice(label: str, choices: Choices, *, width: Width = "medium", **options: Any) -> gr.Dropdown:
    """Return a drop-down list. Its first choice is chosen, unless there is a `value`."""
    options = {"filterable": options.get("allow_custom_value", False)} | options
    return gr.Dropdown(list(choices), label=label, elem_classes=_labelled(width), **options)


def switch(label: str, choices: Choices, value: str, **options: Any) -> gr.Radio:
    """Return a few choices, all in view. The label is for screen readers, unless `show_label` is set."""
    options = {"show_label": False} | options
    classes = ["lay-control", "lay-switch"]
    return gr.Radio(list(choices), value=value, label=label, elem_classes=classes, **options)


def checkbox(label: str, value: bool = False, **options: Any) -> gr.Checkbox:
    return gr.Checkbox(value, label=label, elem_classes=["lay-control", "lay-checkbox"], **options)


def reading(name: str) -> tuple[gr.Textbox, gr.Textbox, gr.Checkbox]:
    """Return the controls that say how a job's files are read, in the order of READING."""
    return (
        field(READING["field"], placeholder="from the columns", elem_id=f"{name}-field"),
        field(READING["encoding"], placeholder="utf-8", elem_id=f"{name}-encoding"),
        checkbox(READING["plain"]),
    )


def read_options(paths: Sequence[Path], field: str, encoding: str, plain: bool) -> dict[str, Any]:
    """Return the keywords for the values of `reading`. Without files they are refused."""
    field, encoding = (field or "").strip(), (encoding or "").strip()
    if not paths:
        refuse_without_files(field=field, encoding=encoding, plain=plain)
    return {"field": field or None, "encoding": encoding or DEFAULT_ENCODING, "plain": plain}


def note(words: str, **options: Any) -> gr.HTML:
    """Return a line of small print. Its value is HTML."""
    return gr.HTML(
        words,
        html_template='<p class="tv-muted">${value}</p>',
        apply_default_css=False,
        elem_classes="lay-note",
        **options,
    )


def result(introduction: str = "", **options: Any) -> gr.HTML:
    """Return the full-width area for a result, which until then shows the plain text `introduction`."""
    waiting = f'<p class="lay-introduction">{escape(introduction)}</p>' if introduction else ""
    return gr.HTML(waiting, apply_default_css=False, **options)


def examples(start: gr.Button, offered: Mapping[str, Mapping[Any, Any]]) -> None:
    """Draw a button for each example, which gives its controls their values and presses `start`.

    They come after the result, and show only until there is one, or a text or file that they would replace.
    """
    with gr.Row(elem_classes=["lay-line", "lay-options", "lay-examples"]):
        for label, values in offered.items():
            filled = button(label).click(dict(values).copy, None, list(values), queue=False, **QUIET)
            filled.success(None, js=listener_script("job", "press", start.elem_id), **QUIET)


def _labelled(width: Width) -> list[str]:
    return ["lay-control", "lay-labelled", f"lay-{width}"]


def typed_number(keyword: str, written: str, example: int | float) -> int | float:
    """Return the number typed into the box for `keyword`, of the same type as `example`.

    A comma parts thousands in a whole number, and is refused anywhere else.
    """
    try:
        return int(re.sub(r",(?=\d{3}\b)", "", written)) if isinstance(example, int) else float(written)
    except ValueError:
        raise InputError(f"{option(keyword)} cannot be {written!r}. Write it as in {example}.") from None
