"""The tokenizer that `like` or `extend` names: whether it can serve, and the recipe that it amounts to."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tokviz.backends.segmented import SegmentedBackend
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.details import STANDARD_ROLES
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.train.learning import words_of
from tokviz.features.train.recipes import Inherited, Model, Recipe, Step, Way, split_at
from tokviz.runtime.errors import Unsupported
from tokviz.runtime.wording import option

# More plain added tokens than this are a vocabulary, as in Gemma 3, and not a model's markers.
_MOST_PLAIN_MARKERS = 1000
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


@dataclass(frozen=True)
class Base:
    """A tokenizer that a training starts from, and in which `way`."""

    tokenizer: Tokenizer
    name: str  # As a report calls it.
    way: Way

    @property
    def segment(self) -> str | None:
        return "zh" if isinstance(self.tokenizer.backend, SegmentedBackend) else None

    @property
    def backend(self) -> JsonBackend:
        """Its tokenizer.json backend. Any other format is refused."""
        backend = self.tokenizer.backend
        inner = backend.inner if isinstance(backend, SegmentedBackend) else backend
        if type(inner) is JsonBackend:
            return inner
        raise Unsupported(
            f"{self._refusal}: it is not a tokenizer.json, and a conversion could change its ids. Name the "
            "model's folder or Hub repository that has one, or train a recipe, with a split such as "
            f"{option('pattern', 'o200k_base')}."
        )

    @property
    def recipe(self) -> Recipe:
        """Its pipeline, as a recipe."""
        model, engine, parts = self._model(), self.backend.engine, self.backend.parts
        configuration = self._configuration()
        post_processor = _as_json(engine.post_processor)
        added = self._added_tokens(configuration, post_processor)
        left_out = set(self.backend.added_names()) - {token["content"] for token in added} if added else ()
        splits_words = parts.byte_level or (model != "bpe" and len(words_of(engine, "a b")) > 1)
        return Recipe(
            about=f"It keeps every id of {self.name}, and continues its merges."
            if self.way == "extend"
            else f"A new vocabulary with the normalizer, split, special tokens and templates of {self.name}.",
            model=model,
            specials={"unk_token": self._unknown} if self._unknown else {},
            normalizer=_as_json(engine.normalizer),
            pre_tokenizer=_as_json(engine.pre_tokenizer),
            decoder=_as_json(engine.decoder),
            min_frequency=None if model == "unigram" else 1,
            byte_fallback=not parts.byte_level
            and any(step["type"] == "ByteFallback" for step in parts.decoders),
            training_split=None if splits_words else _word_split(parts.marker),
            inherited=Inherited(self.way, added, len(left_out), post_processor, configuration),
        )

    @property
    def _refusal(self) -> str:
        return (
            f"{self.name} cannot be extended"
            if self.way == "extend"
            else f"Nothing can be trained like {self.name}"
        )

    @property
    def _unknown(self) -> str | None:
        """Its unknown token, if it has one."""
        if self.backend.parts.model != "Unigram":
            return self.backend.engine.model.unk_token or None
        vocab = self.backend.vocab
        return None if vocab.unknown_id is None else vocab.piece(vocab.unknown_id)

    def _model(self) -> Model:
        """Return its kind of model, or refuse one that cannot be trained in this way."""
        parts, model = self.backend.parts, self.backend.engine.model
        remedy = "Train one of the recipes instead."
        if parts.model == "BPE":
            if model.continuing_subword_prefix or model.end_of_word_suffix:
                reason = "its BPE marks the ends or the insides of words, which is not supported"
            elif parts.byte_level or (
                model.byte_fallback and any(step["type"] == "ByteFallback" for step in parts.decoders)
            ):
                return "bpe"
            else:
                reason = "its BPE is neither byte-level nor has byte fallback"
        elif self.way == "extend":
            reason = f"it is a {parts.model} model, and only a BPE has merges to continue"
            if parts.model in ("Unigram", "WordPiece"):
                remedy = f"Train a new vocabulary with {option('like')} instead."
        elif parts.model == "Unigram" and self._unknown and not parts.byte_level:
            return "unigram"
        elif parts.model == "WordPiece" and model.continuing_subword_prefix == "##" and not parts.byte_level:
            return "wordpiece"
        else:
            reason = f"there is no trainer for its kind of {parts.model} model"
        raise Unsupported(f"{self._refusal}: {reason}. {remedy}")

    def _configuration(self) -> dict[str, Any]:
        """Return its `tokenizer_config.json`, with what its class would otherwise supply."""
        profile, engine = self.tokenizer.profile, self.backend.engine
        # transformers would give a token that the vocabulary lacks an id of its own.
        roles = {role: name for role, name in profile.roles.items() if engine.token_to_id(name) is not None}
        templates = [{"name": name, "template": text} for name, text in profile.chat_templates.items()]
        values = {
            **{role: name for role, name in roles.items() if role in STANDARD_ROLES},
            "extra_special_tokens": {
                role: name for role, name in roles.items() if role not in STANDARD_ROLES
            },
            "model_max_length": profile.max_length,
            "split_special_tokens": self.backend.split_special_tokens,
            "chat_template": templates[0]["template"]
            if list(profile.chat_templates) == ["default"]
            else templates,
        }
        return {key: value for key, value in values.items() if value} | dict(profile.usage)

    def _added_tokens(self, configuration: dict[str, Any], post_processor: Step | None) -> list[Step]:
        """Return the added tokens that a new vocabulary starts with, in their old order."""
        if self.way == "extend":
            return []
        engine, profile = self.backend.engine, self.tokenizer.profile
        tokens = [
            {"content": token.content, **{flag: getattr(token, flag) for flag in _FLAGS}}
            for _, token in sorted(engine.get_added_tokens_decoder().items())
        ]
        needed = [
            *filter(None, [self._unknown, *map(configuration.get, STANDARD_ROLES)]),
            *configuration.get("extra_special_tokens", {}).values(),
            *configuration.get("additional_special_tokens", ()),
            *_inserted_by(post_processor),
        ]
        if sum(not token["special"] for token in tokens) > _MOST_PLAIN_MARKERS:
            templates = "".join(profile.chat_templates.values())
            tokens = [
                token
                for token in tokens
                if token["special"]
                or token["content"] in needed
                or (token["content"] in templates and token["content"].strip())
            ]
        present = {token["content"] for token in tokens}
        missing = (name for name in dict.fromkeys(needed) if name not in present)
        return [*tokens, *({"content": name, "special": True, "normalized": False} for name in missing)]


def _word_split(marker: str) -> Step:
    """Return a split into letters, punctuation and single digits, for a model that gets whole lines."""
    space = "".join(f"\\x{{{ord(each):X}}}" for each in marker)
    letter = r"\p{L}\p{M}\x{200C}\x{200D}"
    return split_at(rf"[{space}]?(?:[{letter}]+|[^{space}\s{letter}\p{{N}}]+)|[\s\S]")


def _inserted_by(processor: Step | None) -> Iterator[str]:
    """Yield the special tokens that a post-processor inserts."""
    if not processor:
        return
    for inner in processor.get("processors", ()):
        yield from _inserted_by(inner)
    yield from (processor[role][0] for role in ("cls", "sep") if role in processor)
    for entry in processor.get("special_tokens", {}).values():
        yield from entry["tokens"]


def _as_json(stage: Any) -> Step | None:
    return None if stage is None else dict(json.loads(stage.__getstate__()))
