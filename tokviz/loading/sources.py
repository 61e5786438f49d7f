"""Resolve a source string, and list the sources that a picker offers. Nothing here asks the network."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os.path import expanduser, lexists
from pathlib import Path

from tokviz.backends.tiktoken import encodings
from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import cached_repositories
from tokviz.loading.hub.name import HubName, parse_hub_name
from tokviz.loading.uploads import PREFIX, Upload, find_upload, label
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import TRANSFORMERS, WELL_KNOWN, WHERE_THE_KEY_IS

# Prefixes that force one kind of source, whatever paths exist. For the Hub it is `hf://`.
IN_MODELS = "models:"
BUILT_IN = "builtin:"
SERVER = "server:"  # Only `diff` takes it, and never passes it on to be loaded.

# The Hub also serves these well-known repositories without their organization.
_BARE_HUB_NAMES = ("gpt2", "bert-base-uncased", "t5-small", "xlm-roberta-base")
_LONGEST = 4096
_PATH_START = re.compile(r"[/\\.~]|[A-Za-z]:[/\\]|file:")
# As the makers' own APIs, Bedrock, Vertex and OpenRouter write them.
_UNPUBLISHED = re.compile(
    r"(?:(?:anthropic|google|gemini|models)/|(?:\w+\.)?anthropic\.)?(claude|gemini)(?:[-\d ][\w.:@ -]*)?",
    re.IGNORECASE,
)
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|chatgpt-|codex-|o\d\b)[\w.:-]*", re.IGNORECASE)
_MOST_OWN_UPLOADS = 50
_MERGES_FILES = ("merges.txt", "vocab.bpe")  # The file with the ids stands for the pair.


@dataclass(frozen=True)
class BuiltIn:
    """`bytes`, or a tiktoken encoding or model name."""

    name: str


Target = Path | Upload | BuiltIn | HubName


def resolve(source: str, access: Access) -> Target:
    """Return what a source names: an upload, a path, an entry of `models/`, a built-in or a repository.

    In public mode, no answer depends on a file outside `models/`.
    """
    settings = access.settings
    if not source or len(source) > _LONGEST:
        raise LoadError(
            f"The tokenizer's name is {'too long' if source else 'empty'}. Name one, as in gpt-4o."
        )
    if source.startswith(SERVER):
        raise LoadError(
            "A server is no tokenizer, and only diff can ask one, on the command line or in Python: "
            "tokviz diff -t MODEL -t server:URL. Here, name the model's tokenizer."
        )
    if source.startswith(PREFIX):
        return find_upload(source, access)
    if source.startswith(IN_MODELS):
        if entry := _in_models(source.removeprefix(IN_MODELS), access):
            return entry
        raise LoadError(f"{source} is not in the models folder. Check the spelling, or pick from the list.")
    if source.startswith(BUILT_IN):
        if is_built_in(name := source.removeprefix(BUILT_IN)):
            return BuiltIn(name)
        raise LoadError(f"{source} is not built in. Name one that is, such as bytes or o200k_base.")
    # Unlike `Path.exists`, `lexists` takes any name, and finds a broken link, which is then reported as one.
    if settings.trust.may_read_path(source) and lexists(path := Path(expanduser(source))):  # noqa: PTH111
        return path.absolute()
    if entry := _in_models(source, access):
        return entry
    if is_built_in(source):
        return BuiltIn(source)
    hub_name = None if _looks_like_path(source) else parse_hub_name(source)
    # An organization may yet publish a repository under such a name.
    if not (hub_name and "/" in hub_name.repository) and (error := unpublished(source)):
        raise error
    if _OPENAI_MODEL.fullmatch(source) and not (_looks_like_path(source) or is_built_in(source.lower())):
        error = LoadError(
            f"tiktoken does not know {source}. Upgrade it, or name o200k_base, the encoding of OpenAI's "
            "models since GPT-4o."
        )
        error.mistyped, error.suggestion = source, "o200k_base"
        raise error
    if hub_name:
        return hub_name
    raise _unknown(source, access)


def is_built_in(name: str) -> bool:
    return name == "bytes" or encodings.is_known(name)


def unpublished(source: str) -> LoadError | None:
    """Return an error if the source names a Claude or Gemini model, whose tokenizer is not published."""
    found = _UNPUBLISHED.fullmatch(source)
    if not found or source.endswith((".json", ".gguf", ".txt", ".model", ".tiktoken")):
        return None
    maker, call = ("Anthropic", "count_tokens") if found[1].lower() == "claude" else ("Google", "countTokens")
    return LoadError(
        f"The tokenizer of {source} is not published, so tokviz cannot show it. "
        f"For a count, use {call} in {maker}'s API."
    )


def is_trusted(target: Target, access: Access) -> bool:
    """Return whether the target may run outside a worker. Others may hang, crash or fill the memory."""
    if isinstance(target, HubName):
        return access.settings.trust.trusts_repository(str(target))
    return not isinstance(target, Upload) or access.settings.trust.trusts_uploads


def _in_models(name: str, access: Access) -> Path | None:
    """Return the path of a visible entry of `models/`, or None."""
    name = name.rstrip("/")
    if file_names.stays_inside(name) and "/." not in f"/{name}" and lexists(access.settings.models / name):
        return (access.settings.models / name).absolute()
    return None


def _looks_like_path(source: str) -> bool:
    first, *rest = source.split("/")
    is_file_name = not rest and (
        file_names.is_vocabulary(first) or first.endswith((".json", ".gguf", ".txt"))
    )
    in_models = bool(rest) and first == "models"
    return bool(_PATH_START.match(source)) or "\\" in source or is_file_name or in_models


def _unknown(source: str, access: Access) -> LoadError:
    """Return the error for a source that names nothing, in words that suit the caller's access."""
    if re.match("https?://", source) and not re.match(r"https?://(huggingface|hf)\.co/", source):
        return LoadError(
            f"{source} is not on the Hub. Download the tokenizer's files and use those. "
            f"For a running llama.cpp or vLLM, the command diff takes {SERVER}URL."
        )
    if access.settings.trust.lacks_key:
        return LoadError(
            f"{source} is not a name that this server offers, and a path needs its key. {WHERE_THE_KEY_IS}"
        )
    if not access.settings.trust.may_see_paths:
        return LoadError(
            f"{source} is not a name that this server offers, and a public server reads no paths. "
            "Pick one from the list, name a Hub repository as org/name, or upload the files."
        )
    if _looks_like_path(source):
        return LoadError(f"{source} does not exist. Check the path and the working directory.")
    return LoadError(
        f"{source} is no path, no name in {access.settings.models}/ and no built-in, and is not written "
        "like a Hub repository. Check the spelling; a repository is org/name or org/name@revision."
    )


