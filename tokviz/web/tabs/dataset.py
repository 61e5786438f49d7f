"""The Dataset tab: a dataset's lengths, trained tokens and findings, and a table of all its rows."""

import itertools
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from tokviz.corpus.inputs import corpus_files
from tokviz.corpus.reading import columns_in
from tokviz.features.chat.openai.models import is_chat_model
from tokviz.features.chat.template import NO_TEMPLATE
from tokviz.features.count.count import count
from tokviz.features.count.report import count_notices
from tokviz.features.dataset.batches import EACH_FILE_A_ROW
from tokviz.features.dataset.report import dataset_report
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.rules import limit_of
from tokviz.report.blocks import Block, Figures, Notice, Paragraph, Section, suggestion_button
from tokviz.report.html import page_html
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import DEFAULT_ENCODING, parse_json
from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.runtime.wording import option
from tokviz.runtime.workers import budgets, pool
from tokviz.web.http import files
from tokviz.web.jobs.browsing import Browsing
from tokviz.web.jobs.job import Job
from tokviz.web.site import QUIET, Site, script
from tokviz.web.tabs import layout
from tokviz.web.tabs.layout import typed_number

_CHATS = Path(__file__).with_name("example_chats.jsonl")
_COMPLETIONS = Path(__file__).with_name("example_completions.jsonl")
_EXAMPLES = {_CHATS: "the example chats", _COMPLETIONS: "the example prompts and completions"}
_CHAT_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES_TO_TELL_COLUMNS = 20
_AUTOMATIC, _NONE = ("By their names", ""), ("None", "")
_WHOLE_FILES = (EACH_FILE_A_ROW, "\0files")  # Its value can be no column's name.
_LABELS = layout.READING | {
    "field": "Columns",
    "limit": "Limit in tokens",
    "template": "Template",
    "variables": "Template variables",
}
_AT_ONCE: dict[str, Any] = QUIET | {"queue": False, "trigger_mode": "always_last"}
_NO_CHATS = "has no chat template, so this example has no chats. For one that has, pick an instruct model."
_TEMPLATE_UNUSED = "No row is a conversation, so the template and its variables were not used."
_INTRODUCTION = (
    "See how long the rows of a dataset are, how much of them is trained on, and what goes wrong on the way. "
    "With no file, Measure reads an example that has some common mistakes."
)


class _Form(NamedTuple):
    """The values of the tab's controls."""

    source: str
    uploads: list[str] | None
    path: str
    limit: str
    column: str
    reply: str
    rejected: str
    template: str
    variables: str
    encoding: str
    plain: bool
    add_special: bool


