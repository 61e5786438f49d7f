"""Long work on the page: in a killable worker, within the limits, with progress and a Cancel button.

    job = Job(site.settings, "dataset", labels={"field": "Field"})  # Messages name these controls.
    result = layout.result()  # Whatever follows the job in its container is its result.

    def measure(source, uploads, field):  # It returns a value for each output, or raises a TokvizError.
        paths = job.files(uploads)
        summary = job.run(dataset, paths, site.load(source), field=field)
        saved = files.download(site.settings, "rows.csv", rows_csv(summary))
        job.name_result([site.label(source)], paths or "the example", {"Save CSV": saved})
        return summary_html(summary)

    job.on(start.click, measure, [picker, uploads, field], [result])

The job draws #dataset-job (progress, Cancel, or the error) and #dataset-heading. A result stays until the
next one arrives. One that was named is marked as old while the inputs differ from those that made it, and as
earlier under a later run's progress or error. `store.new_entry(settings)` gives a job a place to write, from
which a file can be downloaded.
"""

import asyncio
import contextvars
import functools
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr
from anyio import CapacityLimiter, to_thread
from markupsafe import Markup

from tokviz.picture.visible import visible
from tokviz.report.blocks import suggestion_button
from tokviz.report.html import fragment_html, tag
from tokviz.runtime.errors import InputError, LoadError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import is_compressed
from tokviz.runtime.trust import caller
from tokviz.runtime.wording import wording
from tokviz.runtime.workers import budgets, pool
from tokviz.web.gradio_compat import callers_settings
from tokviz.web.http import files
from tokviz.web.http.guard import address_of
from tokviz.web.jobs.offload import check_unpacked_size
from tokviz.web.messages import message_for, with_labels
from tokviz.web.site import QUIET, listener_script, script

Result = TypeVar("Result")

_TICK = 0.25
_SECONDS_TO_MAKE_WAY = 2  # A replaced run frees its worker in a tick or two, unless it is downloading.
_HANDLERS_AT_ONCE = 16
_RUNS_REMEMBERED = 64
# anyio's threads are daemons. An executor's would keep Ctrl+C waiting for every job to end.
_handlers = CapacityLimiter(_HANDLERS_AT_ONCE)
_FILES_NAMED = 4


class Cancelled(TokvizError):
    """Raised in a handler whose run was cancelled or replaced."""


class NeedsConfirming(InputError):
    """A refusal with a button, which fires `Job.confirmed`. The event's `confirmed` is then `subject`."""

    def __init__(self, message: str, button: str, subject: str) -> None:
        super().__init__(message)
        self.button, self.subject = button, subject


@dataclass(eq=False)
class Run:
    """One call of a job's handler. It is either cancelled or committed, never both."""

    session: str | None
    address: str
    outputs: frozenset[Any]
    ticket: int | None  # Under this number the browser remembers the inputs.
    inputs: int  # Their hash.
    makes_result: bool  # Or else it acts on the one that is there.
    progress: tuple[str, float, float | None] = ("Working", 0, None)
    heading: str = ""
    cancelled: bool = False
    replaced: bool = False  # Cancelled by a newer run, which now has the page.
    committed: bool = False
    ended: threading.Event = field(default_factory=threading.Event)
    _started: float = field(default_factory=time.monotonic)
    _deciding: threading.Lock = field(default_factory=threading.Lock)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def replaces(self, other: "Run") -> bool:
        """Return whether `other` is from the same page, and has no output that this run lacks."""
        return other.session == self.session and other.outputs <= self.outputs

    def repeats(self, other: "Run", shown: int | None) -> bool:
        """Return whether `other` has done this run's work, which the page did not know when it asked.

        `shown` is the ticket of the result that the page had then.
        """
        unseen = shown is None or (other.ticket or 0) > shown
        return other.committed and self.replaces(other) and other.inputs == self.inputs and unseen

    def cancel(self, replaced: bool = False) -> None:
        with self._deciding:
            if not self.committed:
                self.replaced |= replaced
                self.cancelled = True

    def commit(self) -> None:
        with self._deciding:
            if self.cancelled:
                raise Cancelled
            self.committed = True


