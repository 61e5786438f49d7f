"""A trained tokenizer's folder: where it goes, saving it whole or not at all, and its files.

Whatever brings NumPy is imported inside a function, since the folder is chosen before the training.
"""

import dataclasses
import errno
import inspect
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import tokenizers

from tokviz import __version__
from tokviz.corpus.texts import Corpus
from tokviz.features.train.plan import TrainOptions
from tokviz.features.train.recipes import SEGMENTED_IDS
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError, LoadError
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.wording import is_offered, option
from tokviz.runtime.writing import folder_written_whole

if TYPE_CHECKING:
    from tokviz.features.train.extension import NewToken
    from tokviz.features.train.result import Extension, Training

Files = Mapping[str, str]  # Each file's text, by name.

_LOAD = """from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")  # The path of this folder.
"""
_PLAIN_USE = (
    "It gives the same ids as tokviz, with no further step.",
    f'```python\n{_LOAD}ids = tokenizer("Hello, world!")["input_ids"]\n```',
)
_RESIZE = """import json

import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("MODEL")  # The model of the old tokenizer.
with open("new_tokens.json", encoding="utf-8") as file:
    new_tokens = json.load(file)

# A model may have spare rows. They are never cut off, and those that new tokens take are set below too.
if model.get_input_embeddings().num_embeddings < {rows}:
    model.resize_token_embeddings({rows}, mean_resizing=False)
output = model.get_output_embeddings()  # It may or may not share the input's weights.
with torch.no_grad():
    for table in (model.get_input_embeddings().weight, output.weight, output.bias):
        if table is not None:
            for token in new_tokens:
                table[token["id"]] = table[token["old_ids"]].mean(dim=0)
"""

# A folder name that every system takes: no Windows device, separator, leading dot or trailing space.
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


def choose_folder(
    options: TrainOptions, default: str, corpus: Sequence[Path], base: str | None, access: Access
) -> tuple[Path, str]:
    """Return the folder to write and the source that will load it, or refuse them before any work is done.

    `default` is the name to use if none is given, and `base` the source of the tokenizer to start from.
    """
    trust = access.settings.trust
    if options.force and not trust.may_replace_models:
        raise InputError("You may not replace a tokenizer on this server. Choose another name.")
    folder, source = _folder_and_source(options.out, options.name, default, access)
    if not trust.may_write_models:  # It will be stored as an upload, and only the name is used.
        return folder, source
    if options.rename_if_taken and options.name is None:
        _check_writable(unused_folder(folder), False, corpus)
        return folder, source
    if base is not None:
        _check_spares(folder, base, access)
    _check_writable(folder, options.force, corpus)
    return folder, source


def save(
    training: "Training",
    files: Files,
    corpus: Sequence[Path],
    options: TrainOptions,
    access: Access,
    before_saving: Callable[[str, Files], None],
) -> "Training":
    """Write the files whole or not at all, and return the training as saved.

    `before_saving` gets the folder's name and the files, and may raise to leave everything as it is.
    """
    from tokviz.loading.sources import local_source
    from tokviz.loading.uploads import store_folder

    wanted = training.path
    if not access.settings.trust.may_write_models:
        before_saving(wanted.name, files)
        with TemporaryDirectory() as scratch:
            write_folder(Path(scratch, wanted.name), files)
            return _with_source(training, store_folder(Path(scratch, wanted.name), wanted.name, access))

    may_rename = options.rename_if_taken and not options.force
    while True:  # Another training may take a name at any moment before this one is saved under it.
        folder = unused_folder(wanted) if may_rename else wanted
        before_saving(folder.name, files)
        try:
            _check_writable(folder, options.force, corpus)  # Hours may have passed since the first check.
            replaced = folder.exists() and any(folder.iterdir())
            write_folder(folder, files, options.force)
            break
        except AlreadyExists:
            if not may_rename:
                raise
    training = replace(training, path=folder, replaced=replaced)
    if options.name is not None and folder != wanted:
        note = f"The name {wanted.name} was taken in the meantime, so this is saved as {folder.name}."
        training = replace(training, notes=[note, *training.notes])
    return _with_source(training, local_source(folder.name, access)) if options.rename_if_taken else training


