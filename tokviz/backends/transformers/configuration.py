"""Read the configuration files in a model's folder, and add what they say to the tokenizer beside them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, normalizers
from tokenizers import Tokenizer as Engine

from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.backends.tokenizer_json.steps import Parts
from tokviz.backends.transformers.auto_worker import AutoWorker
from tokviz.backends.transformers.python_tokenizer import PythonBackend
from tokviz.core.backend import Backend, Profile
from tokviz.core.details import STANDARD_ROLES
from tokviz.runtime.errors import LoadError, damage_to, library_failure

_LFS_POINTER = b"version https://git-lfs"
_GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
USAGE_KEYS = ("padding_side", "truncation_side", "model_input_names", "clean_up_tokenization_spaces")

_MODEL, _GENERATION = "config.json", "generation_config.json"
_LARGEST_MODEL_FILE = 20 << 20
_NO_LIMIT = 10**12  # transformers writes 1e30 for a length that is not known.


@dataclass(frozen=True)
class Configuration:
    """All that a folder's configuration files say."""

    folder: Path
    values: dict[str, Any]  # tokenizer_config.json, with the older files merged in as transformers does.
    model_type: str | None
    chat_templates: dict[str, str]
    model: dict[str, Any]  # The fields of a Profile that config.json and generation_config.json state.
    sentence_transformers_max_length: int | None
    sentence_transformers_lower_case: bool

    @property
    def class_name(self) -> str | None:
        name = self.values.get("tokenizer_class")
        return name if isinstance(name, str) else None

    @property
    def has_own_code(self) -> bool:
        classes = self.values.get("auto_map")
        return bool(classes.get("AutoTokenizer") if isinstance(classes, dict) else classes)

    def profile(self, type_name: str) -> Profile:
        """Return the profile as the files state it, without any defaults of the class."""
        usage = {key: self.values[key] for key in USAGE_KEYS if key in self.values}
        usage["additional_special_tokens"] = [token.content for token in _listed_tokens(self.values)]
        return Profile(
            type=type_name,
            roles={role: token.content for role, token in _named_tokens(self.values).items()},
            max_length=length_limit(self.values.get("model_max_length", self.values.get("max_len"))),
            chat_templates=self.chat_templates,
            sentence_transformers_max_length=self.sentence_transformers_max_length,
            sanitize_control_tokens=bool(self.values.get("sanitize_control_tokens")),
            chat_control_tokens=token_names(self.values.get("chat_control_tokens")),
            usage=usage,
            **self.model,
        )


def read_object(file: Path) -> dict[str, Any]:
    """Return the object in a JSON file, or an empty one if there is no such file."""
    return parse_object(file.read_bytes(), str(file)) if file.is_file() else {}