_current: contextvars.ContextVar[Run] = contextvars.ContextVar("run")


class Job:
    """A tab's status line, Cancel button and result heading, with the runs of the handlers that use them."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        labels: Mapping[str, str] | None = None,
        folds: Mapping[str, gr.Accordion] | None = None,
    ) -> None:
        """Draw the job here. `labels` has the label of each control, by the keyword that it stands for.

        `folds` has, by the same keywords, the fold that hides a control. A message that names one opens it.
        """
        self._folds = dict(folds or {})
        self._settings, self._name, self._labels = settings, name, dict(labels or {})
        self._runs: set[Run] = set()
        self._last_committed: deque[Run] = deque(maxlen=_RUNS_REMEMBERED)
        self._listeners = 0
        with gr.Row(elem_id=f"{name}-job", elem_classes="job"):
            self._status = gr.HTML(apply_default_css=False, elem_classes="job-status")
            self._cancel = gr.Button("Cancel", visible=False, size="sm", scale=0, min_width=90)
        self._heading = gr.HTML(
            "",
            **script("job"),
            job=name,
            apply_default_css=False,
            elem_id=f"{name}-heading",
            elem_classes="job-heading",
        )
        # job.js fills these in at each start: the run's ticket, and that of the result on the page.
        self._ticket, self._shown = (gr.Number(visible=False, precision=0) for _ in range(2))
        self.confirmed = self._heading.submit  # A trigger: the button of a `NeedsConfirming` was pressed.
        self._cancel.click(self._cancel_runs, queue=False, **QUIET)

    def on(
        self,
        triggers: Any,
        handler: Callable[..., Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        with_event: bool = False,
        watched: Sequence[Any] | None = None,
        **options: Any,
    ) -> Any:
        """Run `handler` at each trigger, as `gr.on` does, but with progress, Cancel and errors.

        A start replaces each run in progress whose outputs are all among its own. One that only repeats a
        committed run, before the page has its result, is dropped.
        `with_event` hands the handler the `gr.EventData` before its inputs. `watched` are the inputs whose
        change makes a named result old: by default, all that are not also outputs. With none, a run is taken
        to act on the result, as turning its page does, and not to make a new one.
        """
        watched = [each for each in inputs if each not in outputs] if watched is None else watched

        async def listener(
            request: gr.Request, event: gr.EventData, ticket: int | None, *sent: Any
        ) -> AsyncIterator[dict[Any, Any]]:
            *values, shown = sent
            run = Run(
                request.session_hash,
                address_of(request.client),
                frozenset(outputs),
                ticket,
                inputs=hash(repr(values)),
                makes_result=bool(watched),
            )
            replaced = [other for other in self._runs if run.replaces(other)]
            for other in replaced:
                other.cancel(replaced=True)
            if any(run.repeats(other, shown) for other in [*replaced, *self._last_committed]):
                yield {self._status: gr.skip()}
                return
            values = [event, *values] if with_event else values
            call = to_thread.run_sync(self._call, run, replaced, handler, values, limiter=_handlers)
            outcome = asyncio.create_task(call)
            # Unread, as after a cancel, its error would be logged with its words.
            outcome.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._runs.add(run)
            try:
                while not (await asyncio.wait([outcome], timeout=_TICK))[0] and not run.cancelled:
                    yield self._showing(run, _progress_html(run), not run.committed)
                yield self._ending(run, outcome, outputs)
            finally:  # Gradio also closes the generator when the visitor's tab closes.
                run.cancel()
                self._runs.discard(run)

        self._listeners += 1
        which = (self._name, self._listeners)
        if changes := [each.change for each in watched]:
            gr.on(changes, None, list(watched), js=listener_script("job", "noteInputs", *which), **QUIET)
        positions = [list(inputs).index(each) for each in watched]
        return gr.on(
            triggers,
            listener,
            [self._ticket, *inputs, self._shown],
            [*outputs, self._status, self._cancel, self._heading, *set(self._folds.values())],
            js=listener_script("job", "noteStart", *which, positions, len(inputs)),
            concurrency_limit=_HANDLERS_AT_ONCE,
            concurrency_id="jobs",
            **QUIET | {"trigger_mode": "multiple"} | options,
        )

    def name_result(
        self,
        tokenizers: Sequence[str],
        texts: str | Sequence[Path] = "",
        downloads: Mapping[str, str | Path] | None = None,
        saved: str = "",
    ) -> None:
        """Set the heading of the result that the calling handler returns.

        `tokenizers` are as `site.label` gives them. `texts` are the files, or words such as "the example".
        `downloads` has files of the store, by the words of their links. `saved` is the name of a tokenizer
        that the run has written: whatever the page shows of an earlier one of that name is then old.
        """
        run = _current.get()
        run.heading = _heading_html(run, tokenizers, texts, downloads or {}, saved)

    def commit(self) -> None:
        """Make the calling handler's run uncancellable. Call it before changing something that lasts."""
        self._check_wanted()
        _current.get().commit()

    def run(self, function: Callable[..., Result], *args: Any, **keywords: Any) -> Result:
        """Return `function(*args, **keywords, report=...)`, called in a worker.

        Arguments and result are pickled. The function's module should not import gradio, which is slow.
        """
        work = functools.partial(function, *args, **keywords)
        return pool.run(budgets.job(self._settings), work, report=self.report)

    def report(self, doing: str, done: float, total: float | None) -> None:
        """Show the calling handler's progress, and stop it if it is cancelled or out of time."""
        _current.get().progress = (with_labels(doing, self._settings), done, total)
        self._check_wanted()

    def files(self, value: str | Sequence[str] | None) -> list[Path]:
        """Return the files in the value of a `gr.File`, checked for what they unpack to."""
        paths = files.uploaded(value)
        if compressed := list(filter(is_compressed, paths)):
            self.run(check_unpacked_size, compressed, self._settings.max_unpacked_bytes)
        return paths

    def _check_wanted(self) -> None:
        run, seconds = _current.get(), self._settings.max_job_seconds
        if run.cancelled:
            raise Cancelled
        if run.seconds > seconds and not run.committed:
            cause = f"It was stopped after {seconds} seconds."
            raise InputError(budgets.job(self._settings).failure.format(cause=cause))

    def _call(
        self, run: Run, replaced: Sequence[Run], handler: Callable[..., Result], values: Sequence[Any]
    ) -> Result:
        """Call the handler in this thread, once the runs that it replaces have made way."""
        try:
            for other in replaced:
                other.ended.wait(None if other.committed else _SECONDS_TO_MAKE_WAY)
            if run.cancelled:
                raise Cancelled
            _current.set(run)
            caller.set(run.address)
            wording.set(self._labels)
            for value in values:
                if isinstance(value, str):
                    self._settings.check_text_size(value)
            return handler(*values)
        finally:
            run.ended.set()

    def _ending(self, run: Run, outcome: "asyncio.Task[Any]", outputs: Sequence[Any]) -> dict[Any, Any]:
        """Return a run's last updates: its result, its error, or that it was cancelled."""
        if run.replaced:  # Gradio sends a run's last answer once more, so it has to be one that does nothing.
            return {self._status: gr.skip()}
        if run.cancelled:
            return self._showing(run, tag("p", "Cancelled.", role="status"))
        try:
            values = outcome.result() if len(outputs) > 1 else [outcome.result()]
        except Exception as error:
            message = message_for(error, callers_settings() or self._settings)
            return self._showing(run, _error_html(message, error)) | self._unfolding(message)
        if run.committed:
            self._last_committed.append(run)
            for other in self._runs:  # A page of the last result must not land on top of this one.
                if run.replaces(other) and not other.makes_result:
                    other.cancel(replaced=True)
        heading = {self._heading: run.heading} if run.heading else {}
        unfolding = self._unfolding(*values) if run.makes_result else {}
        return dict(zip(outputs, values, strict=True)) | heading | unfolding | self._showing(run, "")

    def _unfolding(self, *shown: Any) -> dict[Any, Any]:
        """Return the updates that open the folds whose controls are named in what is shown."""
        return {
            fold: gr.update(open=True)
            for keyword, fold in self._folds.items()
            if any(isinstance(each, str) and f"“{self._labels[keyword]}”" in each for each in shown)
        }

    def _cancel_runs(self, request: gr.Request) -> None:
        for run in list(self._runs):
            if run.session == request.session_hash:
                run.cancel()

    def _showing(self, run: Run, line: str, cancellable: bool = False) -> dict[Any, Any]:
        """Return the updates that put a line of HTML, with or without Cancel, above the result."""
        if line and run.makes_result:  # job.css then marks the result as an earlier run's.
            line = tag("div", Markup(line), css="job-newer")
        return {self._status: str(line), self._cancel: gr.update(visible=cancellable)}


