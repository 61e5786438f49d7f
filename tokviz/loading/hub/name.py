"""The name of a Hub repository or of a file in one, and the errors for a name that cannot be fetched."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from tokviz.loading.file_names import stays_inside
from tokviz.runtime.errors import LoadError

_PART = r"\w(?:[\w.-]{0,94}\w)?"
_REPOSITORY = rf"(?P<repository>{_PART}(?:/{_PART})?)"
_REVISION = r"(?P<revision>refs/(?:pr|convert)/[^/]+|[^/]+)"
_FORMS = (
    rf"(?P<repository>{_PART}/{_PART})(?:@(?P<revision>[^:]+))?:(?P<tag>[\w.-]+)",
    rf"{_REPOSITORY}(?:@{_REVISION})?(?:/(?P<path>[^@]+))?",
    rf"{_REPOSITORY}/(?P<path>[^@]+)@(?P<revision>.+)",
)
_ADDRESS = re.compile(
    r"(?:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/|hf://(?:models/)?)([^?#]*).*", re.IGNORECASE
)
_PAGE = rf"{_REPOSITORY}/(?:tree|blob|resolve|raw|commit)/{_REVISION}(?:/(?P<path>.+))?"
_MOST_SLASHES = 3  # In a revision.


@dataclass(frozen=True)
class HubName:
    """A model repository at a revision, and perhaps one file or folder in it."""

    repository: str
    revision: str = "main"
    path: str = ""  # A file or folder in it.
    tag: str = ""  # A GGUF file's quantization, as Ollama and llama.cpp write it.

    def __str__(self) -> str:
        revision = "" if self.revision == "main" else f"@{self.revision}"
        path = f"/{self.path}" if self.path else ""
        return self.repository + revision + (f":{self.tag}" if self.tag else path)

    def readings(self) -> list["HubName"]:
        """Return each way to split the name into a revision and a path, shortest revision first.

        `@release/v2` is the folder v2 at the revision release, or else the revision release/v2.
        """
        readings = [self]
        parts = self.path.split("/") if self.path and self.revision != "main" else []
        for count in range(1, min(len(parts), _MOST_SLASHES) + 1):
            revision = "/".join([self.revision, *parts[:count]])
            readings.append(replace(self, revision=revision, path="/".join(parts[count:])))
        return readings


def parse_hub_name(source: str) -> HubName | None:
    """Parse `org/name`, with any `@revision`, `/path` or `:tag`, or a Hub URL. Else return None."""
    forms: tuple[str, ...] = _FORMS
    if address := _ADDRESS.fullmatch(source):
        source, forms = address[1], (_PAGE, *_FORMS)
        if source.startswith(("datasets/", "spaces/")):
            raise LoadError(f"{source} is not a model repository. Download its tokenizer and name the file.")
    found = next(filter(None, (re.fullmatch(form, source.rstrip("/"), re.ASCII) for form in forms)), None)
    if not found or "--" in found["repository"] or ".." in found["repository"]:
        return None
    parts = found.groupdict("")
    revision, path = unquote(parts["revision"] or "main"), unquote(parts.get("path", ""))
    name = HubName(parts["repository"], revision, path, parts.get("tag", ""))
    return name if stays_inside(name.revision) and (not name.path or stays_inside(name.path)) else None


class HubUnavailable(LoadError):
    """The Hub gave no answer about the repository, so a cached copy may stand in."""


class RepositoryMissing(LoadError):
    """The Hub has no such repository, or hides it. The name may be mistyped."""


class PathMissing(LoadError):
    """The repository has no such revision, file or folder."""


class RevisionMissing(PathMissing):
    """The repository has no such revision."""


def unavailable(name: HubName, cause: str, remedy: str = "Check the network and try again") -> HubUnavailable:
    return HubUnavailable(
        f"{name} is not cached, and the Hub cannot be reached: {cause}. {remedy}, or use a local file."
    )


def impostor(name: HubName) -> HubUnavailable:
    """Return the error for an answer that cannot be the Hub's."""
    return unavailable(name, "something else answered in its place, as a proxy or a login page does")
