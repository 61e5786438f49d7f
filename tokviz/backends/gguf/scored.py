"""GGUF vocabularies whose pieces have scores, as in SentencePiece: the kinds `llama` and `t5`."""

from collections.abc import Sequence

import numpy as np
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]
from tokenizers import Tokenizer as Engine
from tokenizers import models

from tokviz.backends import replay
from tokviz.backends.gguf.vocabulary import Vocabulary
from tokviz.backends.sentencepiece import (
    BYTE,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    SentencePieceBackend,
    vocab_of,
)
from tokviz.backends.typed_specials import PlainTextBackend, TypedSpecials, composed
from tokviz.core.arrays import Ints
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
        self.user_defined, self.rstrip = vocabulary.user_defined(), vocabulary.rstrip_ids()
        self._space_prefix = vocabulary.flag("add_space_prefix", True)
        self.profile = vocabulary.profile()
        self.layout = vocabulary.layout(adds_bos=True)

        model = ModelProto()
        model.trainer_spec.model_type = model.trainer_spec.BPE
        model.normalizer_spec.add_dummy_prefix = self._space_prefix
        model.normalizer_spec.remove_extra_whitespaces = False
        add = model.pieces.add
        for piece, score in zip(self._pieces, vocabulary.column("scores", 0), strict=True):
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


class GgufUnigram(PlainTextBackend):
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
        self.profile = vocabulary.profile()
        self.layout = vocabulary.layout(adds_bos=False, adds_eos=True)
        self._normalize = _Normalizer(vocabulary)
        self.user_defined, self.lstrip = vocabulary.user_defined(), vocabulary.lstrip_ids()

    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        encodings = self._engine.encode_batch_fast(list(map(self._normalize, texts)))
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    def plain_unknowns(self, text: str) -> list[str]:
        tokens = self._engine.model.tokenize(self._normalize(text))  # An unknown piece keeps its text.
        return [token.value.replace("▁", " ") for token in tokens if token.id == self._unknown_id]

    def read_vocab(self) -> Vocab:
        opening_spaces = int(self._normalize.space_prefix or self._normalize.merges_spaces)
        return vocab_of(self._pieces, self._kinds, self._unknown_id, opening_spaces)

    def pipeline(self) -> Pipeline:
        return _UnigramPipeline(
            self._typed, self._normalize, replay.Unigram.of(self._scored, self._unknown_id)
        )

    @lazy
    def _engine(self) -> Engine:
        return Engine(models.Unigram(self._scored, self._unknown_id))


class _Normalizer:
    """llama.cpp's normalizer for a `t5` vocabulary: the file's character map, then `▁` for spaces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.nfc = vocabulary.flag("normalizer.nfc", False)
        self.space_prefix = vocabulary.flag("add_space_prefix", False)
        self.merges_spaces = vocabulary.flag("remove_extra_whitespaces", False)
        model = ModelProto()
        spec = model.normalizer_spec
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
        spec.precompiled_charsmap = vocabulary.get("precompiled_charsmap", np.empty(0)).tobytes()
        self._character_map = SentencePieceNormalizer(model_proto=model.SerializeToString())

    def __call__(self, text: str) -> str:
        text = self._character_map.normalize(composed(text) if self.nfc else text)
        if self.merges_spaces:
            return "".join(f"▁{word}" for word in text.split(" ") if word)
        return ("▁" if self.space_prefix and text.strip(" ") else "") + text.replace(" ", "▁")


class _UnigramPipeline(Pipeline):
    method = "scores"
    normalizer = "the file's character map, spaces as ▁"

    def __init__(
        self, typed: dict[bool, TypedSpecials], normalize: _Normalizer, model: replay.Unigram
    ) -> None:
        self._typed, self._normalize, self._model = typed, normalize, model

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        return self._typed[bool(parse_special)].normalized(text, self._normalize)

    def replay(self, word: str) -> Replay:
        return Replay(replay.fuse_unknowns(self._model.best_cut(word)))


def _scored_pieces(vocabulary: Vocabulary) -> list[tuple[str, float]]:
    """Return each piece with its score, for the Unigram model.

    A piece that is never cut out of a text gets a name with a space, which no normalized text holds. Such
    are control tokens, and padding whose score is worse than that of its letters as unknowns.
    """
    rows = list(zip(vocabulary.pieces, vocabulary.kinds, vocabulary.column("scores", 0), strict=True))
    lowest = min(score for _, kind, score in rows if kind == NORMAL)

    def scored(piece: str, kind: int, score: float) -> tuple[str, float]:
        if kind == USER_DEFINED:
            return piece, 0.0
        if kind == NORMAL or (kind == UNUSED and score >= len(piece) * (lowest - replay.UNKNOWN_PENALTY)):
            return piece, score
        return f" {piece}", lowest

    return [scored(*row) for row in rows]
