"""GGUF vocabularies that are converted to a `tokenizers` pipeline: BPE (`gpt2`, `gemma4`) and `bert`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import regex
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers
from tokenizers import Tokenizer as Engine

from tokviz.backends import byte_level
from tokviz.backends.gguf.metadata import CannotRun
from tokviz.backends.gguf.splits import SPLITS
from tokviz.backends.gguf.vocabulary import Vocabulary
from tokviz.backends.sentencepiece import USER_DEFINED
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.backends.tokenizer_json.chunking import Chunker
from tokviz.core.backend import Backend, Layout
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError

_UTF8_BYTES = bytes([*range(0xC0), *range(0xC2, 0xF5)])
_GEMMA4 = ("gemma4", "granite-embed-multi-311m")
_LONGEST_WORD = 500
_WORD_CHARACTER = r"[^\p{White_Space}\p{P}$+<=>^`|~\u3400-\u4dbf\u4e00-\u9fff]"
_ENDLESS_WORD = regex.compile(rf"(?<!{_WORD_CHARACTER}){_WORD_CHARACTER}{{{_LONGEST_WORD + 1}}}")


class ConvertedBackend(JsonBackend):
    """An engine that was built from a GGUF vocabulary, with that vocabulary's added tokens and profile."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary, layout: Layout) -> None:
        lstrip, rstrip = vocabulary.lstrip_ids(), vocabulary.rstrip_ids()
        engine.add_tokens(
            [
                AddedToken(
                    vocabulary.pieces[token_id],
                    special=vocabulary.kinds[token_id] != USER_DEFINED,
                    normalized=False,
                    lstrip=token_id in lstrip,
                    rstrip=token_id in rstrip,
                )
                for token_id in vocabulary.typed_ids()
            ]
        )
        super().__init__(engine, vocabulary.profile())
        self.layout, self.pair_layout = layout, None

    @lazy
    def _chunker(self) -> Chunker:
        """A chunker that judges only the other steps: the split patterns are tokviz's own, and all local."""
        others = [step for step in self.parts.pre_tokenizers if step["type"] != "Split"]
        return Chunker(self.engine, replace(self.parts, pre_tokenizers=others))


def bpe_backend(vocabulary: Vocabulary) -> Backend:
    """Return the backend for a vocabulary with merges. Its `pre` type decides how it runs."""
    build = _BPE_BUILDERS.get(vocabulary.pre)
    if not build:
        raise CannotRun(f"splits text by the rule {vocabulary.pre[:40]!r}, which tokviz does not know")
    known_schemes = ("never", "first") if build is _marked_spaces_bpe else ("never",)
    if (scheme := _prepend_scheme(vocabulary)) not in known_schemes:
        raise CannotRun(f"marks a text's start by the scheme {scheme[:40]!r}, which tokviz cannot run")
    return build(vocabulary)


def _byte_level_bpe(vocabulary: Vocabulary) -> Backend:
    split = SPLITS[vocabulary.pre]
    engine = Engine(models.BPE(vocabulary.ids, _merges(vocabulary), ignore_merges=split.whole_words))
    if split.nfc:
        engine.normalizer = normalizers.NFC()
    if split.replacements:
        engine.normalizer = normalizers.Sequence([normalizers.Replace(*pair) for pair in split.replacements])
    steps = [
        *map(_isolating, split.patterns),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    # Both libraries drop a byte that the vocabulary lacks, but only `tokenizers` would merge across the gap.
    if missing := [letter for letter in byte_level.piece_of(_UTF8_BYTES) if letter not in vocabulary.ids]:
        steps.append(_isolating("|".join(map(regex.escape, missing))))
    engine.pre_tokenizer = pre_tokenizers.Sequence(steps)
    engine.decoder = decoders.ByteLevel()
    return ConvertedBackend(engine, vocabulary, vocabulary.layout(split.adds_bos))


def _marked_spaces_bpe(vocabulary: Vocabulary) -> Backend:
    """Build BPE in SentencePiece's spelling: `▁` for a space, and byte tokens for missing characters."""
    missing = (byte for byte in _UTF8_BYTES if f"<0x{byte:02X}>" not in vocabulary.ids)
    # `tokenizers` would merge across a dropped character. In ASCII, the character's own token is enough.
    if any(byte > 0x7F or chr(byte) not in vocabulary.ids for byte in missing):
        raise CannotRun(f"lacks byte tokens, without which tokviz cannot run the rule {vocabulary.pre!r}")
    engine = Engine(models.BPE(vocabulary.ids, _merges(vocabulary), byte_fallback=True))
    engine.normalizer = normalizers.Replace(" ", "▁")
    steps = [_isolating(r"\n+")]
    if vocabulary.pre == "mmbert":  # Each word opens with a `▁`, but a run of line ends is no word.
        steps += [pre_tokenizers.Metaspace(), pre_tokenizers.Split(Regex(r"▁(?=\n)"), "removed")]
    if marks_start := _prepend_scheme(vocabulary) == "first":
        steps.insert(0, pre_tokenizers.Metaspace(prepend_scheme="first", split=False))
    engine.pre_tokenizer = pre_tokenizers.Sequence(steps)
    decoding = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    if marks_start or vocabulary.pre == "mmbert":
        decoding.append(decoders.Strip(" ", left=1))
    engine.decoder = decoders.Sequence(decoding)
    if vocabulary.pre in (*_GEMMA4, "mmbert"):
        _check_line_ends(engine, vocabulary)
    if vocabulary.pre in _GEMMA4:
        vocabulary.metadata["tokenizer.ggml.add_bos_token"] = True  # Early files say no, and are overruled.
    return ConvertedBackend(engine, vocabulary, vocabulary.layout(adds_bos=False))


def _check_line_ends(engine: Engine, vocabulary: Vocabulary) -> None:
    """Refuse a token of line ends that the merges do not make: llama.cpp would take it whole."""
    runs = {piece for piece in vocabulary.pieces if piece[0] == "\n" and not piece.strip("\n")}
    runs -= {vocabulary.pieces[token_id] for token_id in vocabulary.typed_ids()}
    if any(len(engine.model.tokenize(run)) > 1 for run in runs):
        raise CannotRun("has a token of line ends that its merges do not make, which tokviz cannot run")


def _soprano_bpe(vocabulary: Vocabulary) -> Backend:
    """Build BPE on lowercase characters and single spaces, with an unknown token for what is missing."""
    unknown = vocabulary.pieces[vocabulary.role_ids["unk"]]
    engine = Engine(models.BPE(vocabulary.ids, _merges(vocabulary), unk_token=unknown))
    engine.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Lowercase()]
    )
    engine.pre_tokenizer = _isolating(r"\p{N}| |[\p{L}_]+")
    engine.decoder = decoders.Fuse()
    return ConvertedBackend(engine, vocabulary, vocabulary.layout(adds_bos=False))


