"""One message for whatever goes wrong while a tokenizer file is read."""

from collections.abc import Iterator
from contextlib import contextmanager

from tokviz.runtime.errors import LoadError, library_failure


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
