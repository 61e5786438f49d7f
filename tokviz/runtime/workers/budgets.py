"""The limits on each kind of work in the pool.

Budgets with different names have separate queues, so one kind of work never waits for another.
"""

from dataclasses import dataclass, replace
from typing import Any

from tokviz.runtime.settings import MB, Settings
from tokviz.runtime.workers.cores import CORES

TEMPLATE_BYTES = 1_000 * MB


@dataclass(frozen=True)
class Budget:
    """How many workers one kind of work may have, and how much time and memory each may take."""

    name: str  # Of its queue, as in "The server is busy with other …".
    size: int  # How many workers it may have at once.
    share: int  # How many of them one address may have.
    wait_seconds: float | None  # How long a caller waits for one before being told to try again.
    idle_seconds: float  # How long a worker is kept afterwards.
    idle_bytes: int  # The memory that all idle workers together may have.
    memory: int | None  # On top of what the worker has at the start.
    seconds: float | None = None
    niceness: int = 0
    failure: str = "{cause}"  # The message for a job that was stopped.


def job(settings: Settings) -> Budget:
    """Return the budget of a training, or of a comparison or a dataset on the page."""
    failure = "This job was too large. {cause} Give it less, or use the command line."
    # The short wait lets a job that was just cancelled give up its turn.
    return _budget(settings, "jobs", settings.max_jobs, wait_seconds=0.5, failure=failure)


def batches(settings: Settings, characters: int = 0) -> Budget:
    """Return the budget for measuring a batch of a dataset's rows, which has that many `characters`."""
    # Each worker holds a tokenizer, so a public server gives one address only two.
    size = CORES if settings.trust.may_hold_up_others else 2 * min(CORES, 2)
    memory = min(settings.max_worker_bytes, 2 * TEMPLATE_BYTES + 200 * characters)
    return _budget(settings, "datasets", size, memory=memory, wait_seconds=None)


def templates(settings: Settings) -> Budget:
    """Return the budget for rendering a chat template.

    The job starts its own clock, so that importing the renderer does not count against a template.
    """
    memory = min(settings.max_worker_bytes, TEMPLATE_BYTES)
    return _budget(settings, "chats and searches", 4, memory=memory)


def regex_search(settings: Settings) -> Budget:
    """Return the templates' budget, with the limits for a user's regular expression."""
    failure = "The regular expression is too much work. {cause} Avoid a repeat inside a repeat."
    seconds = settings.max_template_seconds
    return replace(templates(settings), seconds=seconds, memory=300 * MB, failure=failure)


def checks(settings: Settings) -> Budget:
    """Return the budget for asking transformers about a tokenizer, or searching a trusted vocabulary."""
    # With no answer a tokenizer would seem to lack some roles, so a caller waits as long as it takes.
    return _budget(settings, "tokenizers' checks", 4, seconds=120, wait_seconds=None)


def untrusted(settings: Settings, seconds: float = 60) -> Budget:
    """Return the budget for running an untrusted tokenizer or reading an upload, either of which may hang."""
    seconds = min(seconds, settings.max_job_seconds)
    return _budget(settings, "visitors' tokenizers", 2 * settings.max_jobs, seconds=seconds)


def long_text(settings: Settings) -> Budget:
    """Return the budget for a long text on a public server, which runs at low priority."""
    size, seconds = settings.max_large_requests, settings.max_job_seconds
    return _budget(settings, "long texts", size, seconds=seconds, wait_seconds=seconds, niceness=10)


def _budget(settings: Settings, name: str, size: int, **changes: Any) -> Budget:
    default = Budget(
        name,
        size,
        share=settings.trust.share_of(size, 2),
        wait_seconds=None if settings.trust.may_hold_up_others else settings.max_untrusted_seconds,
        idle_seconds=settings.worker_idle_seconds,
        idle_bytes=settings.max_memory_bytes // 4,
        memory=settings.max_worker_bytes,
    )
    return replace(default, **changes)