def write_folder(folder: Path, files: Files, force: bool = False) -> None:
    """Write the files beside the folder, then move them into place. Only `force` replaces anything."""
    try:
        with folder_written_whole(folder.resolve(), replace=force) as new:
            for name, text in files.items():
                (new / name).write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTEMPTY) and not force:
            _check_replaceable(folder, force)  # Another training was saved there a moment ago.
        raise _unwritable(folder, error) from error


def _with_source(training: "Training", source: str) -> "Training":
    own = [replace(score, tokenizer=source) for score in training.scores[:1]]
    return replace(training, source=source, scores=own + training.scores[1:])


def default_name(corpus: Sequence[Path], recipe: str, base: str | None = None) -> str:
    """Return a folder's default name, as in `wiki-byte-bpe`, `wiki-like-gpt2` or `wiki-gpt2-extended`.

    It is never the recipe alone, since `bytes` would hide the built-in.
    """
    if base is not None:
        path = base.split(" (")[0].removeprefix(TRANSFORMERS).removesuffix("tokenizer.json")
        model = re.sub(r"\W+", "-", PurePath(path).name)[:28].strip("-") or "tokenizer"
        recipe = f"like-{model}" if recipe == "like" else f"{model}-extended"
    stem = Path(os.path.abspath(corpus[0])).name.split(".")[0] if corpus else ""  # noqa: PTH100
    stem = re.sub(r"[\s/\\:*?\"<>|-]+", "-", stem)[:40].strip("-").lstrip("_-")
    return f"{stem or 'my'}-{recipe}"


def unused_folder(folder: Path) -> Path:
    """Return the first of `NAME`, `NAME-2`, `NAME-3` and so on that is free or an empty folder."""
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(2))
    return next(filter(_is_free, chain([folder], numbered)))


def _folder_and_source(
    out: str | Path | None, name: str | None, default: str, access: Access
) -> tuple[Path, str]:
    """Return the folder that `out`, `name` or else `default` stands for, and the source that loads it."""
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
    """Return the folder of that name in `models`, and refuse a name that could lead anywhere else."""
    if not _NAME.fullmatch(name) or not name.isprintable() or (models / name).is_symlink():
        raise InputError(
            f"{name!r} cannot name a folder inside models/. Use a plain name such as my-tokenizer"
            + (f", or give a path with {option('out')}." if is_offered("out") else ".")
        )
    return models / name


def _check_writable(folder: Path, force: bool, corpus: Sequence[Path]) -> None:
    """Refuse a folder that cannot be written, or where writing would destroy more than a tokenizer."""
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


def _check_spares(folder: Path, source: str, access: Access) -> None:
    """Refuse a folder that holds the tokenizer which the training starts from."""
    from tokviz.loading.objects import IN_MEMORY
    from tokviz.loading.sources import resolve

    with suppress(LoadError):  # One that was built in memory has no folder.
        target = resolve(source.removeprefix(TRANSFORMERS).removesuffix(IN_MEMORY).strip(), access)
        if isinstance(target, Path) and _holds(folder, target):
            raise InputError(
                f"{folder} holds the tokenizer to start from. Name another folder for the new one."
            )


def _is_free(folder: Path) -> bool:
    with suppress(OSError):
        return not folder.is_symlink() and not any(folder.iterdir())
    return not os.path.lexists(folder)


def _holds(folder: Path, path: Path) -> bool:
    """Return whether `path` is in `folder`. Names cannot tell, as on macOS `Base` and `base` are one."""
    real = path.resolve()
    try:
        return any(each.exists() and each.samefile(folder) for each in [real, *real.parents])
    except OSError:  # The folder is not there yet.
        return False


def _check_hides_nothing(name: str) -> None:
    """Refuse a name in `models/` that would hide a built-in, or that the picker would not list."""
    from tokviz.loading.sources import name_problem

    if problem := name_problem(name):
        raise InputError(f"{problem} Choose another name, such as my-tokenizer.")


def _check_replaceable(folder: Path, force: bool) -> None:
    """Refuse a folder that holds anything, unless that is just a tokenizer and `force` is set."""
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


