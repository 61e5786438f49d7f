"""What a caller may use when loading, where their files are, and which paths their errors may show."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tokviz.loading.hub.name import HubUnavailable, RepositoryMissing
from tokviz.runtime.errors import LoadError, TokvizError, library_failure
from tokviz.runtime.settings import Settings


@dataclass(frozen=True)
class Access:
    """A caller's settings and loading options. It is part of the tokenizer cache's key."""

    settings: Settings  # For its `trust`, `models` and limits.
    trust_remote_code: bool = False
    pattern: str | None = None  # The split pattern of a rank file that is not recognised.
    through_transformers: bool = False  # The source began with `transformers:`.

    @property
    def runs_code(self) -> bool:
        return self.trust_remote_code and self.settings.trust.may_run_code

    @classmethod
    def local(
        cls, models: str | Path | None = None, trust_remote_code: bool = False, pattern: str | None = None
    ) -> "Access":
        """Return the access of the library and the command line, whose user is trusted with paths."""
        settings = Settings.without_server(Path(models) if models else None)
        return cls(settings, trust_remote_code, pattern)


@dataclass(frozen=True)
class Location:
    """A file or folder to read, and how to read it."""

    path: Path
    access: Access
    repository: str | None = None  # The Hub repository that the files came from.


@contextmanager
def errors_naming(name: str, access: Access, *paths: Path) -> Iterator[None]:
    """Turn any failure inside into a LoadError, with `name` written in place of the paths."""
    try:
        with library_failure(LoadError, f"{name} cannot be loaded ({{cause}}). Check its files."):
            yield
    except (HubUnavailable, RepositoryMissing):  # They name no path, and may get a suggestion.
        raise
    except TokvizError as error:
        spellings = [re.escape(each) for each in sorted(map(str, paths), key=len, reverse=True)]
        if not access.settings.trust.may_see_paths:  # A library's words may be cut off inside a path.
            spellings.append(rf"(?<!\w){re.escape(str(Path(*paths[0].parts[:2])))}[/\\][^\s)]*")
        raise LoadError(re.sub("|".join(spellings), lambda _: name, str(error))) from error.__cause__