def parse_object(written: bytes, name: str) -> dict[str, Any]:
    if written.startswith(_LFS_POINTER):
        raise LoadError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` beside it.")
    with damage_to(name, "configuration file"):
        return dict(json.loads(written).items())


def read_configuration(folder: Path) -> Configuration | None:
    """Return the folder's configuration, or None if it has none."""
    values = read_object(folder / "tokenizer_config.json")
    model_files, model = _read_model_files(folder)
    if _MODEL in model_files.get("unreadable_files", ()) and not (folder / "tokenizer.json").is_file():
        model = read_object(folder / _MODEL)  # Here it may name the class that makes the ids.
    if "added_tokens_decoder" not in values:
        values |= read_object(folder / "special_tokens_map.json")
        if added := read_object(folder / "added_tokens.json"):
            values["added_tokens_decoder"] = {
                str(token_id): {"content": name} for name, token_id in added.items()
            }
    if model.get("tokenizer_class"):
        values.setdefault("tokenizer_class", model["tokenizer_class"])
    model_type = model.get("model_type") if isinstance(model.get("model_type"), str) else None
    with library_failure(LoadError, f"The chat template in {folder} is malformed ({{cause}}). Fix it."):
        templates = _chat_templates(folder, values.get("chat_template"))
    embedding = read_object(folder / "sentence_bert_config.json")
    max_length = _sentence_transformers_max_length(embedding)
    lower_case = bool(embedding.get("do_lower_case"))
    if not (values or model_type or templates or max_length or lower_case or model_files):
        return None
    return Configuration(folder, values, model_type, templates, model_files, max_length, lower_case)


def with_configuration(backend: Backend, config: Configuration, auto: AutoWorker | None = None) -> Backend:
    """Return the backend with the configuration's special tokens, roles, length and chat templates.

    `auto` is for a file that `AutoTokenizer` would read too: then the details are the class's.
    """
    if type(backend) is not JsonBackend:  # Other formats hold all that they need, and a GGUF its model too.
        if config.model and not backend.profile.type.startswith("GGUF"):
            backend.profile = replace(backend.profile, **config.model)
        return backend
    message = f"The special tokens configured in {config.folder} are malformed ({{cause}}). Fix them."
    with library_failure(LoadError, message):
        _add_missing_tokens(backend.engine, config.values)
    generic = config.class_name in (None, *_GENERIC_CLASSES) and not config.model_type
    type_name = "TokenizersBackend" if generic else config.class_name or "Tokenizer"
    written = config.profile(type_name)
    profile: Profile | Callable[[], Profile] = written
    if not auto or not (config.values or config.model_type):
        own = backend.profile
        profile = replace(written, type=own.type, roles={**own.roles, **written.roles})
    elif not generic and not config.has_own_code:  # Only then has a class of transformers defaults to add.
        profile = partial(auto.complete_profile, written)
    split_special_tokens = bool(config.values.get("split_special_tokens"))
    return JsonBackend(backend.engine, profile, split_special_tokens=split_special_tokens)


def with_lower_case(backend: Backend, config: Configuration | None) -> Backend:
    """Apply `do_lower_case` of `sentence_bert_config.json` to a new backend, as sentence-transformers 6 does.

    That puts `Lowercase` before an engine's normalizer, and sets a switch on a class written in Python.
    """
    if not (config and config.sentence_transformers_lower_case):
        return backend
    changes_ids = False
    if isinstance(backend, PythonBackend):
        before = backend.revealed_pieces("Aa")
        backend = backend.with_lower_case()
        changes_ids = backend.revealed_pieces("Aa") != before
    elif isinstance(backend, JsonBackend):
        if any(step["type"] == "Lowercase" for step in Parts.of(backend.engine).normalizers):
            return backend
        own, lower_case = backend.engine.normalizer, normalizers.Lowercase()
        changes_ids = not own or own.normalize_str("A") != own.normalize_str("a")  # BERT's may do it itself.
        backend.engine.normalizer = normalizers.Sequence([lower_case, own]) if own else lower_case
    if changes_ids:
        backend.auto_tokenizer_omits = (
            "sentence-transformers puts a text in lower case first, as do_lower_case in "
            "sentence_bert_config.json asks. AutoTokenizer does not, and gives other ids for capitals."
        )
    return backend


def length_limit(written: Any) -> int | None:
    """Return a configured maximum length, or None if it is no number or stands for "unknown"."""
    return int(written) if isinstance(written, int | float) and 0 < written < _NO_LIMIT else None


def token_names(written: Any) -> tuple[str, ...] | None:
    """Return a configured list of tokens, or None if there is none."""
    return tuple(map(str, written)) if isinstance(written, list | tuple) else None


def _sentence_transformers_max_length(settings: dict[str, Any]) -> int | None:
    """Return the length at which it cuts. One among the tokenizer's arguments wins over the module's."""
    arguments = settings.get("tokenizer_args") or settings.get("processor_kwargs")
    if isinstance(arguments, dict) and "model_max_length" in arguments:
        return length_limit(arguments["model_max_length"])
    return length_limit(settings.get("max_seq_length"))


def _chat_templates(folder: Path, written: Any) -> dict[str, str]:
    """Return the templates by name: from template files, else the configuration, else a processor's file."""
    files = {file.stem: file for file in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    files = {"default": folder / "chat_template.jinja"} | files
    if found := {name: file.read_text("utf-8-sig") for name, file in files.items() if file.is_file()}:
        return found
    return named_templates(written or read_object(folder / "chat_template.json").get("chat_template") or {})


def named_templates(written: Any) -> dict[str, str]:
    """Return templates by name. transformers holds one template, a list of named ones, or a dict."""
    if isinstance(written, str):
        return {"default": written}
    if isinstance(written, list):
        written = {entry["name"]: entry["template"] for entry in written}
    if not all(isinstance(text, str) for item in written.items() for text in item):
        raise ValueError("a name or a template is not text")
    return dict(written)


def _token(written: Any, **forced: bool) -> AddedToken:
    """Return the token for a name or a dict in a configuration, with the flags in `forced` overruled."""
    fields = {"content": written} if isinstance(written, str) else written
    return AddedToken(fields["content"], **{flag: fields[flag] for flag in _FLAGS if flag in fields} | forced)


def _named_tokens(values: dict[str, Any]) -> dict[str, AddedToken]:
    """Return the special tokens by role, in the order in which transformers numbers missing ones."""
    named = {role: values.get(role) for role in STANDARD_ROLES}
    named |= {role: written for role, written in values.items() if role.endswith("_token")}
    for key in ("model_specific_special_tokens", "extra_special_tokens"):
        if isinstance(values.get(key), dict):
            named |= values[key]
    return {
        role: _token(written, special=True)
        for role, written in named.items()
        if written and isinstance(written, str | dict)
    }


def _listed_tokens(values: dict[str, Any]) -> list[AddedToken]:
    """Return the special tokens without a role. Of the two keys for them, the new may hold roles instead."""
    lists = (values.get(key) for key in ("extra_special_tokens", "additional_special_tokens"))
    listed = next((each for each in lists if each and isinstance(each, list)), [])
    return [_token(written, special=True) for written in listed]


def _add_missing_tokens(engine: Engine, values: dict[str, Any]) -> None:
    """Add the configured tokens. One that the engine has keeps its flags, but may become special."""
    numbered = sorted(values.get("added_tokens_decoder", {}).items(), key=lambda item: int(item[0]))
    named, listed = _named_tokens(values).values(), _listed_tokens(values)
    known = {token.content: token for token in engine.get_added_tokens_decoder().values()}
    changed: dict[str, AddedToken] = {}
    for token in [*(_token(written) for _, written in numbered), *named, *listed]:
        if token.content not in known:
            known[token.content] = changed[token.content] = token
        elif token.special and not known[token.content].special:
            known[token.content].special = True
            changed[token.content] = known[token.content]
    if changed:
        engine.add_tokens(list(changed.values()))


def _read_model_files(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the fields of a Profile that the model's files state, and the whole of `config.json`.

    No id depends on them, so a file that cannot be read is noted and stops nothing.
    """
    files = {name: _read_leniently(folder / name) for name in (_GENERATION, _MODEL)}
    unreadable = [name for name, keys in files.items() if keys is None]
    model, stops = files[_MODEL] or {}, {}
    for name, keys in files.items():
        if (ids := stop_ids_in(keys or {})) is None:
            unreadable.append(name)
        elif ids:
            stops[name] = ids
    # What a damaged generation_config.json was meant to say is not known, and it would overrule the other.
    stated_in = None if _GENERATION in unreadable else next(iter(stops), None)
    fields = {
        "model_vocab_size": vocab_size_in(model),
        "unreadable_files": tuple(unreadable),
        "encoder_decoder": model.get("is_encoder_decoder") is True,
    }
    stated = {"stop_ids": stops[stated_in], "stops_stated_in": stated_in} if stated_in else {}
    return {name: value for name, value in fields.items() if value} | stated, model


def stop_ids_in(keys: dict[str, Any]) -> tuple[int, ...] | None:
    """Return the ids in `eos_token_id`, or None if it holds something else."""
    written: Any = next(
        (each for section in _sections(keys) if (each := section.get("eos_token_id")) is not None), []
    )
    ids = written if isinstance(written, list) else [written]
    whole = all(type(each) is int or (type(each) is float and each.is_integer()) for each in ids)
    return tuple(dict.fromkeys(map(int, ids))) if whole else None


def vocab_size_in(keys: dict[str, Any]) -> int | None:
    """Return the model's number of text tokens.

    In a model of several media, the plain `vocab_size` may be outdated, or count the codes of sounds.
    """
    sizes = (
        section.get(key) for section in reversed(_sections(keys)) for key in ("text_vocab_size", "vocab_size")
    )
    return next((size for size in sizes if type(size) is int and size > 0), None)


def _sections(keys: dict[str, Any]) -> list[dict[str, Any]]:
    return [keys, text] if isinstance(text := keys.get("text_config"), dict) else [keys]


def _read_leniently(file: Path) -> dict[str, Any] | None:
    """Return the object in a JSON file: an empty one if it is missing, and None if it cannot be read."""
    try:
        if not file.is_file():
            return None if file.is_symlink() else {}
        keys = json.loads(file.read_bytes()) if file.stat().st_size <= _LARGEST_MODEL_FILE else None
    except (OSError, ValueError, RecursionError):
        return None
    return keys if isinstance(keys, dict) else None
