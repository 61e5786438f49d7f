"""What the transformers configuration in a folder adds to the `tokenizer.json` beside it."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, normalizers
from tokenizers import Tokenizer as Engine

from tokviz.backends.damage import damage_to
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.backends.tokenizer_json.steps import Parts
from tokviz.backends.transformers.class_defaults import ClassDefaults, length_limit
from tokviz.backends.transformers.model_files import MODEL, ModelFiles, read_model_files
from tokviz.backends.transformers.split_special_tokens import LiteralBackend
from tokviz.core.backend import Backend, Profile
from tokviz.core.details import STANDARD_ROLES
from tokviz.runtime.errors import LoadError, library_failure

_LFS_POINTER = b"version https://git-lfs"
_GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
USAGE_KEYS = ("padding_side", "truncation_side", "model_input_names", "clean_up_tokenization_spaces")


@dataclass(frozen=True)
class Configuration:
    values: dict[str, Any]  # tokenizer_config.json, with the older files merged in as transformers does.
    model_type: str | None
    chat_templates: dict[str, str]
    folder: Path
    sentence_transformers_max_length: int | None
    sentence_transformers_lower_case: bool
    model: ModelFiles

    @property
    def class_name(self) -> str | None:
        name = self.values.get("tokenizer_class")
        return name if isinstance(name, str) else None

    @property
    def has_own_code(self) -> bool:
        classes = self.values.get("auto_map")
        return bool(classes.get("AutoTokenizer") if isinstance(classes, dict) else classes)

    @property
    def max_length(self) -> int | None:
        return length_limit(self.values.get("model_max_length", self.values.get("max_len")))

    @property
    def roles(self) -> dict[str, str]:
        return {role: token.content for role, token in _named_tokens(self.values).items()}

    def profile(self, type_name: str) -> Profile:
        cut = self.sentence_transformers_max_length
        usage = {key: self.values[key] for key in USAGE_KEYS if key in self.values}
        usage["additional_special_tokens"] = [token.content for token in _listed_tokens(self.values)]
        written = Profile(type_name, self.roles, self.max_length, self.chat_templates, cut, usage=usage)
        return self.model.added_to(written)


def read_object(file: Path) -> dict[str, Any]:
    """A JSON file's keys; none when there is no such file."""
    return parse_object(file.read_bytes(), str(file)) if file.is_file() else {}


