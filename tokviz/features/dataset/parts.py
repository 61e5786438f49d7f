"""A dataset on an executor: its workers read their own parts of the files, wherever a file allows that."""

import copy
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.records import DataFile
from tokviz.corpus.sections import Section
from tokviz.features.dataset.batches import Batch, Opened, batches_of, open_file
from tokviz.features.dataset.measure import Measured, measure
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import Dataset, renumbered
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import can_be_reopened
from tokviz.runtime.workers.executors import map_on

_TASK_BYTES = 4_000_000


@dataclass(frozen=True)
class _Part:
    """A whole file, or a section of one."""

    file: DataFile
    name: str
    field: str | None
    file_size: int
    section: Section | None
    size: int
    bytes_read: int  # Of all the files, up to its end.


def measure_on(
    executor: Executor,
    tokenizer: Tokenizer,
    files: Sequence[Path | DataFile],
    field: str | None,
    encoding: str,
    options: Options,
    tick: Callable[[], None],
) -> Generator[Measured, None, None]:
    """Results in the order of the rows."""
    _ = tokenizer.profile  # It may be read from files that only this machine has.
    # A whole file's rows would all come back at once, and a lone file would keep only one worker busy.
    whole_files = len(files) > 1 and not (options.keep_rows or options.keep_sound)
    tasks = _tasks(_parts(files, field, encoding, whole_files))
    before = 0  # How many numbers the file's earlier sections took.
    with closing(map_on(executor, partial(_measure_task, tokenizer, options), tasks, tick)) as results:
        for result in results:
            for measured, goes_on, numbered in result:
                before = before if goes_on else 0
                yield _renumbered(measured, before) if before else measured
                before += numbered


def _parts(
    files: Sequence[Path | DataFile], field: str | None, encoding: str, whole_files: bool
) -> Iterator[Batch | _Part]:
    """What no worker can read for itself is read here, into batches."""
    bytes_before = 0
    for path in files:
        opened = open_file(path, field, encoding)
        name = str(opened.file.path)
        is_shared = isinstance(path, Path) and can_be_reopened(path)
        sections = opened.file.sections(_TASK_BYTES) if is_shared else None
        if sections is None and not (is_shared and whole_files):
            yield from batches_of(opened, name, bytes_before)
            bytes_before += opened.file.bytes_read
            continue
        file, file_size = copy.copy(opened.file), opened.file.path.stat().st_size
        file.path = file.path.absolute()
        whole = _Part(file, name, opened.field, file_size, None, file_size, bytes_before + file_size)
        if sections is None:
            yield whole
        for section in sections or ():
            done = bytes_before + file_size * section.stop // section.end
            yield replace(whole, section=section, size=section.size, bytes_read=done)
        bytes_before += file_size


def _tasks(parts: Iterable[Batch | _Part]) -> Iterator[list[Batch | _Part]]:
    """Small ones go together."""
    task, size = [], 0
    for part in parts:
        task.append(part)
        size += part.size
        if size >= _TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def _measure_task(
    tokenizer: Tokenizer, options: Options, task: list[Batch | _Part]
) -> list[tuple[Measured, bool, int]]:
    """Each result, whether it goes on from an earlier section, and how many numbers its rows took."""
    return [
        (measure(tokenizer, part, options, None), False, 0)
        if isinstance(part, Batch)
        else _measure_part(tokenizer, options, part)
        for part in task
    ]


def _measure_part(tokenizer: Tokenizer, options: Options, part: _Part) -> tuple[Measured, bool, int]:
    file, section = copy.copy(part.file), part.section  # Threads share the file's one description.
    if not file.path.is_file() or file.path.stat().st_size != part.file_size:
        raise InputError(
            f"A worker does not see {file.path} as it is here. Put the files where every worker has them "
            "under the same path, and let nothing write to them meanwhile."
        )
    goes_on = bool(section and section.start)
    if goes_on:
        file.header_note = ""
    records = file.records_in(section) if section else file.records()
    summary, rows, sound = Dataset(options.limit), [], []
    for batch in batches_of(Opened(file, part.field, records), part.name):
        measured = measure(tokenizer, batch, options, None)
        summary += measured.summary
        rows += measured.rows
        sound.append(measured.sound)
    return Measured(summary, rows, [], part.bytes_read, sound=b"".join(sound)), goes_on, file.numbered


def _renumbered(measured: Measured, before: int) -> Measured:
    rows = [row._replace(row=row.row + before) for row in measured.rows]
    return measured._replace(summary=renumbered(measured.summary, before), rows=rows)