def folder_files(engine: tokenizers.Tokenizer, training: "Training", corpus: Corpus) -> dict[str, str]:
    """Return the text of each file of the folder, by name."""
    files = {
        "tokenizer.json": engine.to_str(pretty=True),
        "tokenizer_config.json": _json(_configuration(training)),
        "README.md": _readme(training, corpus),
    }
    if training.options.steps.model == "bytes":
        files["byte.json"] = json.dumps({"kind": "byte"}) + "\n"
    if training.options.steps.model == "chars":
        pieces = {token_id: engine.id_to_token(token_id) for token_id in range(training.vocab_size)}
        ids = {piece: token_id for token_id, piece in pieces.items()}
        files["vocab.json"] = _json({"char_to_id": ids, "id_to_char": pieces, "vocab_size": len(pieces)})
    return files


def new_tokens_file(tokens: "Sequence[NewToken]") -> dict[str, str]:
    """Return an extension's `new_tokens.json`, with one token a line."""
    entries = ({"id": t.id, "piece": t.piece, "text": t.text, "old_ids": t.old_ids} for t in tokens)
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    return {"new_tokens.json": f"[\n{lines}\n]\n"}


def _configuration(training: "Training") -> dict[str, Any]:
    """Return the content of `tokenizer_config.json`."""
    from tokviz.backends import segmented

    plan = training.options
    own = plan.steps.inherited.configuration if plan.steps.inherited else plan.steps.specials
    listed: Any = own.get("additional_special_tokens", ())
    return {
        # The one class that runs tokenizer.json as it is, in transformers 4 and 5.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        "padding_side": "right",
        "truncation_side": "right",
        **own,
        "additional_special_tokens": [*listed, *plan.special_tokens],
        segmented.CONFIG_KEY: {"format": segmented.FORMAT, "recipe": plan.recipe, "segment": plan.segment},
    }


def _readme(training: "Training", corpus: Corpus) -> str:
    plan, size = training.options, training.corpus
    options = {each.name: getattr(plan, each.name) for each in dataclasses.fields(plan) if each.repr}
    options |= dataclasses.asdict(corpus.options)
    sections = [
        f"# A {'' if plan.steps.inherited else f'{plan.recipe} '}tokenizer of {training.vocab_size:,} tokens",
        f"{plan.steps.about} Made by tokviz {__version__} with tokenizers {tokenizers.__version__}.",
        "## Options",
        f"```json\n{_json(options)}```",
        "## Corpus",
        f"Files: {size.files:,}. Lines with text: {size.lines:,}. Size: {size.bytes:,} bytes as UTF-8."
        if size.files
        else "None.",
        *training.notes,
        "## Using it with transformers",
        *(_segmented_use(SEGMENTED_IDS in training.notes) if plan.segment else _PLAIN_USE),
        *(_resizing(training.extension) if training.extension else []),
    ]
    return "\n\n".join(sections) + "\n"


def _resizing(extension: "Extension") -> list[str]:
    return [
        "## Resizing the model",
        f"`new_tokens.json` lists the {extension.added:,} new tokens, from id {extension.first_id} on, "
        "each with the old ids that spelled it. Its `text` is null where it starts or ends inside a "
        "character. These lines start each new row at the mean of those ids' rows. The model then needs "
        "training on the new text, with its embeddings and its output layer unfrozen.",
        f"```python\n{_RESIZE.format(rows=extension.first_id + extension.added)}```",
    ]


def _segmented_use(ids_differ: bool) -> list[str]:
    from tokviz.backends import segmented

    code = (
        "import re\nfrom collections.abc import Sequence\nfrom itertools import accumulate, pairwise\n\n"
        f"{_LOAD}\n\n{inspect.getsource(segmented.chinese_words)}\n\n"
        "def encode(text):\n"
        "    words = chinese_words(text, tokenizer.all_special_tokens)\n"
        '    return tokenizer(words, is_split_into_words=True)["input_ids"]\n\n\n'
        'ids = encode("我们在北京学习中文。")\n'
    )
    advice = (
        "It was trained on Chinese that was split into words, and tokviz splits text in the same way. "
        "**transformers does not.** For the same ids,"
        if ids_differ
        else "It sets Chinese characters apart, so `AutoTokenizer` alone gives the same ids as tokviz, "
        "except around some very rare characters. To match there too,"
    )
    return [f"{advice} `pip install rjieba` and encode like this:", f"```python\n{code}```"]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