def parse_object(written: bytes, name: str) -> dict[str, Any]:
    if written.startswith(_LFS_POINTER):
        raise LoadError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` beside it.")
    with damage_to(name, "configuration file"):
        return dict(json.loads(written).items())


def read_configuration(folder: Path) -> Configuration | None:
    values, (facts, model) = read_object(folder / "tokenizer_config.json"), read_model_files(folder)
    if MODEL in facts.unreadable_files and not (folder / "tokenizer.json").is_file():
        model = read_object(folder / MODEL)  # Here it may name the class that makes the ids.
    if "added_tokens_decoder" not in values:
        values |= read_object(folder / "special_tokens_map.json")
        if added := read_object(folder / "added_tokens.json"):
            values["added_tokens_decoder"] = {str(at): {"content": name} for name, at in added.items()}
    if model.get("tokenizer_class"):
        values.setdefault("tokenizer_class", model["tokenizer_class"])
    model_type = model.get("model_type") if isinstance(model.get("model_type"), str) else None
    with library_failure(LoadError, f"The chat template in {folder} is malformed ({{cause}}). Mend it."):
        templates = _chat_templates(folder, values.get("chat_template"))
    embedding = read_object(folder / "sentence_bert_config.json")
    cut, lower_case = _sentence_transformers_max_length(embedding), bool(embedding.get("do_lower_case"))
    if not (values or model_type or templates or cut or lower_case or facts):
        return None
    return Configuration(values, model_type, templates, folder, cut, lower_case, facts)


def configured(backend: Backend, config: Configuration, defaults: ClassDefaults | None = None) -> Backend:
    """The backend with the configuration's special tokens, roles, length and chat templates.

    `defaults` is for a file that `AutoTokenizer` would read too: then the details are the class's.
    """
    if type(backend) is not JsonBackend:  # Other formats hold all that they need, and a GGUF its model too.
        if config.model and not backend.profile.type.startswith("GGUF"):
            backend.profile = config.model.added_to(backend.profile)
        return backend
    message = f"The special tokens configured in {config.folder} are malformed ({{cause}}). Mend them."
    with library_failure(LoadError, message):
        _add_missing_tokens(backend.engine, config.values)
    generic = config.class_name in (None, *_GENERIC_CLASSES) and not config.model_type
    type_name = "TokenizersBackend" if generic else config.class_name or "Tokenizer"
    written = config.profile(type_name)
    backend_class = LiteralBackend if config.values.get("split_special_tokens") else JsonBackend
    if not defaults or not (config.values or config.model_type):
        own = backend.profile
        written = replace(written, type=own.type, roles={**own.roles, **written.roles})
    elif not generic and not config.has_own_code:  # Only then has a class of transformers defaults to add.
        return backend_class(backend.engine, partial(defaults.complete, written))
    return backend_class(backend.engine, partial(replace, written))


def apply_lower_case(backend: Backend, config: Configuration | None) -> None:
    """Put `Lowercase` before a new backend's normalizer where sentence-transformers does so."""
    if not (config and config.sentence_transformers_lower_case and isinstance(backend, JsonBackend)):
        return
    own = backend.engine.normalizer
    if any(step["type"] == "Lowercase" for step in Parts.of(backend.engine).normalizers):
        return
    if not own or own.normalize_str("A") != own.normalize_str("a"):  # BERT's may do it by itself.
        backend.auto_tokenizer_omits = (
            "sentence-transformers puts a text in lower case first, as do_lower_case in "
            "sentence_bert_config.json asks. AutoTokenizer does not, and gives other ids for capitals."
        )
    lower_case = normalizers.Lowercase()
    backend.engine.normalizer = normalizers.Sequence([lower_case, own]) if own else lower_case


def _sentence_transformers_max_length(settings: dict[str, Any]) -> int | None:
    """A length among the arguments for the tokenizer wins over the module's own."""
    arguments = settings.get("tokenizer_args") or settings.get("processor_kwargs")
    if isinstance(arguments, dict) and "model_max_length" in arguments:
        return length_limit(arguments["model_max_length"])
    return length_limit(settings.get("max_seq_length"))


def _chat_templates(folder: Path, written: Any) -> dict[str, str]:
    """Template files win over the configuration's entry, and a processor's file comes last."""
    files = {file.stem: file for file in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    files = {"default": folder / "chat_template.jinja"} | files
    if found := {name: file.read_text("utf-8-sig") for name, file in files.items() if file.is_file()}:
        return found
    return named_templates(written or read_object(folder / "chat_template.json").get("chat_template") or {})


def named_templates(written: Any) -> dict[str, str]:
    """transformers holds one template, a list of named ones, or a dict."""
    if isinstance(written, str):
        return {"default": written}
    if isinstance(written, list):
        written = {entry["name"]: entry["template"] for entry in written}
    if not all(isinstance(part, str) for item in written.items() for part in item):
        raise ValueError("a name or a template is not text")
    return dict(written)


def _token(written: Any, **forced: bool) -> AddedToken:
    fields = {"content": written} if isinstance(written, str) else written
    return AddedToken(fields["content"], **{flag: fields[flag] for flag in _FLAGS if flag in fields} | forced)


def _named_tokens(values: dict[str, Any]) -> dict[str, AddedToken]:
    """By role, in the order in which transformers gives ids to those that the vocabulary lacks."""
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
    """Those without a role. The list has a new name and an old one, and the new may hold roles instead."""
    lists = (values.get(key) for key in ("extra_special_tokens", "additional_special_tokens"))
    listed = next((each for each in lists if each and isinstance(each, list)), [])
    return [_token(written, special=True) for written in listed]


def _add_missing_tokens(engine: Engine, values: dict[str, Any]) -> None:
    """A token that the file already has keeps the file's way of matching, but may become special."""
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
