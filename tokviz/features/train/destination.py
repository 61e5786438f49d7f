"""Where a trained tokenizer goes, and putting it there whole or not at all."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path, PurePath

from tokviz.features.train.result import Training
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError, LoadError
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.wording import is_offered, option
from tokviz.runtime.writing import folder_written_whole

_NAME = re.compile(
    r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[^-./\\:*?\"<>|][^/\\:*?\"<>|]{0,79}(?<![. ])", re.I
)
_VOCABULARIES = {"tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt", "byte.json"}
_COMPANIONS = {
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
    *("chat_template.jinja", "new_tokens.json", "README.md", ".DS_Store", "Thumbs.db"),
}


class AlreadyExists(InputError):
    """The folder holds a tokenizer, and replacing it was not asked for."""


def default_name(corpus: Sequence[Path], recipe: str, base: str | None = None) -> str:
    """As in `wiki-byte-bpe`, `wiki-like-gpt2` or `wiki-gpt2-extended`.

    Never the recipe alone, since `bytes` would hide the built-in.
    """
    if base is not None:
        path = base.split(" (")[0].removeprefix(TRANSFORMERS).removesuffix("tokenizer.json")
        model = re.sub(r"\W+", "-", PurePath(path).name)[:28].strip("-") or "tokenizer"
        recipe = f"like-{model}" if recipe == "like" else f"{model}-extended"
    stem = Path(os.path.abspath(corpus[0])).name.split(".")[0] if corpus else ""  # noqa: PTH100
    return "{}-{}".format(
        re.sub(r"[\s/\\:*?\"<>|-]+", "-", stem)[:40].strip("-").lstrip("_-") or "my", recipe
    )


def unused_name(models: Path, name: str) -> str:
    """The name, or else the first of `name-2`, `name-3` and so on that is free or an empty folder."""
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in names if _is_free(models / each))


def place(out: str | Path | None, name: str | None, default: str, access: Access) -> tuple[Path, str]:
    """The folder, and the source that loads it."""
    models = access.settings.models
    if out is not None and name is not None:
        raise InputError("There is both a name and an output folder. Give one of them.")
    if out is not None:
        folder = Path(out).expanduser()
        if (real := Path(os.path.realpath(folder))).parent == Path(os.path.realpath(models)):
            _check_hides_nothing(real.name)
        return folder, str(folder)
    folder = named_folder(models, default if name is None else name)
    if name is not None:
        _check_hides_nothing(name)
    # A path comes before a name.
    hidden = access.settings.trust.may_see_paths and Path(folder.name).exists()
    return folder, str(folder) if hidden else folder.name


def named_folder(models: Path, name: str) -> Path:
    if not _NAME.fullmatch(name) or not name.isprintable() or (models / name).is_symlink():
        raise InputError(
            f"{name!r} cannot name a folder inside models/. Use a plain name such as my-tokenizer"
            + (f", or give a path with {option('out')}." if is_offered("out") else ".")
        )
    return models / name


def check_writable(folder: Path, force: bool, corpus: Sequence[Path]) -> None:
    """Refuse a place that cannot be written, or where writing would destroy more than a tokenizer."""
    try:
        real = folder.resolve()
        home = next(parent for parent in [*real.parents, real] if parent.exists())
        if real.exists() and not real.is_dir():
            raise InputError(f"{folder} is a file. Name a folder for the tokenizer.")
        if _holds(real, Path.cwd()):
            raise InputError(f"{folder} is or holds the working directory. Name a new folder inside it.")
        if any(_holds(real, file) for file in corpus):
            raise InputError(f"{folder} holds the corpus. Name another folder for the tokenizer.")
        if not home.is_dir() or not os.access(home, os.W_OK):
            raise InputError(f"{folder} cannot be made: {home} is no writable folder. Choose another place.")
        _check_replaceable(folder, force)
    except OSError as error:
        raise _unwritable(folder, error) from error


def check_spares(folder: Path, source: str, access: Access) -> None:
    """Refuse the place of the tokenizer that the training starts from."""
    # They bring NumPy, which a recipe's training does not need.
    from tokviz.loading.objects import IN_MEMORY
    from tokviz.loading.sources import resolve

    with suppress(LoadError):  # One that was built in memory has no place.
        target = resolve(source.removeprefix(TRANSFORMERS).removesuffix(IN_MEMORY).strip(), access)
        if isinstance(target, Path) and _holds(folder, target):
            raise InputError(
                f"{folder} holds the tokenizer to start from. Name another folder for the new one."
            )


def save(training: Training, files: Mapping[str, str], force: bool, corpus: Sequence[Path]) -> Training:
    """The training, told whether it took another tokenizer's place."""
    folder = training.path
    check_writable(folder, force, corpus)  # Hours may have passed since it was first checked.
    replaced = folder.exists() and any(folder.iterdir())
    write_folder(folder, files, force)
    return replace(training, replaced=replaced)


def write_folder(folder: Path, files: Mapping[str, str], force: bool = False) -> None:
    try:
        with folder_written_whole(folder.resolve(), replace=force) as new:
            for name, text in files.items():
                (new / name).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTEMPTY) and not force:
            _check_replaceable(folder, force)  # Another training was saved there a moment ago.
        raise _unwritable(folder, error) from error


def _is_free(folder: Path) -> bool:
    with suppress(OSError):
        return not folder.is_symlink() and not any(folder.iterdir())
    return not os.path.lexists(folder)


def _holds(folder: Path, path: Path) -> bool:
    """Not told by names, since on macOS `Base` and `base` are one folder."""
    real = path.resolve()
    try:
        return any(each.exists() and each.samefile(folder) for each in [real, *real.parents])
    except OSError:  # The folder is not there yet.
        return False


def _check_hides_nothing(name: str) -> None:
    from tokviz.loading.sources import name_problem

    if problem := name_problem(name):
        raise InputError(f"{problem} Choose another name, such as my-tokenizer.")


def _check_replaceable(folder: Path, force: bool) -> None:
    entries = sorted(folder.iterdir()) if folder.exists() else []
    if not entries:
        return
    others = [each.name for each in entries if each.name not in _VOCABULARIES | _COMPANIONS or each.is_dir()]
    if others or not any(each.name in _VOCABULARIES for each in entries):
        raise InputError(
            f"{folder} already exists and holds {(others or [entries[0].name])[0]}, so it is not just a "
            "tokenizer, and is never replaced. Choose another folder."
        )
    if not force:
        remedy = f", or replace it with {option('force', True)}" if is_offered("force") else ""
        raise AlreadyExists(f"{folder} already exists. Choose another name{remedy}.")


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"{folder} cannot be written: {error.strerror}. Choose another place.")
