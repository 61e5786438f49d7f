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


def message_for(error: BaseException, settings: Settings) -> str:
    """Plain text, still to be escaped. An error that tokviz did not raise on purpose is logged."""
    if not isinstance(error, TokvizError):
        log_failure(error, settings)
        return _UNEXPECTED
    hidden = store.temporary_roots()
    if not settings.trust.may_see_paths:
        hidden += [settings.models, Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir()), Path.home()]
    message = str(error)
    for folder in hidden:
        message = _without(message, folder.absolute())
    return with_labels(message, settings)


def with_labels(words: str, settings: Settings) -> str:
    """An upload's source is a random string, so it is called what the picker calls it."""
    return _UPLOAD.sub(lambda source: label(source[0], Access(settings)), words)


def refuse_without_files(**controls: object) -> None:
    """For controls that were filled in and would have no effect. Each keyword is that of a job's label."""
    for keyword, value in controls.items():
        if value:
            raise InputError(f"{option(keyword)} is for files, and there are none. Add files, or clear it.")


def log_failure(error: BaseException, settings: Settings) -> None:
    """An exception's words may quote a visitor's text, so a public log gets only its type and place."""
    if not settings.trust.may_log_text:
        frames = "".join(traceback.format_tb(error.__traceback__))
        print(f"{type(error).__name__} at:\n{frames}", end="", file=sys.stderr)
    else:
        traceback.print_exception(error)


def _without(message: str, folder: Path) -> str:
    """Of each path in the folder, only the last name is left."""
    if folder == folder.parent:
        return message
    separator = re.escape(os.sep)
    return re.sub(
        rf"(?<![\w.]){re.escape(str(folder))}{separator}(?:[^\s{separator}]+{separator})*", "", message
    )
