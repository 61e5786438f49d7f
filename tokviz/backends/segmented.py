"""Chinese word segmentation in front of another backend, as `tokviz train --segment zh` asks for."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any

from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, Layout, Profile
from tokviz.core.pipeline import Pipeline, Replay, Split
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError, library_failure

# tokenizer_config.json holds what is particular to tokviz under this key, with its format's version.
CONFIG_KEY = "tokviz"
FORMAT = 1


# A trained folder's README quotes this function, so it may use only re, itertools and rjieba.
def chinese_words(text: str, special_tokens: Sequence[str] = ()) -> list[str]:
    """Cut the text where a Chinese word starts or ends. The parts join up to the text."""
    import rjieba

    han = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
    if not re.search(han, text):
        return [text]
    # Other scripts are left to the tokenizer, and a space stays with the word after it.
    edge = re.compile(f"(?<={han}).|(?<! ){han}", re.DOTALL)
    cuts = {end for end in accumulate(map(len, rjieba.cut(text))) if edge.match(text, end)}
    for token in special_tokens:
        for found in re.finditer(re.escape(token), text):
            cuts.difference_update(range(found.start() + 1, found.end()))
    return [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]


class SegmentedBackend(Backend):
    """Encodes each word on its own, as `is_split_into_words=True` does. Nothing is added to the text."""

    def __init__(self, inner: Backend) -> None:
        self.inner = inner
        self.library = f"{inner.library} and rjieba"
        self.algorithm, self.spans_known = inner.algorithm, inner.spans_known
        self.layout, self.pair_layout = inner.layout, inner.pair_layout
        if not _sets_characters_apart(inner):
            self.auto_tokenizer_omits = (
                "This tokenizer splits Chinese into words first. AutoTokenizer does not, and gives other ids "
                "for some Chinese texts. The folder's README has the code that gives the same."
            )

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[list[int]]:
        return self._by_word(self.inner.encode, texts, parse_special)

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        return self._by_word(self.inner.unknown_texts, texts, parse_special)

    def join_pair(self, first: Ints, second: Ints, add_special: bool) -> tuple[Layout, list[int]]:
        return self.inner.join_pair(first, second, add_special)

    def read_vocab(self) -> Vocab:
        return self.inner.vocab

    @lazy
    def profile(self) -> Profile:
        return self.inner.profile

    def pipeline(self) -> Pipeline | None:
        inner = self.inner.pipeline()
        return inner and SegmentedPipeline(inner, self._cut)

    @lazy
    def _cut(self) -> Callable[[str], list[str]]:
        return partial(chinese_words, special_tokens=list(map(self.vocab.piece, self.vocab.added_ids)))

    def _by_word(
        self, work: Callable[[list[str], bool], Sequence[Any]], texts: Sequence[str], parse_special: bool
    ) -> list[list[Any]]:
        """Call `work` once on the distinct words of all the texts, and join its results for each text."""
        rows = list(map(self._cut, texts))
        distinct = list(set(chain.from_iterable(rows)))
        results = dict(zip(distinct, work(distinct, parse_special), strict=True))
        return [list(chain.from_iterable(map(results.__getitem__, row))) for row in rows]


class SegmentedPipeline(Pipeline):
    """The pipeline of a tokenizer that is handed its text word by word."""

    def __init__(self, inner: Pipeline, cut: Callable[[str], list[str]]) -> None:
        self._inner, self._cut = inner, cut
        self.method, self.normalizer = inner.method, inner.normalizer
        self.pre_tokenizer = ", ".join(filter(None, ["Chinese word segmentation", inner.pre_tokenizer]))

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        return [split for part in self._cut(text) for split in self._inner.normalized(part, parse_special)]

    def words(self, text: str, parse_special: bool) -> list[Split]:
        return [split for part in self._cut(text) for split in self._inner.words(part, parse_special)]

    def replay(self, word: str) -> Replay:
        return self._inner.replay(word)

    def without_dictionary(self) -> Pipeline:
        return self._inner

    def bytes_of(self, spelled: str) -> bytes:
        return self._inner.bytes_of(spelled)


def _sets_characters_apart(backend: Backend) -> bool:
    """Return whether each Chinese character is a word anyway, as in BERT."""
    pipeline = backend.pipeline()
    return pipeline is not None and len(pipeline.words("中文", False)) == 2


def with_saved_segmenter(backend: Backend, configured: Mapping[str, Any]) -> Backend:
    """Return the backend behind the word segmentation that its tokenizer_config.json asks for, if any."""
    damaged = "tokenizer_config.json is damaged ({cause}). Train or copy the folder again."
    with library_failure(LoadError, damaged):
        saved = configured.get(CONFIG_KEY, {})
        version, segment = saved.get("format", FORMAT), saved.get("segment")
    if version != FORMAT or segment not in (None, "zh"):
        raise LoadError(
            f"tokenizer_config.json was written by a newer tokviz (format {version!r}, segment {segment!r}). "
            "Upgrade tokviz to load it."
        )
    return SegmentedBackend(backend) if segment else backend
