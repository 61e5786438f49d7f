"""The sources that a picker offers."""

from collections.abc import Sequence
from contextlib import suppress

from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import cached_repositories
from tokviz.loading.hub.name import HubName
from tokviz.loading.resolve import BUILT_IN, IN_MODELS, BuiltIn, Target, is_built_in, resolve
from tokviz.loading.uploads.stored import PREFIX, find_upload, label
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import TRANSFORMERS, WELL_KNOWN

_MOST_OWN = 50
_HALVES = ("merges.txt", "vocab.bpe")  # The file with the ids stands for the pair.


def choices(access: Access) -> list[str]:
    """In public mode the list is the same whatever visitors have loaded, and no cache is read."""
    cached = cached_repositories() if access.settings.trust.may_use_hub_account else []
    published = [published_source(name, access) for name in (*cached, *WELL_KNOWN)]
    return list(dict.fromkeys([*local_sources(access), access.settings.tokenizer, *published]))


def local_source(name: str, access: Access) -> str:
    """Return the source of an entry of `models/`: its name, or `models:NAME` where a path hides it."""
    return name if _loads(name, (access.settings.models / name).absolute(), access) else IN_MODELS + name


def published_source(name: str, access: Access) -> str:
    """Return the source of a built-in or a repository: its name, with a prefix where a folder hides it."""
    if is_built_in(name):
        return name if _loads(name, BuiltIn(name), access) else BUILT_IN + name
    return name if _loads(name, HubName(name), access) else f"hf://{name}"


def own_uploads(own_sources: Sequence[str], access: Access) -> list[tuple[str, str, float]]:
    """The label, source and time of each of a browser's uploads that still exists."""
    found = []
    for source in own_sources[:_MOST_OWN]:
        with suppress(LoadError, OSError):
            found.append((label(source, access), source, find_upload(source, access).stored_at))
    return found


def local_sources(access: Access) -> list[str]:
    """Everything in `models/`, by name alone: a damaged file is listed, and says so when it is loaded."""
    try:
        entries = sorted(access.settings.models.iterdir(), key=lambda entry: entry.name.casefold())
    except OSError:
        return []
    return [local_source(entry.name, access) for entry in entries if _is_listed(entry.name)]


def name_problem(name: str) -> str | None:
    """Why a tokenizer saved in `models/` under this name would hide another, or not be found by it."""
    lowered = name.lower()  # macOS and Windows find a folder in any case.
    if lowered == "gpt2" or is_built_in(lowered):
        return f"{name} is the name of a built-in or well-known tokenizer, which it would hide."
    if name != name.strip() or name.startswith((PREFIX, TRANSFORMERS)) or not _is_listed(name):
        return f"{name!r} is not a name that the picker would list."
    return None


def closest_choice(mistyped: str, access: Access) -> str | None:
    from difflib import get_close_matches

    known = [each for each in choices(access) if each != mistyped]
    spellings = {spelling.lower(): each for each in known for spelling in (each.rpartition("/")[2], each)}
    return next((spellings[each] for each in get_close_matches(mistyped.lower(), spellings, 1, 0.8)), None)


def _loads(source: str, target: Target, access: Access) -> bool:
    try:
        return resolve(source.removeprefix(TRANSFORMERS).strip(), access) == target
    except LoadError:
        return False


def _is_listed(name: str) -> bool:
    return not (
        name.startswith((".", "__"))
        or name.lower().endswith((".md", "thumbs.db", "desktop.ini"))
        or name in (*file_names.CONFIGURATION, *_HALVES)
    )
