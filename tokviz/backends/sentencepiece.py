"""Anything that the `sentencepiece` library runs: its `.model` files, and vocabularies converted to one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import regex
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from tokviz.backends import replay
from tokviz.backends.typed_specials import PlainTextBackend, TypedSpecials
from tokviz.core.arrays import Ints
from tokviz.core.backend import Offsets, Profile
from tokviz.core.pipeline import Pipeline, Replay, Split, Trace
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import damage_to

# The kinds of piece. GGUF numbers them in the same way.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
ALGORITHMS = {1: "Unigram", 2: "BPE", 3: "WordLevel", 4: "characters"}
_WORTH_THREADS = 20_000  # Characters. The library starts its threads anew for each batch.


class SentencePieceBackend(PlainTextBackend):
    """A serialized SentencePiece model. It does not say what to put around a text, so nothing is added.

    The library never reads a control token in a text. With `parse_special`, the text is cut at their names
    and each stretch is encoded alone, as chat formats do, so each gets the model's opening `▁`.
    """

    library = "sentencepiece"

    def __init__(self, serialized: bytes, name: str) -> None:
        self._name = name
        model = ModelProto.FromString(serialized)
        # These come last. Cut off before them, the file would load as a smaller Unigram model.
        if not model.HasField("trainer_spec") or not model.HasField("normalizer_spec"):
            raise ValueError("it ends before its settings")
        self.algorithm = ALGORITHMS[model.trainer_spec.model_type]
        self._processor = SentencePieceProcessor(model_proto=serialized)

    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        if len(texts) > 1 and sum(map(len, texts)) > _WORTH_THREADS:
            return self._processor.encode(list(texts), return_type="numpy")
        return [self._processor.encode(text, return_type="numpy") for text in texts]

    def plain_unknowns(self, text: str) -> list[str]:
        pieces = self._processor.encode(text, return_type=str)  # An unknown piece keeps its normalized text.
        unknown = np.array(self._processor.piece_to_id(pieces)) == self.vocab.unknown_id
        return [pieces[index].replace("▁", " ") for index in np.flatnonzero(unknown)]

    def offsets(self, texts: Sequence[str], parse_special: bool) -> list[Offsets]:
        def of_plain(text: str) -> Offsets:
            return self._processor.encode(text, return_type="offset_mapping")["offsets"]

        return [self.typed(parse_special).offsets(text, of_plain) for text in texts]

    def read_vocab(self) -> Vocab:
        model = ModelProto.FromString(self._processor.serialized_model_proto())
        spec = model.normalizer_spec
        with damage_to(self._name, "SentencePiece file"):  # The library loads pieces that are not UTF-8.
            pieces = self._processor.id_to_piece(list(range(len(model.pieces))))
        vocab = vocab_of(
            pieces,
            [each.type for each in model.pieces],
            unknown_id=None if model.trainer_spec.byte_fallback else self._processor.unk_id(),
            opening_spaces=int(spec.add_dummy_prefix or spec.remove_extra_whitespaces),
        )
        if not model.denormalizer_spec.precompiled_charsmap:
            return vocab
        with damage_to(self._name, "SentencePiece file"):
            rules = SentencePieceNormalizer(normalizer_spec=model.denormalizer_spec)
        return replace(vocab, denormalizer=partial(rules.Normalize, with_offsets=True))

    @lazy
    def profile(self) -> Profile:
        processor = self._processor
        ids = {
            "bos_token": processor.bos_id(),
            "eos_token": processor.eos_id(),
            "unk_token": processor.unk_id(),
            "pad_token": processor.pad_id(),
        }
        roles = {role: self.vocab.piece(token_id) for role, token_id in ids.items() if token_id >= 0}
        return Profile("SentencePiece", roles)

    def pipeline(self) -> Pipeline | None:
        if self.algorithm not in ("BPE", "Unigram"):
            return None
        return SentencePiecePipeline(self._processor, self._typed)


def vocab_of(pieces: list[str], kinds: list[int], unknown_id: int | None, opening_spaces: int) -> Vocab:
    """Return the vocabulary of SentencePiece's pieces, each of a kind such as `NORMAL` or `BYTE`."""

    def ids_of(*wanted: int) -> frozenset[int]:
        return frozenset(np.flatnonzero(np.isin(kinds, wanted)).tolist())

    special_ids, byte_ids = ids_of(UNKNOWN, CONTROL), ids_of(BYTE)
    data = [piece.replace("▁", " ").encode() for piece in pieces]
    for token_id in special_ids:
        data[token_id] = pieces[token_id].encode()
    for token_id in byte_ids:
        data[token_id] = bytes([int(pieces[token_id][3:5], 16)])
    return Vocab(
        pieces=list(pieces),
        data=data,
        base_size=len(pieces),
        special_ids=special_ids,
        added_ids=special_ids | ids_of(USER_DEFINED),
        byte_ids=byte_ids,
        unknown_id=unknown_id,
        opening_spaces=opening_spaces,
    )