def offered_sources(access: Access) -> list[str]:
    """Return the sources that a picker offers. What visitors have loaded is never among them."""
    cached = cached_repositories() if access.settings.trust.may_use_hub_account else []
    published = [published_source(name, access) for name in (*cached, *WELL_KNOWN)]
    return list(dict.fromkeys([*local_sources(access), access.settings.tokenizer, *published]))


def local_source(name: str, access: Access) -> str:
    """Return the source of an entry of `models/`: its name, or `models:NAME` where a path hides it."""
    return (
        name if _resolves_to(name, (access.settings.models / name).absolute(), access) else IN_MODELS + name
    )


def published_source(name: str, access: Access) -> str:
    """Return the source of a built-in or a repository: its name, with a prefix where a folder hides it."""
    if is_built_in(name):
        return name if _resolves_to(name, BuiltIn(name), access) else BUILT_IN + name
    return name if _resolves_to(name, HubName(name), access) else f"hf://{name}"


def own_uploads(own_sources: Sequence[str], access: Access) -> list[tuple[str, str, float]]:
    """Return the label, source and time of each of a browser's uploads that still exists."""
    found = []
    for source in own_sources[:_MOST_OWN_UPLOADS]:
        with suppress(LoadError, OSError):
            found.append((label(source, access), source, find_upload(source, access).root.stat().st_mtime))
    return found


def local_sources(access: Access) -> list[str]:
    """Return the sources in `models/`. No file is opened, so a damaged one is listed too."""
    try:
        entries = sorted(access.settings.models.iterdir(), key=lambda entry: entry.name.casefold())
    except OSError:
        return []
    return [local_source(entry.name, access) for entry in entries if _is_listed(entry.name)]


def name_problem(name: str) -> str | None:
    """Return why a tokenizer cannot be saved in `models/` under this name, or None if it can."""
    lowered = name.lower()  # macOS and Windows find a folder in any case.
    if lowered in _BARE_HUB_NAMES or is_built_in(lowered):
        return f"{name} is the name of a built-in or well-known tokenizer, which it would hide."
    if name != name.strip() or name.startswith((PREFIX, TRANSFORMERS)) or not _is_listed(name):
        return f"{name!r} is not a name that the picker would list."
    return None


def closest_choice(mistyped: str, access: Access) -> str | None:
    """Return the offered source that is spelled most like `mistyped`, or else one that starts with it."""
    from rapidfuzz.distance import OSA  # Two swapped letters are one slip.

    known = [each for each in offered_sources(access) if each != mistyped]
    spellings = {spelling.lower(): each for each in known for spelling in (each.rpartition("/")[2], each)}
    likeness = {each: OSA.normalized_similarity(mistyped.lower(), each) for each in spellings}
    close = [each for each in spellings if likeness[each] >= 0.75]
    longer = [each for each in spellings if re.match(rf"{re.escape(mistyped.lower())}[-_]", each)]
    best = max(close or longer, key=likeness.__getitem__, default="")
    return spellings.get(best)


def _resolves_to(source: str, target: Target, access: Access) -> bool:
    try:
        return resolve(source.removeprefix(TRANSFORMERS).strip(), access) == target
    except LoadError:
        return False


def _is_listed(name: str) -> bool:
    return not (
        name.startswith((".", "__"))
        or name.lower().endswith((".md", "thumbs.db", "desktop.ini"))
        or name in (*file_names.CONFIGURATION, *_MERGES_FILES)
    )
