"""Anything that the `tokenizers` library runs: `tokenizer.json`, and formats converted to it."""

from collections.abc import Callable, Iterator, Sequence

from tokenizers import Encoding, Regex, normalizers
from tokenizers import Tokenizer as Engine

from tokviz.backends.tokenizer_json import fast
from tokviz.backends.tokenizer_json.chunking import CHUNK, Chunker
from tokviz.backends.tokenizer_json.steps import Parts, engine_like, normalized, read_vocab, words_of
from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, Encode, Layout, Offsets, Profile
from tokviz.core.details import roles_by_name
from tokviz.core.pipeline import Pipeline
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy


class JsonBackend(Backend):
    """A `tokenizers.Tokenizer`, called the engine, which this class takes over and changes.

    `profile` may be a picklable function, where it is slow to get; without one, roles come from token names.
    `split_special_tokens` is a configuration's order to read every special token in a text as plain text.
    """

    def __init__(
        self,
        engine: Engine,
        profile: Profile | Callable[[], Profile] | None = None,
        library: str = "tokenizers",
        split_special_tokens: bool = False,
    ) -> None:
        engine.no_padding()
        engine.no_truncation()
        engine.encode_special_tokens = False
        if getattr(engine.model, "dropout", None):
            engine.model.dropout = None  # Random merges are for training; a model is run without them.
        self.engine = engine
        self.library = library
        self.split_special_tokens = bool(split_special_tokens)
        self._known_profile = profile
        parts = Parts.of(engine)  # Not `self.parts`: a configuration may still change the normalizer.
        self.algorithm = "byte-level BPE" if parts.model == "BPE" and parts.byte_level else parts.model
        self.layout, self.pair_layout = _layout(engine, "A")[0], _layout(engine, "AB")[0]

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[list[int]]:
        # encode_batch_fast releases the GIL and skips offsets; encode does neither.
        encodings = self._engine(parse_special).encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def encode_without_added(self, text: str) -> list[int]:
        words = words_of(self.engine, normalized(self.engine, text))
        return [token.id for word in words for token in self.engine.model.tokenize(word)]

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        encodings = self._engine(parse_special).encode_batch(texts, add_special_tokens=False)
        return [self._behind_unknowns(text, each) for text, each in zip(texts, encodings, strict=True)]

    def offsets(self, texts: Sequence[str], parse_special: bool) -> list[Offsets] | None:
        parts, model = self.parts, self.engine.model
        drops = parts.model == "BPE" and not (model.unk_token or model.byte_fallback or parts.byte_level)
        # A dropped character shifts the offsets in the rest of its word, which here is the whole text.
        if drops and not parts.pre_tokenizers:
            return None
        engine = self._offset_engines.get(self._parses(parse_special)) or self._engine(parse_special)
        return [encoding.offsets for encoding in engine.encode_batch(texts, add_special_tokens=False)]

    def stripping(self, parse_special: bool) -> Stripping | None:
        return self._stripping[self._parses(parse_special)]

    def join_pair(self, first: Ints, second: Ints, add_special: bool) -> tuple[Layout, list[int]]:
        return _layout(self.engine, "AB", bool(add_special))

    def read_vocab(self) -> Vocab:
        return read_vocab(self.engine, self.parts)

    @lazy
    def profile(self) -> Profile:
        if profile := self._known_profile:
            return profile() if callable(profile) else profile
        added = self.engine.get_added_tokens_decoder().values()
        names = {token.content for token in added if token.special}
        if self.vocab.unknown_id is not None:
            names.add(self.vocab.piece(self.vocab.unknown_id))
        return Profile("Tokenizer", roles_by_name(names))

    def chunks(self, text: str) -> list[str]:
        return self._chunker.cut(text) if len(text) >= 2 * CHUNK else [text]

    def cuts(self, text: str) -> Iterator[int]:
        return self._chunker.cuts(text)

    def fast_engine_pieces(self) -> int:
        return self.engine.get_vocab_size(with_added_tokens=False) if self._may_run_fast else 0

    def build_fast_engine(self) -> Encode | None:
        copy = engine_like(self.engine, self.engine.model, self.engine.normalizer, parse_special=True)
        encode = fast.built(copy, self.parts, self.encode)
        return encode and (lambda texts, parse_special: encode(texts, self._parses(parse_special)))

    def added_names(self) -> list[str]:
        return [token.content for token in self.engine.get_added_tokens_decoder().values()]

    def pipeline(self) -> Pipeline:
        from tokviz.backends.tokenizer_json.pipeline import JsonPipeline

        return JsonPipeline(self.engine, self.split_special_tokens)

    @lazy
    def parts(self) -> Parts:
        return Parts.of(self.engine)

    @lazy
    def _may_run_fast(self) -> bool:
        return fast.may_run(self.engine, self.parts)

    @lazy
    def _chunker(self) -> Chunker:
        return Chunker(self.engine, self.parts)

    def _parses(self, parse_special: bool) -> bool:
        return bool(parse_special) and not self.split_special_tokens

    def _engine(self, parse_special: bool) -> Engine:
        return self.engine if self._parses(parse_special) else self._literal_engine

    @lazy
    def _literal_engine(self) -> Engine:
        """The engine that reads special tokens as text. `encode_special_tokens` is shared, hence a copy."""
        return engine_like(self.engine, self.engine.model, self.engine.normalizer, parse_special=False)

    @lazy
    def _offset_engines(self) -> dict[bool, Engine]:
        """The engines to ask for offsets, by `parse_special`; empty where the usual ones will do.

        What `Precompiled` removes from a text's start shifts all offsets, so here `Replace` does it first.
        """
        if not any(step["type"] == "Precompiled" for step in self.parts.normalizers):
            return {}
        own = self.engine.normalizer
        controls = (chr(point) for point in (*range(0x20), *range(0x7F, 0xA0)))
        removed = "".join(
            f"\\x{{{ord(each):X}}}"
            for each in controls
            if own.normalize_str(f"a{each}a") == own.normalize_str("aa")
        )
        if not removed:
            return {}
        normalizer = normalizers.Sequence([normalizers.Replace(Regex(rf"\A[{removed}]+"), ""), own])
        return {each: engine_like(self.engine, self.engine.model, normalizer, each) for each in (True, False)}

    @lazy
    def _stripping(self) -> dict[bool, Stripping | None]:
        """The added tokens that swallow white space, by `parse_special`."""
        keeps_spaces = " " in normalized(self.engine, "a a")
        tokens = {
            token_id: token
            for token_id, token in self.engine.get_added_tokens_decoder().items()
            if (keeps_spaces or not token.normalized)  # Once a space is `▁`, it is not stripped.
            # Inside a word the model may give the same id, and then nothing is stripped.
            and not (token.single_word and self.engine.model.token_to_id(token.content) is not None)
        }
        plain = {token_id: token for token_id, token in tokens.items() if not token.special}
        return {True: Stripping.of(tokens), False: Stripping.of(plain)}

    def _behind_unknowns(self, text: str, encoding: Encoding) -> list[str]:
        """Return the normalized text behind each unknown token of `encoding`."""
        unknown_id = self.vocab.unknown_id
        assert unknown_id is not None
        indexes = [index for index, token_id in enumerate(encoding.ids) if token_id == unknown_id]
        if not indexes:
            return []
        if self.parts.model == "Unigram":  # It keeps the text in the token, and its offsets can drift.
            pieces = encoding.tokens
            return [self.parts.unmarked(pieces[index]) for index in indexes]
        name, offsets = self.vocab.piece(unknown_id), encoding.offsets
        written = [text[slice(*offsets[index])] for index in indexes]
        return [each if each == name else self._normalized_alone(each) for each in written]

    def _normalized_alone(self, written: str) -> str:
        """Normalize an excerpt, less the spaces that are put before a text or around a Chinese character."""
        text = self.parts.unmarked(normalized(self.engine, written))
        return text.strip(" ") or text[-1:]


def _layout(engine: Engine, names: str, add_special: bool = True) -> tuple[Layout, list[int]]:
    """Return what the post-processor puts around the texts `names`, and the type ids.

    It is run on one placeholder id for each text.
    """
    placeholders = {2**32 - 1 - index: name for index, name in enumerate(names)}
    encodings = [Encoding() for _ in names]
    for type_id, (encoding, placeholder) in enumerate(zip(encodings, placeholders, strict=True)):
        encoding.pad(1, pad_id=placeholder, pad_type_id=type_id)
    joined = engine.post_process(encodings[0], encodings[1] if len(names) > 1 else None, add_special)
    return tuple(placeholders.get(token_id, token_id) for token_id in joined.ids), joined.type_ids