def _prepend_scheme(vocabulary: Vocabulary) -> str:
    return str(vocabulary.get("metaspace.prepend_scheme", "never"))


def _isolating(pattern: str) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Split(Regex(pattern), "isolated")


def _merges(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    merges = vocabulary.metadata["tokenizer.ggml.merges"]  # The first letter of one may itself be a space.
    return [(merge[: (gap := merge.index(" ", 1))], merge[gap + 1 :]) for merge in merges]


_BPE_BUILDERS: dict[str, Callable[[Vocabulary], Backend]] = {
    **dict.fromkeys(SPLITS, _byte_level_bpe),
    **dict.fromkeys((*_GEMMA4, "mmbert", "sarvam-moe", "domyn-small"), _marked_spaces_bpe),
    "soprano": _soprano_bpe,
}


class _WordPieceBackend(ConvertedBackend):
    def encode(self, texts: Sequence[str], parse_special: bool) -> list[list[int]]:
        # llama.cpp cuts up a word of any length, which takes `tokenizers` cubic time.
        if any(len(text) > _LONGEST_WORD and _ENDLESS_WORD.search(text) for text in texts):
            raise InputError(
                f"The text has a word of more than {_LONGEST_WORD:,} characters, too long to cut with "
                "a GGUF WordPiece vocabulary. Shorten it, or use the model's tokenizer.json."
            )
        return super().encode(texts, parse_special)


def word_piece_backend(vocabulary: Vocabulary) -> Backend:
    """Return the backend for a `bert` vocabulary, with `##` in place of GGUF's `▁` marks."""
    typed = set(vocabulary.typed_ids())
    pieces = [
        piece if token_id in typed or piece[0] + piece[-1] == "[]" else _bert_spelling(piece)
        for token_id, piece in enumerate(vocabulary.pieces)
    ]
    vocabulary = Vocabulary(vocabulary.metadata | {"tokenizer.ggml.tokens": pieces})
    roles = vocabulary.role_ids
    model = models.WordPiece(
        vocabulary.ids, unk_token=pieces[roles["unk"]], max_input_chars_per_word=_LONGEST_WORD
    )
    engine = Engine(model)
    engine.normalizer = _bert_normalizer(vocabulary)
    engine.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    engine.decoder = decoders.WordPiece(cleanup=False)
    return _WordPieceBackend(engine, vocabulary, (roles["bos"], "A", roles["sep"]))


def _bert_normalizer(vocabulary: Vocabulary) -> normalizers.Normalizer:
    """Return BERT's normalizer, with accents stripped as llama.cpp strips them.

    It keeps the first code point of each character's NFD, unless that is a mark. So a Korean syllable keeps
    only its first letter.
    """
    lowercase = vocabulary.flag("normalizer.lowercase", True)
    steps: list[normalizers.Normalizer] = [normalizers.Replace(Regex(r"[\v\f\u0085]"), " ")]
    if vocabulary.flag("normalizer.strip_accents", lowercase):
        # A control character, which cleaning removes, keeps each character apart through NFD.
        steps += [
            normalizers.Replace(Regex(r"(?<=[\s\S])(?=\P{ASCII})"), "\x01"),
            normalizers.NFD(),
            normalizers.Replace(Regex(r"(?<=\A[^\x01]|\x01[^\x01])\P{ASCII}+"), ""),
            normalizers.Replace(Regex(r"\p{M}+"), ""),
        ]
    return normalizers.Sequence(
        [*steps, normalizers.BertNormalizer(lowercase=lowercase, strip_accents=False)]
    )


def _bert_spelling(piece: str) -> str:
    return piece[1:] if piece.startswith("▁") else f"##{piece}"
