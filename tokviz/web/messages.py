"""What a visitor is told of an error, and what the log is told."""

import os
import re
import sys
import tempfile
import traceback
from pathlib import Path

from tokviz.loading.access import Access
from tokviz.loading.uploads import PREFIX, label
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import option

_UPLOAD = re.compile(PREFIX + "[0-9a-f]{32}")
_UNEXPECTED = "tokviz failed on this, by a fault of its own. The server's log says where."


class Refusal(Exception):
    """An HTTP request that is not served. The guard answers it with this status and message."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def message_for(error: BaseException, settings: Settings) -> str:
    """Return what to tell a visitor of an error, as plain text. An unexpected one is also logged."""
    if not isinstance(error, TokvizError):
        log_failure(error, settings)
        return _UNEXPECTED
    hidden = store.temporary_roots()
    if not settings.trust.may_see_paths:
        hidden += [settings.models, Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir()), Path.home()]
    message = str(error)
    for folder in hidden:
        message = _shorten_paths(message, folder.absolute())
    return with_labels(message, settings)


def with_labels(words: str, settings: Settings) -> str:
    """Replace each upload's source, which is a random string, with what the picker calls it."""
    return _UPLOAD.sub(lambda source: label(source[0], Access(settings)), words)


def refuse_without_files(**controls: object) -> None:
    """Refuse any of these controls that is filled in, as it has no effect without files."""
    for keyword, value in controls.items():
        if value:
            raise InputError(f"{option(keyword)} is for files, and there are none. Add files, or clear it.")


def log_failure(error: BaseException, settings: Settings) -> None:
    """Log an error. A public log gets only its type and stack, as its words may quote a visitor's text."""
    if not settings.trust.may_log_text:
        frames = "".join(traceback.format_tb(error.__traceback__))
        print(f"{type(error).__name__} at:\n{frames}", end="", file=sys.stderr)
    else:
        traceback.print_exception(error)


def _shorten_paths(message: str, folder: Path) -> str:
    """Return the message with each path inside `folder` cut down to its last name."""
    if folder == folder.parent:
        return message
    separator = re.escape(os.sep)
    return re.sub(
        rf"(?<![\w.]){re.escape(str(folder))}{separator}(?:[^\s{separator}]+{separator})*", "", message
    )
