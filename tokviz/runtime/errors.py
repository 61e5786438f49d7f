"""Errors whose message is meant for the user: the cause, then the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class TokvizError(Exception):
    """The base of every error that tokviz raises on purpose."""


class LoadError(TokvizError):
    """A source could not be turned into a tokenizer."""

    # Where the message asks "Did you mean": the source that was given, and the one that it offers.
    mistyped: str | None = None
    suggestion: str | None = None


class InputError(TokvizError):
    """A text, a file, ids or an option cannot be used."""


class Unsupported(TokvizError):
    """This tokenizer cannot do what was asked."""


@contextmanager
def library_failure(error: type[TokvizError], message: str) -> Iterator[None]:
    """Raise `error` for whatever a library raises inside. Its words replace `{cause}` in `message`."""
    try:
        yield
    except (TokvizError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as failure:  # A Rust panic is no Exception, and has no importable class.
        cause = " ".join(str(failure).split())[:300].rstrip(".") or type(failure).__name__
        raise error(message.replace("{cause}", cause)) from failure


@contextmanager
def damage_to(name: str, kind: str) -> Iterator[None]:
    """Turn any failure inside into a LoadError which says that the file `name` is damaged.

    A reader gives the cause as a ValueError with a clause such as "it lists a token twice".
    """
    message = f"{name} is a damaged or cut-off {kind}: {{cause}}. Download or save it again."
    with library_failure(LoadError, message):
        try:
            yield
        except KeyError as error:
            raise ValueError(f"it has no {error}") from error
        except OSError as error:
            raise LoadError(f"{name} cannot be read: {error.strerror or error}. Try again.") from error
