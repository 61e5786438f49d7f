"""The Dataset tab: a dataset's lengths, trained tokens and findings, and a table of all its rows."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import gradio as gr

from tokviz.corpus.inputs import columns_in, corpus_files
from tokviz.features.chat.openai.models import is_chat_model
from tokviz.features.count.kept import count_into
from tokviz.features.count.page_html import summary_html
from tokviz.features.dataset.batches import EACH_FILE_A_ROW
from tokviz.features.dataset.browsing.kept import measure_into
from tokviz.features.dataset.html import dataset_html, text_html
from tokviz.features.dataset.measure import Measured
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.rows_file import rows_writer
from tokviz.report.suggestion import suggestion_html
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import DEFAULT_ENCODING, parse_json
from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.runtime.wording import option
from tokviz.runtime.workers import budgets, pool
from tokviz.web.assets import script
from tokviz.web.http import files
from tokviz.web.jobs.browsing import Browsing
from tokviz.web.jobs.job import Job
from tokviz.web.site import Site
from tokviz.web.tabs import layout
from tokviz.web.tabs.typed_numbers import typed_number

_CHATS = Path(__file__).with_name("example_chats.jsonl")
_COMPLETIONS = Path(__file__).with_name("example_completions.jsonl")
_EXAMPLES = {_CHATS: "the example chats", _COMPLETIONS: "the example prompts and completions"}
_CHAT_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES_TO_TELL_COLUMNS = 20
_AUTOMATIC, _NO_REPLY = ("By their names", ""), ("None", "")
_WHOLE_FILES = (EACH_FILE_A_ROW, "\0files")  # Its value can be no column's name.
_LABELS = {
    "field": "Columns",
    "limit": "Limit in tokens",
    "template": "Template",
    "variables": "Template variables",
    "encoding": "Encoding",
}
_TEMPLATE_UNUSED = (
    '<p class="tv-notice tv-warn dataset-why">No row is a conversation, so the template and its variables '
    "were not used.</p>"
)
_INTRODUCTION = (
    "See how long the rows of a dataset are, how much of them is trained on, and what goes wrong on the way. "
    "With no file, Measure reads an example that has some common mistakes."
)


def build(site: Site) -> None:
    settings, browsing, answers = site.settings, Browsing(lambda: site.access), count()
    with layout.toolbar():
        picker = site.picker(elem_id="dataset-tokenizer", follows_viewer=True)
        start = layout.main_button("Measure", elem_id="dataset-run")
    with layout.inputs():
        uploads = layout.files("JSONL, JSON, CSV, Parquet or text", elem_id="dataset-files")
        path = layout.search(
            "Path",
            placeholder="Or the path of a file or folder on this machine",
            visible=settings.trust.takes_key,
            elem_id="dataset-path",
        )
    with layout.options():
        limit = layout.field(_LABELS["limit"], width="short", placeholder="none", elem_id="dataset-limit")
        column = layout.choice(_LABELS["field"], [_AUTOMATIC, _WHOLE_FILES], elem_id="dataset-column")
        reply = layout.choice("+ reply", [_NO_REPLY], elem_id="dataset-reply")
    with layout.more("Template and more"):
        template = layout.text(
            _LABELS["template"],
            placeholder="The tokenizer's own. Give Jinja or a name.",
            show_label=True,
            elem_id="dataset-template",
        )
        variables = layout.field(_LABELS["variables"], width="long", placeholder='{"enable_thinking": false}')
        encoding = layout.field(_LABELS["encoding"], width="short", placeholder="utf-8")
        special = layout.checkbox("Add special tokens to text rows", True)
    job = Job(settings, "dataset", labels=_LABELS)
    result = layout.result(_INTRODUCTION, elem_id="dataset-result")
    table = layout.result(elem_id="dataset-rows", **script("dataset"))
    key = gr.Textbox(visible=False)  # To the rows that the table shows.

    def tick() -> None:
        job.report("Reading rows", 0, None)

    def measure_anew(last_key: str, *values: Any) -> tuple[str, str, str]:
        with browsing.replacing(last_key):
            measured = measure(*values)
            job.commit()
        return measured

    def measure(
        source: str,
        uploaded: list[str] | None,
        path: str,
        limit: str,
        column: str,
        reply: str,
        template: str,
        variables: str,
        encoding: str,
        special: bool,
    ) -> tuple[str, str, str]:
        if column == _WHOLE_FILES[1]:
            return count_files(source, uploaded, path, _limit(limit), _encoding(encoding), special)
        chosen = {each: each.name for each in job.files(uploaded)} | _files_at(path, site.settings)
        tokenizer = site.load(source)
        options = Options(
            field=_field(column, reply),
            encoding=_encoding(encoding),
            limit=_limit(limit),
            template=template if template.strip() else None,
            variables=_variables(variables),
            add_special=special,
        )
        takes_chats = options.template or tokenizer.profile.chat_templates or is_chat_model(tokenizer)
        example = _CHATS if takes_chats else _COMPLETIONS
        names = chosen or {example: example.name}
        paths, has_chats = list(names), False

        def take(measured: Measured) -> None:
            nonlocal has_chats
            has_chats |= measured.has_chats
            write(measured.rows)
            store.check_room(settings)

        with (
            store.new_entry(settings) as folder,
            store.new_entry(settings) as downloads,  # Apart, since whoever has a link can read all beside it.
            rows_writer(downloads / "rows.csv", paths, options.limit, names) as write,
        ):
            summary = measure_into(folder, names, source, tokenizer, options, take, settings, job.report)
            store.check_room(settings)
        key = browsing.add(folder, downloads)
        saved = {"Save every row's figures (CSV)": downloads / "rows.csv"}
        job.name_result([site.label(source)], list(chosen) or _EXAMPLES[example], saved)
        why = _why_no_chats(site.label(source)) if not chosen and example == _COMPLETIONS else ""
        why += _TEMPLATE_UNUSED * bool(
            (options.template or options.variables) and summary.rows and not has_chats
        )
        return why + dataset_html(summary), browsing.html(key, {}, tick), key

    def count_files(
        source: str, uploaded: list[str] | None, written: str, limit: int | None, encoding: str, special: bool
    ) -> tuple[str, str, str]:
        paths = [*job.files(uploaded), *filter(None, [_path_at(written, site.settings)])]
        tokenizer = site.load(source)
        with store.new_entry(settings) as folder:
            given = (paths or list(_EXAMPLES), source, tokenizer, limit, special, encoding)
            counts = job.run(count_into, folder, *given, settings)
            store.check_room(settings)
        key = browsing.add(folder)
        job.name_result([site.label(source)], paths or "the two example files")
        return summary_html(counts), browsing.html(key, {}, tick), key

    def browse(event: gr.EventData, key: str) -> str:
        html = browsing.html(key, getattr(event, "asked", None), tick)
        return (
            f"{html}<!-- {next(answers)} -->"  # The page hears only of an answer that differs from the last.
        )

    def offer_columns(uploaded: list[str] | None, path: str, encoding: str, *chosen: str) -> list[Any]:
        names: list[str] = []
        with suppress(TokvizError):  # Measure meets the same error, and shows it.
            if paths := [*files.uploaded(uploaded), *_files_at(path, site.settings)][:_FILES_TO_TELL_COLUMNS]:
                budget = budgets.untrusted(settings, settings.max_untrusted_seconds)
                names = pool.run(budget, columns_in, paths, _encoding(encoding))
        # A choice that still holds is left alone, since the user may have made another meanwhile.
        holding = ("", _WHOLE_FILES[1], *names)
        return [
            gr.update(choices=[*fixed, *names]) | ({} if each in holding else {"value": ""})
            for fixed, each in zip(([_AUTOMATIC, _WHOLE_FILES], [_NO_REPLY]), chosen, strict=True)
        ]

    job.on(
        [start.click, limit.submit, path.submit],
        measure_anew,
        [key, picker, uploads, path, limit, column, reply, template, variables, encoding, special],
        [result, table, key],
    )
    job.on(table.input, browse, [key], [table], with_event=True, watched=[])
    gr.on(
        [uploads.change, path.blur, path.submit, encoding.blur],
        offer_columns,
        [uploads, path, encoding, column, reply],
        [column, reply],
        queue=False,
        trigger_mode="always_last",
        show_progress="hidden",
        api_visibility="private",
    )


def _files_at(written: str | None, settings: Settings) -> dict[Path, str]:
    """Each with its name under the folder."""
    path = _path_at(written, settings)
    if path is None:
        return {}
    folder = path if path.is_dir() else path.parent
    return {each: each.relative_to(folder).as_posix() for each in corpus_files(path)}


def _path_at(written: str | None, settings: Settings) -> Path | None:
    """A file manager's “Copy as path” puts quotes around it."""
    written = (written or "").strip().strip('"')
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


def _why_no_chats(label: str) -> str:
    return (
        f'<p class="tv-muted dataset-why">{text_html(label)} has no chat template, so this example has no '
        f"chats. For one that has, pick an instruct model.{suggestion_html(_CHAT_TOKENIZER, label)}</p>"
    )


def _field(column: str, reply: str) -> str | None:
    if reply and not column:
        raise InputError(f"A reply needs a prompt. Choose the prompt's column under {option('field')}.")
    return f"{column}+{reply}" if reply else column or None


def _encoding(written: str) -> str:
    return written.strip() or DEFAULT_ENCODING


def _limit(written: str) -> int | None:
    return int(typed_number("limit", written, 2048)) if written.strip() else None


def _variables(written: str) -> dict[str, Any]:
    variables = parse_json(written, "The box of variables") if written.strip() else {}
    if not isinstance(variables, dict):
        raise InputError('The variables are not an object. Write them as in {"enable_thinking": false}.')
    return variables
