"""Cut a long text where a `tokenizers` pipeline provably cuts too, so that all cores can work on it.

The proof has two halves. Every step of the pipeline is *local*: what it does at a separator between
plain letters depends on those letters alone. And at each cut, the pipeline is run on that
neighborhood whole and in two parts, and gives the model the same words.
"""

import re
from collections.abc import Iterator

from tokenizers import Tokenizer as Engine

from tokviz.backends.cut_places import LETTER, SEPARATORS, AddedTokenNames, neighborhoods
from tokviz.backends.tokenizer_json.steps import Parts, Step, normalized, words_of
from tokviz.runtime import lazy

CHUNK = 2048  # Characters.
_TRIES_BEFORE_SKIPPING = 6

_LOCAL_STEPS = {
    *("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "BertNormalizer", "Nmt", "Precompiled"),
    *("Strip", "Prepend", "ByteLevel", "Metaspace", "BertPreTokenizer", "Whitespace", "WhitespaceSplit"),
    *("Digits", "Punctuation"),
}
# Alternatives of the split patterns in use. None looks behind, or carries on past a letter into a separator.
_LOCAL_ALTERNATIVES = {
    *("'s", "'t", "'re", "'ve", "'m", "'ll", "'d", ""),
    *(r"\s+", r"\s+(?!\S)", r"\s*[\r\n]+", r"\s*[\r\n]", " {2,}", "[\u0300-\u036f]", r"[\x{0300}-\x{036F}]"),
    *(r"\p{N}", r"\p{N}{1,3}", r" ?\p{N}+", r" ?\p{L}+", "[一-龥\u3040-ゟ゠-ヿ]+"),
    *(
        r"[^\r\n\p{L}\p{N}]?\p{L}+",
        r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+",
        r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+",
    ),
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    *(r" ?[^\s\p{L}\p{N}]+", r" ?[^\s\p{L}\p{N}]+[\r\n]*", r" ?[^\s\p{L}\p{N}]+[\r\n/]*"),
    *(r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", r" ?[\p{P}\p{S}]+[\r\n]*"),
}
_CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
# These are local too, but hold a `|` of their own.
_LOCAL_PARTS = (f"{_CONTRACTIONS}?", _CONTRACTIONS, r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+""")


class Chunker:
    """Finds the positions at which one pipeline's text can be cut without changing its ids."""

    def __init__(self, engine: Engine, parts: Parts) -> None:
        self._engine = engine
        model = engine.model
        self._plain_bpe = parts.model == "BPE" and not (
            model.ignore_merges or model.continuing_subword_prefix or model.end_of_word_suffix
        )
        added = engine.get_added_tokens_decoder().values()
        self._added_as_typed = AddedTokenNames([token.content for token in added])
        self._added_once_normalized = AddedTokenNames(
            [normalized(engine, t.content) for t in added if t.normalized]
        )
        self._joined_before: dict[str, set[str]] = {}
        local = all(map(_is_local, parts.normalizers + parts.pre_tokenizers))
        separators = "".join(filter(self._worth_trying, SEPARATORS)) if local else ""
        self._neighborhood = neighborhoods(separators) if separators else None

    def cut(self, text: str) -> list[str]:
        """Return `text` in chunks of at least `CHUNK` characters, but for the last."""
        bounds = [0]
        position, failures = CHUNK, 0
        while self._neighborhood and (found := self._neighborhood.search(text, position)):
            if self._cuts_between(found[1], found[2]):
                bounds.append(found.start(2))
                position, failures = found.end(2) + CHUNK, 0
            else:
                failures += 1
                position = found.end(2)
                if failures % _TRIES_BEFORE_SKIPPING == 0:
                    position += CHUNK
        return [text[start:end] for start, end in zip(bounds, [*bounds[1:], len(text)], strict=True)]

    def cuts(self, text: str) -> Iterator[int]:
        """Yield every position at which `text` can be cut, ascending."""
        matches = self._neighborhood.finditer(text) if self._neighborhood else ()
        return (found.start(2) for found in matches if self._cuts_between(found[1], found[2]))

    def _worth_trying(self, separator: str) -> bool:
        return any(self._cuts_between(word, separator + word) for word in ("ab", "ok", "中文"))

    def _cuts_between(self, left: str, right: str) -> bool:
        """Return whether the model is given the same input for `left + right` as for the two apart."""
        whole = normalized(self._engine, left + right)
        if self._added_as_typed.may_touch(left + right) or self._added_once_normalized.may_touch(whole):
            return False
        left, right = normalized(self._engine, left), normalized(self._engine, right)
        words, lefts, rights = (words_of(self._engine, each) for each in (whole, left, right))
        if whole != left + right or not lefts or not rights:
            return False
        if words == lefts + rights:
            return True
        one_word = [*lefts[:-1], lefts[-1] + rights[0], *rights[1:]]
        return words == one_word and self._never_merged(lefts[-1][-1], rights[0][0])

    def _never_merged(self, last: str, first: str) -> bool:
        """Return whether BPE knows both characters and no piece holds them side by side, so it cuts there."""
        if not self._plain_bpe or None in map(self._engine.model.token_to_id, (last, first)):
            return False
        if first not in self._joined_before:
            matches = re.finditer(re.escape(first), self._pieces)
            self._joined_before[first] = {self._pieces[found.start() - 1] for found in matches}
        return last not in self._joined_before[first]

    @lazy
    def _pieces(self) -> str:
        return "\0".join(["", *self._engine.get_vocab(with_added_tokens=False)])


def _is_local(step: Step) -> bool:
    """Return whether a step is known to look no further than the letters beside a separator."""
    if step["type"] not in ("Split", "Replace"):
        return step["type"] in _LOCAL_STEPS
    if "String" in step["pattern"]:
        string = step["pattern"]["String"]
        return len(string) == 1 or not re.search(f"{LETTER}|[{SEPARATORS}.▁]", string)
    pattern = step["pattern"]["Regex"].replace("\r", r"\r").replace("\n", r"\n")
    for part in _LOCAL_PARTS:
        pattern = pattern.replace(part, "")
    return set(pattern.split("|")) <= _LOCAL_ALTERNATIVES
