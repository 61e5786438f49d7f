"""What a job draws itself: its progress, its error, and its result's heading."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from tokviz.picture.visible import visible
from tokviz.report.blocks import suggestion_button
from tokviz.report.html import fragment_html
from tokviz.runtime.errors import InputError, LoadError
from tokviz.web.http import files
from tokviz.web.jobs.run import Run

CANCELLED = '<p role="status">Cancelled.</p>'
_OLD = '<span class="job-old tv-badge tv-warn" role="status">Old result: the inputs have changed</span>'
_EARLIER = '<span class="job-earlier tv-badge tv-warn" role="status">Result of an earlier run</span>'
_LOST = '<span class="job-lost tv-badge tv-warn" role="status">{}: the server does not answer</span>'
_FILES_NAMED = 4


class NeedsConfirming(InputError):
    """A refusal with a button, which fires `Job.confirmed`. The event's `confirmed` is then `subject`."""

    def __init__(self, message: str, button: str, subject: str) -> None:
        super().__init__(message)
        self.button, self.subject = button, subject


def line_html(run: Run, line: str) -> str:
    """Wrap a run's progress or error, so that job.css marks the result under it as an earlier run's."""
    return f'<div class="job-newer">{line}</div>' if line and run.makes_result else line


def progress_html(run: Run) -> str:
    doing, done, total = run.progress
    share = f' value="{min(done / total, 1):.3f}"' if total else ""
    line = f"<label>{_text(doing)} · {run.seconds:.0f} s<progress{share}></progress></label>"
    return line + _LOST.format("Broken off")


def error_html(message: str, error: Exception) -> str:
    offer = ""
    if isinstance(error, LoadError):
        offer = fragment_html(suggestion_button(error.suggestion, error.mistyped))
    if isinstance(error, NeedsConfirming):
        offer = (
            f' <button type="button" class="tv-link" data-confirm="{escape(error.subject)}">'
            f"{_text(error.button)}</button>"
        )
    return f'<p class="job-error tv-notice tv-bad" role="alert">{_text(message)}{offer}</p>'


def heading_html(
    run: Run,
    tokenizers: Sequence[str],
    texts: str | Sequence[Path],
    downloads: Mapping[str, str | Path],
    saved: str,
) -> str:
    """As in "gpt2 and t5-small on rows.csv"."""
    title = _listed([f"<b><bdi>{_text(each)}</bdi></b>" for each in tokenizers])
    if texts:
        title += f" on {_text(texts) if isinstance(texts, str) else _file_names(texts)}"
    links = "".join(
        f'<a class="tv-link" href="{escape(files.link_to(path))}" download>{_text(words)}</a>'
        for words, path in downloads.items()
    )
    return (
        f'<header data-ticket="{run.ticket}" data-saved="{escape(saved)}"><h2>{title}</h2>{_OLD}{_EARLIER}'
        f"{_LOST.format('Not kept up to date')}"
        f'<span class="job-downloads">{links}</span></header>'
    )


def _file_names(paths: Sequence[Path]) -> str:
    names = [f"<bdi>{_text(path.name)}</bdi>" for path in paths]
    if len(names) > _FILES_NAMED:
        names[_FILES_NAMED - 1 :] = [f"{len(names) - _FILES_NAMED + 1:,} more files"]
    return _listed(names)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _text(text: str) -> str:
    return escape(visible(text, keep_lines=True))
