"""GGUF vocabularies whose pieces have scores, as in SentencePiece: the kinds `llama` and `t5`."""

from collections.abc import Sequence

import numpy as np
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from tokenizers import Tokenizer as Engine
from tokenizers import models

from tokviz.backends import replay
from tokviz.backends.gguf.vocabulary import Vocabulary, column
from tokviz.backends.sentencepiece import (
    BYTE,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    SentencePieceBackend,
    vocab_of,
)
from tokviz.backends.typed_specials import TypedSpecials, composed
from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, Profile
from tokviz.core.pipeline import Pipeline, Replay, Split
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy

_BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]


class GgufSentencePiece(SentencePieceBackend):
    """A `llama` vocabulary, run by `sentencepiece` as a BPE model.

    Converting its scores to a list of merges would not do: among equal scores the leftmost pair merges
    first, which such a list cannot say, and all runs of spaces have one score.

    llama.cpp cuts a text at user-defined tokens too, and gives each stretch an opening `▁`.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._pieces = vocabulary.pieces
        # Whatever the file says, llama.cpp finds its byte tokens by name.
        self._kinds = [NORMAL if kind == BYTE else kind for kind in vocabulary.kinds]
        self._rstrip = vocabulary.rstrip_ids()
        self._space_prefix = vocabulary.flag("add_space_prefix", True)
        self._profile = vocabulary.profile()
        self.layout = vocabulary.layout(adds_bos=True)

        model = ModelProto()
        model.trainer_spec.model_type = model.trainer_spec.BPE
        model.normalizer_spec.add_dummy_prefix = self._space_prefix
        model.normalizer_spec.remove_extra_whitespaces = False
        add = model.pieces.add
        for piece, score in zip(self._pieces, column(vocabulary.metadata, "scores", 0), strict=True):
            add(piece=piece, score=score)
        unknown_id = vocabulary.role_ids["unk"]
        model.pieces[unknown_id].type = UNKNOWN
        model.trainer_spec.byte_fallback = all(piece in vocabulary.ids for piece in _BYTE_PIECES)
        if model.trainer_spec.byte_fallback:
            for token_id in map(vocabulary.ids.__getitem__, _BYTE_PIECES):
                model.pieces[token_id].type = self._kinds[token_id] = BYTE
        self._unknown_id = None if model.trainer_spec.byte_fallback else unknown_id
        super().__init__(model.SerializeToString(), "The vocabulary")

    def read_vocab(self) -> Vocab:
        return vocab_of(self._pieces, self._kinds, self._unknown_id, int(self._space_prefix))

    def read_profile(self) -> Profile:
        return self._profile

    @lazy
    def _with_controls(self) -> TypedSpecials:
        return TypedSpecials({self._pieces[each]: each for each in self.vocab.added_ids}, rstrip=self._rstrip)

    @lazy
    def _without_controls(self) -> TypedSpecials:
        ids = {self._pieces[each]: each for each in self.vocab.added_ids if self._kinds[each] == USER_DEFINED}
        return TypedSpecials(ids, rstrip=self._rstrip)


class GgufUnigram(Backend):
    """A `t5` vocabulary: the Unigram model as llama.cpp runs it, which neither library does alone.

    llama.cpp normalizes as `sentencepiece` does. But it adds scores in double precision as `tokenizers`
    does, which settles near ties another way.
    """

    library = "sentencepiece and tokenizers"
    algorithm = "Unigram"

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._pieces = vocabulary.pieces
        self._kinds = [UNUSED if kind == BYTE else kind for kind in vocabulary.kinds]  # No byte fallback.
        self._scored = _scored_pieces(vocabulary)
        self._unknown_id = vocabulary.role_ids["unk"]
        self._profile = vocabulary.profile()
        self.layout = vocabulary.layout(adds_bos=False, adds_eos=True)
        self._nfc = vocabulary.flag("normalizer.nfc", False)
        self._space_prefix = vocabulary.flag("add_space_prefix", False)
        self._merges_spaces = vocabulary.flag("remove_extra_whitespaces", False)
        self._normalizer = _character_map(vocabulary)
        names = {self._pieces[each]: each for each in vocabulary.typed_ids()}
        own = {name: each for name, each in names.items() if self._kinds[each] == USER_DEFINED}
        lstrip = vocabulary.lstrip_ids()
        self._typed = {
            True: TypedSpecials(names, lstrip=lstrip),
            False: TypedSpecials(own, lstrip=lstrip.intersection(own.values())),
        }

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[Ints]:
        return self._typed[bool(parse_special)].encode(texts, self._plain_ids)

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        return [self._behind_unknowns(self.splits(text, parse_special)) for text in texts]

    def stripping(self, parse_special: bool) -> Stripping | None:
        return self._typed[bool(parse_special)].stripping

    def read_vocab(self) -> Vocab:
        opening_spaces = int(self._space_prefix or self._merges_spaces)
        return vocab_of(self._pieces, self._kinds, self._unknown_id, opening_spaces)

    def read_profile(self) -> Profile:
        return self._profile

    def pipeline(self) -> Pipeline:
        pieces = {piece: (token_id, score) for token_id, (piece, score) in enumerate(self._scored)}
        lowest = min(score for _, score in self._scored)
        return _UnigramPipeline(
            self, replay.Unigram(pieces, self._unknown_id, lowest - replay.UNKNOWN_PENALTY)
        )

    def splits(self, text: str, parse_special: bool) -> list[Split]:
        """Return the typed tokens, and the normalized text between them."""
        return self._typed[bool(parse_special)].normalized(text, self._normalized)

    @lazy
    def _engine(self) -> Engine:
        return Engine(models.Unigram(self._scored, self._unknown_id))

    def _normalized(self, text: str) -> str:
        text = self._normalizer.normalize(composed(text) if self._nfc else text)
        if self._merges_spaces:
            return "".join(f"▁{word}" for word in text.split(" ") if word)
        return ("▁" if self._space_prefix and text.strip(" ") else "") + text.replace(" ", "▁")

    def _plain_ids(self, texts: list[str]) -> list[Ints]:
        encodings = self._engine.encode_batch_fast(list(map(self._normalized, texts)))
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    def _behind_unknowns(self, words: list[Split]) -> list[str]:
        """Return the text behind each unknown token. As a piece, such a token keeps its text."""
        behind: list[str] = []
        for word in words:
            if word.added_id is None:
                tokens = self._engine.model.tokenize(word.text)
                behind += [token.value.replace("▁", " ") for token in tokens if token.id == self._unknown_id]
            elif word.added_id == self._unknown_id:
                behind.append(word.text)
        return behind


class _UnigramPipeline(Pipeline):
    method = "scores"
    normalizer = "the file's character map, spaces as ▁"

    def __init__(self, backend: GgufUnigram, model: replay.Unigram) -> None:
        self._backend = backend
        self._model = model

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        return self._backend.splits(text, parse_special)

    def replay(self, word: str) -> Replay:
        return Replay(replay.fuse_unknowns(self._model.best_cut(word)))


def _character_map(vocabulary: Vocabulary) -> SentencePieceNormalizer:
    """Return a normalizer that applies the file's character map alone, and leaves spaces as they are."""
    model = ModelProto()
    spec = model.normalizer_spec
    spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
    character_map = vocabulary.metadata.get("tokenizer.ggml.precompiled_charsmap", np.empty(0))
    spec.precompiled_charsmap = character_map.tobytes()
    return SentencePieceNormalizer(model_proto=model.SerializeToString())


def _scored_pieces(vocabulary: Vocabulary) -> list[tuple[str, float]]:
    """Return each piece with its score, for the Unigram model.

    A piece that is never cut out of a text gets a name with a space, which no normalized text holds. Such
    are control tokens, and padding whose score is worse than that of its letters as unknowns.
    """
    rows = list(
        zip(vocabulary.pieces, vocabulary.kinds, column(vocabulary.metadata, "scores", 0), strict=True)
    )
    lowest = min(score for _, kind, score in rows if kind == NORMAL)

    def scored(piece: str, kind: int, score: float) -> tuple[str, float]:
        if kind == USER_DEFINED:
            return piece, 0.0
        if kind == NORMAL or (kind == UNUSED and score >= len(piece) * (lowest - replay.UNKNOWN_PENALTY)):
            return piece, score
        return f" {piece}", lowest

    return [scored(*row) for row in rows]
