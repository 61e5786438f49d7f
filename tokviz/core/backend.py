"""What a library or file format has to give in order to be a tokenizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Ints
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError, library_failure

if TYPE_CHECKING:
    from tokviz.core.pipeline import Pipeline

# The added ids, with a name where each text goes, as in `(101, "A", 102, "B", 102)`.
Layout = tuple[int | str, ...]
# Each token's start and end in code points, as a library gives them.
Offsets = Sequence[tuple[int, int]]
IdRows = Sequence[Sequence[int] | Ints]
Encode = Callable[[Sequence[str], bool], IdRows]  # As `Backend.encode`.


@dataclass(frozen=True)
class Profile:
    """What a tokenizer's configuration says beyond how to cut a text."""

    type: str  # The transformers class where there is one.
    roles: Mapping[str, str] = field(default_factory=dict)  # As in `{"eos_token": "</s>"}`.
    max_length: int | None = None
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # The usual one is `default`.
    sentence_transformers_max_length: int | None = None  # It overrules `max_length` in that library.
    stop_ids: tuple[int, ...] = ()  # Generation ends at any of them. Empty where no file states them.
    stops_stated_in: str | None = None  # `generation_config.json`, `config.json` or `GGUF`.
    model_vocab_size: int | None = None  # The rows of the model's embedding matrix.
    unreadable_files: tuple[str, ...] = ()  # Those that might have stated the stops or the rows.
    encoder_decoder: bool = False  # `config.json` says that the model is one.
    sanitize_control_tokens: bool = False  # The default of that argument of `apply_chat_template`.
    chat_control_tokens: tuple[str, ...] | None = None  # What it covers, if listed, besides special tokens.
    openai_name: str | None = None  # Of the model, or else of the encoding, where it is OpenAI's.
    # Further keys of tokenizer_config.json that a tokenizer made from this one keeps, such as `padding_side`.
    usage: Mapping[str, Any] = field(default_factory=dict, compare=False)


class Backend(ABC):
    """A small adapter around one library. It must be safe to call from many threads, and picklable.

    A backend gives ids and a vocabulary. Spans, losses and decoding are worked out from those.
    """

    library: str
    algorithm: str  # byte-level BPE, BPE, WordPiece, Unigram, WordLevel, bytes or characters
    layout: Layout = ("A",)
    pair_layout: Layout | None = None
    repeats_eos: bool = True  # False when no EOS is added to a text that ends in one.
    spans_known: bool = True  # False when the pieces do not spell the text, as with phonemes.
    # Slow: AutoTokenizer's ids for texts, with added specials. Only where it could read the files otherwise.
    auto_tokenizer_ids: Callable[[Sequence[str]], list[list[int]]] | None = None
    # A sentence on a step that the folder asks for, that changes ids, and that AutoTokenizer does not take.
    auto_tokenizer_omits: str | None = None

    @abstractmethod
    def encode(self, texts: Sequence[str], parse_special: bool) -> IdRows:
        """Return the library's ids for each text, with nothing added, padded or truncated."""

    @abstractmethod
    def read_vocab(self) -> Vocab:
        """Return the vocabulary. It is called once, when `vocab` is first needed."""

    def encode_without_added(self, text: str) -> list[int]:
        """Return the ids of `text` with no added token looked for, special or not."""
        return list(map(int, self.encode([text], parse_special=False)[0]))

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        """Return, for each text, the normalized text behind each of its unknown tokens, in order."""
        raise NotImplementedError("A backend with an unknown id must say what text is behind it.")

    def library_decode(self, ids: list[int]) -> str | None:
        """Return the library's text for `ids`, where each class has a `decode` of its own. Else None."""
        return None

    def offsets(self, texts: Sequence[str], parse_special: bool) -> list[Offsets] | None:
        """Return the library's own spans, if it has any. Only a text with a long replacement needs them."""
        return None

    def stripping(self, parse_special: bool) -> Stripping | None:
        """Return the added tokens that swallow the white space beside them, if there are any."""
        return None

    def chunks(self, text: str) -> list[str]:
        """Return `text` in parts whose ids provably join up to the ids of the whole."""
        return [text]

    def cuts(self, text: str) -> Iterator[int]:
        """Yield the offsets at which `text` can be cut without changing its ids, ascending.

        Each also holds in any longer text that contains this one.
        """
        return iter(())

    def fast_engine_pieces(self) -> int:
        """Return the size of the vocabulary if the fast engine may run this tokenizer, else 0."""
        return 0

    def build_fast_engine(self) -> Encode | None:
        """Return the fast engine's `encode`, or None if it refuses this tokenizer. It takes seconds."""
        return None

    def added_names(self) -> list[str]:
        """Return the texts of the added tokens, on which the fast engine is tried."""
        return []

    def join_pair(self, first: Ints, second: Ints, add_special: bool) -> tuple[Layout, list[int]]:
        """Return the layout of a pair with these ids, and a type id for each item. Needs a `pair_layout`."""
        assert self.pair_layout
        layout = self.pair_layout if add_special else ("A", "B")
        of_first = len(self.layout) if add_special else 1
        return layout, [int(index >= of_first) for index in range(len(layout))]

    def with_specials(self, specials: Mapping[str, int]) -> "Backend":
        """Return a copy that also has these special tokens."""
        raise NotImplementedError("A backend with an `openai_name` must take the tokens that frame a chat.")

    def pipeline(self) -> "Pipeline | None":
        """Return the stages and the model's own data, from which a cut can be explained.

        It must hold no reference to the backend: it is cached for as long as the backend lives.
        """
        return None

    @lazy
    def vocab(self) -> Vocab:
        message = "This tokenizer's vocabulary cannot be read ({cause}). Save or download it again."
        with library_failure(LoadError, message):
            return self.read_vocab()

    @lazy
    def profile(self) -> Profile:
        """A backend sets this or overrides it. It may be slow: the first tokens never wait for it."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is quicker to rebuild than to send."""
        return {
            name: value
            for name, value in vars(self).items()
            if name == "profile" or not isinstance(getattr(type(self), name, None), cached_property)
        }


class Encoded(NamedTuple):
    """A text as its backend encoded it, for the aligner's further questions.

    Each takes the library a second pass, so it is asked only about the chunks concerned.
    """

    backend: Backend
    chunks: Sequence[tuple[str, Ints]]  # Each with its ids.
    parse_special: bool
