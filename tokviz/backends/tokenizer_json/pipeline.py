"""The pipeline of the `tokenizers` library, with its four models replayed from their data."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from tokenizers import Tokenizer as Engine
from tokenizers import models

from tokviz.backends import byte_level, replay, split_patterns
from tokviz.backends.tokenizer_json.steps import Parts, engine_like
from tokviz.core.pipeline import Match, Method, Pipeline, Reachability, Replay, Split, Trace
from tokviz.runtime import lazy

_METHODS: dict[str, Method] = {"BPE": "merges", "Unigram": "scores", "WordPiece": "longest match"}
_UNKNOWN_LETTER = "\U0010ffff"


class JsonPipeline(Pipeline):
    def __init__(self, engine: Engine, split_special_tokens: bool) -> None:
        self._engine = engine
        self._split_special_tokens = split_special_tokens
        parts = Parts.of(engine)
        self._byte_level = parts.byte_level
        self._added_ids = sorted(engine.get_added_tokens_decoder())
        self._probes: dict[tuple[bool, bool], Engine] = {}
        self.method = _METHODS.get(parts.model, "lookup")
        self.normalizer = ", ".join(step["type"] for step in parts.normalizers)
        self.pre_tokenizer = ", ".join(step["type"] for step in parts.pre_tokenizers)
        self.patterns = _split_patterns(parts)
        self.word_marks = (
            getattr(engine.model, "continuing_subword_prefix", None) or "",
            getattr(engine.model, "end_of_word_suffix", None) or "",
        )

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        return self._splits(text, parse_special, pre_tokenize=False)

    def words(self, text: str, parse_special: bool) -> list[Split]:
        return self._splits(text, parse_special, pre_tokenize=True)

    def replay(self, word: str) -> Replay:
        if self._model:
            return self._model.replay(word)
        model = self._engine.model  # WordLevel only looks the word up.
        if (token_id := model.token_to_id(word)) is not None:
            return Replay([Trace(token_id, word)])
        return Replay([Trace(_id(model, model.unk_token), word, "unknown")])

    def reachability(self, piece: str, token_id: int) -> Reachability:
        """Return where the model can produce a token: also inside a word, only as a whole word, or never."""
        model = self._engine.model
        if self.method == "longest match":  # A piece is always the longest match for its own text.
            return "inside a word"
        if any(self.word_marks) and isinstance(self._model, BpeModel):
            if self._model.can_merge(piece):
                return "inside a word"
            return "as a whole word" if model.ignore_merges else "never"
        if self.method == "lookup":
            return super().reachability(piece, token_id)
        if getattr(model, "ignore_merges", False):
            # This model looks a whole word up first. An added unknown letter leaves only the merges to act.
            merged = [token.id for token in model.tokenize(piece + _UNKNOWN_LETTER)]
            return "inside a word" if merged[:1] == [token_id] else "as a whole word"
        return "inside a word" if [token.id for token in model.tokenize(piece)] == [token_id] else "never"

    def bytes_of(self, spelled: str) -> bytes:
        return byte_level.bytes_of(spelled) if self._byte_level else super().bytes_of(spelled)

    @lazy
    def _model(self) -> "BpeModel | UnigramModel | WordPieceModel | None":
        model = self._engine.model
        if isinstance(model, models.BPE):
            return BpeModel(model, self.readable)
        if isinstance(model, models.Unigram):
            return UnigramModel(model)
        return WordPieceModel(model) if isinstance(model, models.WordPiece) else None

    def _splits(self, text: str, parse_special: bool, pre_tokenize: bool) -> list[Split]:
        key = (parse_special and not self._split_special_tokens, pre_tokenize)
        if key not in self._probes:
            self._probes[key] = self._probe(*key)
        encoding = self._probes[key].encode(text)
        # The probe's id 0 is any ordinary text. The added tokens follow from 1, in the real ids' order.
        return [
            Split(seen, self._added_ids[token_id - 1] if token_id else None)
            for token_id, seen in zip(encoding.ids, encoding.tokens, strict=True)
        ]

    def _probe(self, parse_special: bool, pre_tokenize: bool) -> Engine:
        """Return an engine with the real stages and an empty model, which hands each word back whole."""
        empty = models.Unigram([("\uffff", 0.0)], unk_id=0)
        probe = engine_like(self._engine, empty, self._engine.normalizer, parse_special)
        if not pre_tokenize:
            probe.pre_tokenizer = None
        return probe


def _split_patterns(parts: Parts) -> tuple[str, ...]:
    """Return the pre-tokenizer's regular expressions, or none if a step cuts by something else."""
    patterns = []
    for step in parts.pre_tokenizers:
        if step["type"] == "ByteLevel":
            patterns += [split_patterns.GPT2] if step["use_regex"] else []
        elif step["type"] == "Split" and "Regex" in step["pattern"]:
            patterns.append(step["pattern"]["Regex"])
        else:
            return ()
    return tuple(patterns)