class SentencePiecePipeline(Pipeline):
    """The pipeline of a BPE or Unigram model. It has no pre-tokenizer: a text is one word.

    `typed` says, for each value of `parse_special`, at which names a text is cut first.
    """

    def __init__(self, processor: SentencePieceProcessor, typed: dict[bool, TypedSpecials]) -> None:
        self._processor = processor
        self._typed = typed
        model = ModelProto.FromString(processor.serialized_model_proto())
        self.normalizer = f"{model.normalizer_spec.name or 'own rules'}, spaces as ▁"
        self._byte_fallback = model.trainer_spec.byte_fallback

        def of_kind(kind: int) -> dict[str, tuple[int, float]]:
            """Return the id and score of each piece of this kind."""
            return {each.piece: (n, each.score) for n, each in enumerate(model.pieces) if each.type == kind}

        self._pieces = of_kind(NORMAL)
        self._bytes = {piece: n for piece, (n, _) in of_kind(BYTE).items()}
        self._user_defined = {piece: n for piece, (n, _) in of_kind(USER_DEFINED).items()}
        self._unigram: replay.Unigram | None = None
        if model.trainer_spec.model_type == model.trainer_spec.UNIGRAM:
            self.method = "scores"
            lowest = min(score for _, score in self._pieces.values())
            # A user-defined piece outscores any other way to spell it.
            own = {
                piece: (n, _float32(0.1 * (len(piece.encode()) - 1)))
                for piece, n in self._user_defined.items()
            }
            self._unigram = replay.Unigram(self._pieces | own, processor.unk_id(), lowest, _float32)
        else:
            self.method = "merges"
            # A user-defined piece is one symbol from the start. `(?!\G)` is for a model that has none.
            self._symbol = regex.compile(r"(?s)\L<own>(?!\G)|.", own=self._user_defined)
            self._costs = sorted(-score for piece, (_, score) in self._pieces.items() if len(piece) > 1)

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        return self._typed[bool(parse_special)].normalized(text, self._processor.normalize)

    def replay(self, word: str) -> Replay:
        traces = self._unigram.best_cut(word) if self._unigram else self._merged(word)
        if self._byte_fallback:
            return Replay(replay.with_byte_fallback(traces, self._bytes.get))
        return Replay(replay.fuse_unknowns(traces))

    def _merged(self, word: str) -> list[Trace]:
        rules = replay.MergeRules(self._rank, self._processor.piece_to_id, self.readable)
        traces, unknown_id = replay.merge(self._symbol.findall(word), rules), self._processor.unk_id()
        return [replace(each, origin="unknown") if each.id == unknown_id else each for each in traces]

    def _rank(self, left: str, right: str) -> int | None:
        """Return a merge's rank: how many merged pieces score higher. The file holds only scores."""
        if left + right not in self._pieces or left in self._user_defined or right in self._user_defined:
            return None
        return bisect_left(self._costs, -self._pieces[left + right][1])


def _float32(value: float) -> float:
    return float(np.float32(value))
