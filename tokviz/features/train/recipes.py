"""The kinds of tokenizer that can be trained. A recipe is data: a new one is an entry in RECIPES."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tokviz.backends.split_patterns import O200K

Step = dict[str, Any]  # One stage of a pipeline, as tokenizer.json spells it.
Model = Literal["bpe", "unigram", "wordpiece", "chars", "bytes"]
Way = Literal["like", "extend"]  # Of starting from another tokenizer.

DEFAULT_RECIPE = "byte-bpe"
DEFAULT_SIZE = 16_384
DEFAULT_HOLDOUT = 0.01
SEGMENTED_IDS = (
    "Chinese is split into words first, and AutoTokenizer alone does not do that, so it gives other ids. "
    "The folder's README has the code that gives the same."
)


@dataclass(frozen=True)
class Inherited:
    """What a recipe that was read from another tokenizer has besides the stages."""

    way: Way
    added_tokens: list[Step]  # For a new vocabulary. An extension has them already.
    left_out: int  # How many added tokens are not among them.
    post_processor: Step | None
    configuration: dict[str, Any]  # For tokenizer_config.json.


@dataclass(frozen=True)
class Recipe:
    """A kind of tokenizer: its model, its special tokens and the stages around the model."""

    about: str
    model: Model
    specials: Mapping[str, str]  # Role to token, in the order of their ids.
    decoder: Step | None
    normalizer: Step | None = None
    pre_tokenizer: Step | None = None
    # What is put around one text and around a pair. Without them, the options `bos` and `eos` decide.
    templates: tuple[str, str] | None = None
    min_frequency: int | None = None  # None where the model has no use for one.
    byte_fallback: bool = False  # A `bpe` without it is byte-level.
    training_split: Step | None = None  # Cuts further, in training only.
    inherited: Inherited | None = None

    @property
    def learns_pieces(self) -> bool:
        """Whether its vocabulary's size is a choice, and not set by an alphabet."""
        return self.model not in ("chars", "bytes")

    def takes(self, option: str) -> bool:
        """Return whether this argument of `train` makes any difference to the recipe."""
        if self.inherited and option in OPTIONAL and option != "min_frequency":
            return option in TAKEN_BY[self.inherited.way]
        match option:
            case "add":
                return False
            case "pattern":
                return self.model == "bpe" and self.normalizer is None
            case "vocab_size" | "sweep" | "segment" | "holdout":
                return self.learns_pieces
            case "min_frequency":
                return self.min_frequency is not None
            case "special_tokens":
                return self.model != "bytes"  # byte.json has no place for them.
            case "bos" | "eos":
                return self.templates is None and f"{option}_token" in self.specials
        return True


# The arguments of `train` that some training has no use for, and those of them that each way takes.
OPTIONAL = (
    *("vocab_size", "add", "sweep", "pattern", "special_tokens"),
    *("bos", "eos", "segment", "min_frequency", "holdout"),
)
TAKEN_BY: dict[str, tuple[str, ...]] = {
    "like": ("vocab_size", "special_tokens", "segment", "min_frequency", "holdout", "sweep"),
    "extend": ("add", "min_frequency", "holdout", "sweep"),
}


def split_at(regex: str) -> Step:
    """Return a split at a regex's matches. What lies between two is a word too, so no text is lost."""
    return _step("Split", pattern={"Regex": regex}, behavior="Isolated", invert=False)


def in_sequence(*pre_tokenizers: Step | None) -> Step:
    return _step("Sequence", pretokenizers=list(filter(None, pre_tokenizers)))


def byte_level_split(regex: str) -> Step:
    return in_sequence(split_at(regex), _byte_level(prefix_space=False, split=False))


def _step(kind: str, **settings: Any) -> Step:
    return {"type": kind, **settings}


def _byte_level(prefix_space: bool, split: bool) -> Step:
    return _step("ByteLevel", add_prefix_space=prefix_space, trim_offsets=False, use_regex=split)


GPT2_SPLIT = _byte_level(prefix_space=False, split=True)  # Its pattern is built into the library.
_ANGLED = {"pad_token": "<pad>", "bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>"}
_STRIP_PREFIX_SPACE = _step("Strip", content=" ", start=1, stop=0)

RECIPES = {
    "byte-bpe": Recipe(
        about="Byte-level BPE with the split of GPT-4o (o200k_base). Every text comes back exactly.",
        model="bpe",
        specials=_ANGLED,
        pre_tokenizer=byte_level_split(O200K),  # GPT-2's cuts words at vowel signs.
        decoder=_byte_level(prefix_space=False, split=True),
        min_frequency=1,
    ),
    "normalized-bpe": Recipe(
        about="Byte-level BPE on lower-case text without accents, with digits and punctuation set apart.",
        model="bpe",
        specials={"pad_token": "[PAD]", "bos_token": "[BOS]", "eos_token": "[EOS]", "unk_token": "[UNK]"},
        normalizer=_step(
            "Sequence",
            normalizers=[
                _step("NFKD"),
                _step("Lowercase"),
                # StripAccents would take Hindi and Thai vowels too. U+0338 is the stroke of `≠`.
                _step("Replace", pattern={"Regex": "[\u0300-\u0337\u0339-\u036f]"}, content=""),
                _step("NFC"),
            ],
        ),
        pre_tokenizer=in_sequence(
            _step("BertPreTokenizer"),
            _step("Digits", individual_digits=True),
            _byte_level(prefix_space=True, split=False),  # Its own pattern cuts words at vowel signs.
        ),
        decoder=_step(
            "Sequence", decoders=[_byte_level(prefix_space=True, split=False), _STRIP_PREFIX_SPACE]
        ),
        templates=("[BOS] $A [EOS]", "[BOS] $A [EOS] [BOS]:1 $B:1 [EOS]:1"),
        min_frequency=4,
    ),
    "chars": Recipe(
        about="One id per character, the most frequent first.",
        model="chars",
        specials={"unk_token": "<unk>"},
        decoder=_step("Fuse"),
        min_frequency=1,
    ),
    "bytes": Recipe(
        about="One id per byte. It needs no corpus.",
        model="bytes",
        specials=_ANGLED,
        decoder=_step("Sequence", decoders=[_step("ByteFallback"), _step("Fuse")]),
        templates=("<bos> $A <eos>", "<bos> $A <eos> <bos>:1 $B:1 <eos>:1"),
    ),
    "unigram": Recipe(
        about="Unigram on NFKC text, with a space marker and byte fallback, as in SentencePiece.",
        model="unigram",
        specials=_ANGLED,
        byte_fallback=True,
        normalizer=_step("NFKC"),
        pre_tokenizer=in_sequence(
            _step("Metaspace", replacement="▁", prepend_scheme="first", split=True),
            split_at("[\r\n]+"),
        ),
        decoder=_step(
            "Sequence",
            decoders=[
                _step("Replace", pattern={"String": "▁"}, content=" "),
                _step("ByteFallback"),
                _step("Fuse"),
                _STRIP_PREFIX_SPACE,
            ],
        ),
    ),
    "wordpiece": Recipe(
        about="WordPiece, as in cased BERT.",
        model="wordpiece",
        specials={f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")},
        normalizer=_step(
            "BertNormalizer", clean_text=True, handle_chinese_chars=True, strip_accents=False, lowercase=False
        ),
        pre_tokenizer=_step("BertPreTokenizer"),
        decoder=_step("WordPiece", prefix="##", cleanup=False),
        templates=("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"),
        min_frequency=1,
    ),
}