def _progress_html(run: Run) -> Markup:
    doing, done, total = run.progress
    bar = tag("progress", value=f"{min(done / total, 1):.3f}" if total else None)
    line = tag("label", f"{doing} · {run.seconds:.0f} s", bar)
    return line + _badge("job-lost", "Broken off: the server does not answer")


def _error_html(message: str, error: Exception) -> Markup:
    """Return the message, with the button that the error offers, if any."""
    offer = None
    if isinstance(error, LoadError):
        offer = fragment_html(suggestion_button(error.suggestion, error.mistyped))
    elif isinstance(error, NeedsConfirming):
        offer = " " + tag("button", error.button, css="tv-link", type="button", data_confirm=error.subject)
    lines = Markup.escape(visible(message, keep_lines=True))
    return tag("p", lines, offer, css="job-error tv-notice tv-bad", role="alert")


def _heading_html(
    run: Run,
    tokenizers: Sequence[str],
    texts: str | Sequence[Path],
    downloads: Mapping[str, str | Path],
    saved: str,
) -> str:
    """Return a result's heading, as in "gpt2 and t5-small on rows.csv", with its links."""
    title: list[str] = [_listed([tag("b", tag("bdi", each)) for each in tokenizers])]
    if texts:
        title += [" on ", texts if isinstance(texts, str) else _file_names(texts)]
    links = [
        tag("a", words, css="tv-link", href=files.link_to(path), download=True)
        for words, path in downloads.items()
    ]
    parts = [
        tag("h2", *title),
        _badge("job-old", "Old result: the inputs have changed"),
        _badge("job-earlier", "Result of an earlier run"),
        _badge("job-lost", "Not kept up to date: the server does not answer"),
        tag("span", *links, css="job-downloads"),
    ]
    return str(tag("header", *parts, data_ticket=str(run.ticket), data_saved=saved))


def _badge(css: str, words: str) -> Markup:
    """Return a warning that job.css hides until it applies."""
    return tag("span", words, css=f"{css} tv-badge tv-warn", role="status")


def _file_names(paths: Sequence[Path]) -> Markup:
    names: list[str] = [tag("bdi", name) for name in files.names_of(paths).values()]
    if len(names) > _FILES_NAMED:
        names[_FILES_NAMED - 1 :] = [f"{len(names) - _FILES_NAMED + 1:,} more files"]
    return _listed(names)


def _listed(names: Sequence[str]) -> Markup:
    """Join names as in "a, b and c"."""
    if len(names) < 2:
        return Markup().join(names)
    return Markup(", ").join(names[:-1]) + " and " + names[-1]