def build(site: Site) -> None:
    browsing, answers = Browsing(lambda: site.access), itertools.count()
    with layout.toolbar():
        picker = site.picker(elem_id="dataset-tokenizer", follows_viewer=True)
        start = layout.main_button("Measure", elem_id="dataset-run")
    with layout.inputs():
        uploads = layout.files("JSONL, JSON, CSV, Parquet or text", elem_id="dataset-files")
        path = layout.search(
            "Path",
            placeholder="Or the path of a file or folder on this machine",
            visible=site.settings.trust.takes_key,
            elem_id="dataset-path",
        )
    with layout.options():
        limit = layout.field(_LABELS["limit"], width="short", placeholder="none", elem_id="dataset-limit")
        column = layout.choice(_LABELS["field"], [_AUTOMATIC, _WHOLE_FILES], elem_id="dataset-column")
        reply = layout.choice("+ reply", [_NONE], elem_id="dataset-reply")
        rejected = layout.choice("+ rejected reply", [_NONE], visible=False, elem_id="dataset-rejected")
    with layout.more("Template and more") as more:
        template = layout.text(
            _LABELS["template"],
            placeholder="As the rows' trainer does. Or give none, default, another name, or Jinja.",
            show_label=True,
            elem_id="dataset-template",
        )
        variables = layout.field(_LABELS["variables"], width="long", placeholder='{"enable_thinking": false}')
        encoding = layout.field(
            _LABELS["encoding"], width="short", placeholder="utf-8", elem_id="dataset-encoding"
        )
        plain = layout.checkbox(_LABELS["plain"])
        special = layout.checkbox("Add special tokens to text rows", True)
    job = Job(site.settings, "dataset", _LABELS, folds=dict.fromkeys(("encoding", "plain"), more))
    result = layout.result(_INTRODUCTION, elem_id="dataset-result")
    layout.examples(
        start,
        {
            "Chats with common mistakes": {picker: _CHAT_TOKENIZER, limit: ""},
            "The same, cut at 64 tokens": {picker: _CHAT_TOKENIZER, limit: "64"},
            "Prompts and completions with GPT-2": {picker: "openai-community/gpt2", limit: ""},
        },
    )
    table = layout.result(elem_id="dataset-rows", **script("dataset"))
    key = gr.Textbox(visible=False)  # To the rows that the table shows.
    offered_for = gr.Textbox(visible=False)  # Which files the lists of columns are of.

    def tick() -> None:
        job.report("Reading rows", 0, None)

    def measure(last_key: str, listed_files: str, *values: Any) -> tuple[str, str, str]:
        form = _Form(*values)
        if listed_files != _digest(form.uploads, form.path):  # The lists have not caught up with the files.
            column, reply, rejected = _without_columns(form.column)
            form = form._replace(column=column, reply=reply, rejected=rejected)
        run = _count_files if form.column == _WHOLE_FILES[1] else _measure_rows
        with browsing.replacing(last_key):
            report, key = run(site, job, browsing, form)
            drawn = page_html(report), browsing.html(key, {}, tick), key
            job.commit()
        return drawn

    def browse(event: gr.EventData, key: str) -> str:
        html = browsing.html(key, getattr(event, "asked", None), tick)
        return f"{html}<!-- {next(answers)} -->"  # The page hears only of an answer that differs.

    def offer_columns(
        uploaded: list[str] | None, path: str, encoding: str, listed_files: str, *chosen: str
    ) -> list[Any]:
        names: list[str] = []
        with suppress(TokvizError):  # Measure meets the same error, and shows it.
            if paths := [*files.uploaded(uploaded), *_files_at(path, site.settings)][:_FILES_TO_TELL_COLUMNS]:
                budget = budgets.untrusted(site.settings, site.settings.max_untrusted_seconds)
                names = pool.run(budget, columns_in, paths, encoding.strip() or DEFAULT_ENCODING)
        # For the same files a choice is left alone, since the user may have made another meanwhile.
        digest = _digest(uploaded, path)
        still_good = ("", _WHOLE_FILES[1], *(names if digest == listed_files else ()))
        updates = [
            gr.update(choices=[*fixed, *names]) | ({} if each in still_good else {"value": ""})
            for fixed, each in zip(([_AUTOMATIC, _WHOLE_FILES], [_NONE], [_NONE]), chosen, strict=True)
        ]
        updates[-1]["visible"] = len(names) >= 3
        return [*updates, digest]

    form = [
        picker,
        uploads,
        path,
        limit,
        column,
        reply,
        rejected,
        template,
        variables,
        encoding,
        plain,
        special,
    ]
    job.on(
        [start.click, limit.submit, path.submit, encoding.submit],
        measure,
        [key, offered_for, *form],
        [result, table, key],
        watched=form,
    )
    job.on(table.input, browse, [key], [table], with_event=True, watched=[])
    columns = [column, reply, rejected]
    gr.on(
        [uploads.change, path.blur, path.submit, encoding.blur, encoding.submit],
        offer_columns,
        [uploads, path, encoding, offered_for, *columns],
        [*columns, offered_for],
        **_AT_ONCE,
    )
    path.input(_without_columns, column, columns, **_AT_ONCE)


def _without_columns(column: str) -> tuple[str, str, str]:
    """Return the three choices of columns for other files. Counting whole files suits any."""
    return column if column == _WHOLE_FILES[1] else "", "", ""


def _digest(uploads: list[str] | None, path: str | None) -> str:
    """Return a short text that changes when the chosen files do."""
    return str(hash((*(uploads or ()), (path or "").strip())))