class BpeModel:
    """Replays BPE: from the characters of a word, by the ranks of the file's merges."""

    def __init__(self, model: models.BPE, readable: Callable[[str], str]) -> None:
        self._model = model
        self._rules = replay.MergeRules(
            self._rank, partial(_id, model), readable, model.continuing_subword_prefix or ""
        )
        # Sorted hashes take a twentieth of the memory of a dict. They may collide, but a replay is
        # believed only if it gives the library's ids.
        merges = json.loads(model.__getstate__())["merges"]
        hashes = np.fromiter(map(hash, map(tuple, merges)), np.int64, len(merges))
        self._ranks = hashes.argsort()
        self._hashes = hashes[self._ranks]

    def replay(self, word: str) -> Replay:
        merged = self._merged(word)
        whole = self._model.token_to_id(word) if self._model.ignore_merges else None
        return merged if whole is None else replay.whole_word_lookup(word, whole, merged)

    def can_merge(self, piece: str) -> bool:
        """Return whether the merges join the piece's letters: `##a` and `##b</w>` for `##ab</w>`."""
        prefix, suffix = self._rules.prefix, self._model.end_of_word_suffix or ""
        opening = prefix if piece.startswith(prefix) and piece != prefix else ""
        ending = suffix if piece.endswith(suffix) and piece != opening + suffix else ""
        letters = piece.removeprefix(opening).removesuffix(ending)
        symbols = [opening + letters[0], *(prefix + letter for letter in letters[1:])]
        symbols[-1] += ending
        return len(replay.merge(symbols, self._rules)) == 1

    def _rank(self, left: str, right: str) -> int | None:
        key = hash((left, right))
        index = self._hashes.searchsorted(key)
        return int(self._ranks[index]) if index < len(self._hashes) and self._hashes[index] == key else None

    def _merged(self, word: str) -> Replay:
        letters, dropped = self._letters(word)
        symbols = [self._model.id_to_token(letter.id) or "" for letter in letters]
        traces, start = [], 0
        for merged in replay.merge(symbols, self._rules):
            own = letters[start : start + len(merged.symbols)]
            start += len(own)
            seen = "".join(letter.seen for letter in own)
            traces.append(replace(merged, seen=seen, origin="piece" if merged.merges else own[0].origin))
        remark = "What the vocabulary lacks is dropped, since this model has no unknown token."
        return Replay(traces, remark if dropped else "")

    def _letters(self, word: str) -> tuple[list[Trace], bool]:
        """Return the tokens that merging starts from, and whether a character got none."""
        model, id_of = self._model, self._model.token_to_id
        letters: list[Trace] = []
        waiting: list[Trace] = []  # The library writes an unknown token only at the next known character.
        dropped = False
        for index, character in enumerate(word):
            suffix = (model.end_of_word_suffix or "") if index == len(word) - 1 else ""
            piece = (self._rules.prefix if index else "") + character + suffix
            if (token_id := id_of(piece)) is not None:
                letters += [*replay.fuse_unknowns(waiting), Trace(token_id, character)]
                waiting = []
            elif model.byte_fallback and (spelled := replay.byte_traces(piece, id_of)):
                letters += spelled
            elif model.unk_token is None:
                dropped = True
            else:
                if not model.fuse_unk:
                    letters += waiting
                    waiting = []
                waiting.append(Trace(_id(model, model.unk_token), character, "unknown"))
        return letters + replay.fuse_unknowns(waiting), dropped


class UnigramModel:
    def __init__(self, model: models.Unigram) -> None:
        data = json.loads(model.__getstate__())
        self._scores = replay.Unigram.of(data["vocab"], data["unk_id"])
        self._id_of = model.token_to_id
        self._byte_fallback = data["byte_fallback"]

    def replay(self, word: str) -> Replay:
        traces = list(map(self._looked_up, replay.fuse_unknowns(self._scores.best_cut(word))))
        return Replay(replay.with_byte_fallback(traces, self._id_of) if self._byte_fallback else traces)

    def _looked_up(self, trace: Trace) -> Trace:
        """Give a trace the id of its spelling, as the library does: unknown characters may spell `<unk>`."""
        token_id = self._id_of(trace.seen)
        return trace if token_id is None else replace(trace, id=token_id, origin="piece")


class WordPieceModel:
    def __init__(self, model: models.WordPiece) -> None:
        self._model = model
        self._longest = max(map(len, json.loads(model.__getstate__())["vocab"]))

    def replay(self, word: str) -> Replay:
        model = self._model
        unknown = Trace(_id(model, model.unk_token), word, "unknown")
        if len(word) > model.max_input_chars_per_word:
            return Replay([unknown], f"The word has more than {model.max_input_chars_per_word:,} characters.")
        traces: list[Trace] = []
        start = 0
        while start < len(word):
            prefix = model.continuing_subword_prefix if start else ""
            rest = word[start : start + self._longest]
            for length in range(len(rest), 0, -1):
                if (token_id := model.token_to_id(prefix + rest[:length])) is not None:
                    break
            else:
                matches = (*(trace.matches[0] for trace in traces), Match(prefix + rest, None))
                return Replay([replace(unknown, matches=matches)])
            match = Match(prefix + rest, prefix + rest[:length])
            traces.append(Trace(token_id, rest[:length], matches=(match,)))
            start += length
        return Replay(traces)


def _id(model: models.Model, piece: str) -> int:
    """Return a piece's id, or -1 if it is missing, so that the replay cannot match the library's ids."""
    token_id = model.token_to_id(piece)
    return -1 if token_id is None else token_id