def _measure_rows(site: Site, job: Job, browsing: Browsing, form: _Form) -> tuple[Block, str]:
    """Return the report on the files' rows, or on an example that suits the tokenizer, and their key."""
    chosen = files.names_of(job.files(form.uploads)) | _files_at(form.path, site.settings)
    tokenizer, label, options = site.load(form.source), site.label(form.source), _options(form)
    options = replace(options, limit=limit_of(tokenizer, options.limit))
    takes_chats = options.template or tokenizer.profile.chat_templates or is_chat_model(tokenizer)
    example = _CHATS if takes_chats else _COMPLETIONS
    stored = browsing.measure(chosen or {example: example.name}, form.source, options, job.report)
    job.name_result(
        [label], list(chosen) or _EXAMPLES[example], {"Save every row's figures (CSV)": stored.csv}
    )
    remarks: list[Block] = []
    if not chosen and not takes_chats:
        offer = suggestion_button(_CHAT_TOKENIZER, label)
        remarks.append(Paragraph([f"{label} {_NO_CHATS}", offer], "muted"))
    has_template = options.template not in (None, NO_TEMPLATE) or options.variables
    has_chats = any(rule.way == "template" for rule in stored.summary.rules)
    if has_template and stored.summary.rows and not has_chats:
        remarks.append(Notice(_TEMPLATE_UNUSED, "warn"))
    return [remarks, dataset_report(stored.summary)], stored.key


def _count_files(site: Site, job: Job, browsing: Browsing, form: _Form) -> tuple[Block, str]:
    """Return the report on whole files, and their key."""
    chosen = [*job.files(form.uploads), *filter(None, [_path_at(form.path, site.settings)])]
    paths, options = (
        chosen or list(_EXAMPLES),
        _options(form._replace(column="", reply="", rejected="", variables="")),
    )
    counting = {"limit": options.limit, "add_special": options.add_special, "encoding": options.encoding}
    counts = job.run(count, paths, [site.load(form.source)], access=site.access, **counting)
    key, named = browsing.add_count(counts[0], paths, form.source, options)
    job.name_result([site.label(form.source)], chosen or "the two example files")
    totals = {"token": named.total, "file": len(named.files)}
    figures = [(f"{number:,}", noun if number == 1 else f"{noun}s") for noun, number in totals.items()]
    return [Section("", Figures(figures)), count_notices(replace(counts, rows=[named]))], key


def _options(form: _Form) -> Options:
    if (form.reply and not form.column) or (form.rejected and not form.reply):
        raise InputError(
            f"Choose the columns under {option('field')} from the left: a prompt, then its replies."
        )
    variables = parse_json(form.variables, "The box of variables") if form.variables.strip() else {}
    if not isinstance(variables, dict):
        raise InputError('The variables are not an object. Write them as in {"enable_thinking": false}.')
    return Options(
        field="+".join(filter(None, [form.column, form.reply, form.rejected])) or None,
        plain=form.plain,
        encoding=form.encoding.strip() or DEFAULT_ENCODING,
        limit=int(typed_number("limit", form.limit, 2048)) if form.limit.strip() else None,
        template=(form.template if "{" in form.template else form.template.strip()) or None,
        variables=variables,
        add_special=form.add_special,
    )


def _files_at(written: str | None, settings: Settings) -> dict[Path, str]:
    """Return the dataset's files at a typed path, each with its name under the folder."""
    path = _path_at(written, settings)
    if path is None:
        return {}
    folder = path if path.is_dir() else path.parent
    return {each: each.relative_to(folder).as_posix() for each in corpus_files(path)}


def _path_at(written: str | None, settings: Settings) -> Path | None:
    """Return a typed path, if there is one and the caller may read it."""
    written = (written or "").strip().strip('"')  # A file manager's “Copy as path” adds quotes.
    if not written:
        return None
    if settings.trust.lacks_key:
        raise InputError(f"A path needs this server's key. {WHERE_THE_KEY_IS} Or upload the files.")
    if not settings.trust.may_see_paths:
        raise InputError("This server reads no paths. Upload the files.")
    path = Path(os.path.expanduser(written)).absolute()  # noqa: PTH111  Path's raises on an unknown user.
    if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113  As do these, on a long name.
        raise InputError(f"There is no file or folder at {path}. Check the path, or clear it.")
    return path
