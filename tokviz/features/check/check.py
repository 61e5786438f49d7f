"""The round trip: does a text come back from encode and decode?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tokviz.core.arrays import code_points, indexes_in, text_of
from tokviz.core.notebook import Drawable
from tokviz.core.probes import PROBES
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.compare.compare import first_difference
from tokviz.features.compare.each_tokenizer import Failed, Sources, Step, for_each_tokenizer
from tokviz.loading.access import Access
from tokviz.loading.sources import local_sources
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import Report, is_offered, option, silent

OWN_TEXT = "Text"
_CONTEXT = 20  # Characters kept on each side of a first difference.


@dataclass(frozen=True)
class Excerpt:
    """The text around a first difference: what comes before it, then how each side goes on."""

    probe: str
    before: str
    written: str
    came_back: str


@dataclass(frozen=True)
class Trip:
    """One tokenizer's round trip of one text."""

    probe: str
    count: int
    exact: bool
    unknown_ratio: float
    first_difference: int | None
    excerpt: Excerpt | None
    losses: dict[str, int]


@dataclass(frozen=True)
class Verdict:
    """One tokenizer's round trips of all the texts. `first_difference` is in the first text with a loss."""

    tokenizer: str
    count: int
    exact: bool
    unknown_ratio: float
    first_difference: int | None
    excerpt: Excerpt | None
    losses: dict[str, int]
    algorithm: str
    library: str
    byte_tokens: int
    unknown_token: str | None
    unknown_id: int | None
    missing_characters: str  # Even alone, each becomes the unknown token or vanishes.
    changed_characters: str  # Even alone, each comes back as something else.
    probes: list[Trip]


@dataclass(frozen=True)
class RoundTrips(Drawable):
    """The texts that were checked, and a row for each tokenizer."""

    texts: Mapping[str, str] = field(repr=False)  # By the name of the probe, or under OWN_TEXT.
    rows: list[Verdict | Failed]

    @property
    def exact(self) -> bool:
        """Whether every tokenizer loaded, and gave every text back."""
        return all(isinstance(row, Verdict) and row.exact for row in self.rows)

    def _blocks(self) -> Any:
        from tokviz.features.check.report import check_notebook_report

        return check_notebook_report(self)


def check(
    sources: Sources,
    text: str | None = None,
    *,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
    report: Report = silent,
) -> RoundTrips:
    """Return what each tokenizer loses of the text, or else of the built-in probes."""
    texts = dict(PROBES) if text is None else {OWN_TEXT: text}

    def verdict(tokenizer: Tokenizer, _: Step) -> Verdict:
        encode = tokenizer.on_library.encode
        tokens = {name: encode(each, add_special, parse_special) for name, each in texts.items()}
        return _verdict(tokenizer, tokens)

    return RoundTrips(texts, for_each_tokenizer(sources, access, verdict, report))


def all_models(access: Access) -> list[str]:
    """Return the sources in the models folder, which `check --all` covers."""
    if sources := local_sources(access):
        return sources
    elsewhere = f", or name another with {option('models')}" if is_offered("models") else ""
    raise InputError(f"The models folder holds no tokenizer. Put one there{elsewhere}.")


def _verdict(tokenizer: Tokenizer, tokens: dict[str, Tokens]) -> Verdict:
    trips = [_trip(name, each) for name, each in tokens.items()]
    first = next((trip for trip in trips if not trip.exact), trips[0])
    text_tokens = sum(len(each.text_ids) for each in tokens.values())
    missing, changed = _unrepresentable(tokenizer, "".join(map(_lost_characters, tokens.values())))
    unknown_id = _unknown_id(tokenizer)
    return Verdict(
        tokenizer=tokenizer.source,
        count=sum(trip.count for trip in trips),
        exact=first.exact,
        unknown_ratio=sum(each.unknown_count for each in tokens.values()) / max(text_tokens, 1),
        first_difference=first.first_difference,
        excerpt=first.excerpt,
        losses=dict(sum((Counter(trip.losses) for trip in trips), Counter())),
        algorithm=tokenizer.backend.algorithm,
        library=tokenizer.backend.library,
        byte_tokens=len(tokenizer.vocab.byte_ids),
        unknown_token=None if unknown_id is None else tokenizer.vocab.piece(unknown_id),
        unknown_id=unknown_id,
        missing_characters=missing,
        changed_characters=changed,
        probes=trips,
    )


def _trip(name: str, tokens: Tokens) -> Trip:
    at = first_difference(tokens)
    excerpt = None
    if at is not None:
        after = slice(at, at + _CONTEXT)
        excerpt = Excerpt(
            name, tokens.text[max(at - _CONTEXT, 0) : at], tokens.text[after], tokens.decoded[after]
        )
    return Trip(name, len(tokens), tokens.exact, tokens.unknown_ratio, at, excerpt, tokens.losses.counts())


def _unknown_id(tokenizer: Tokenizer) -> int | None:
    """Return the unknown id that the model emits, or else the one that its configuration names."""
    vocab = tokenizer.vocab
    if vocab.unknown_id is not None:
        return vocab.unknown_id
    named = tokenizer.profile.roles.get("unk_token")
    return vocab.id_of(named) if named else None


def _lost_characters(tokens: Tokens) -> str:
    """Return the distinct characters that lie in any loss."""
    offsets = indexes_in(tokens.losses.starts, tokens.losses.ends)
    return text_of(np.unique(code_points(tokens.text)[offsets]))


def _unrepresentable(tokenizer: Tokenizer, suspects: str) -> tuple[str, str]:
    """Return the suspects that become unknown or vanish, and those that come back changed.

    Each is tried alone, since one bad character can take a whole word with it.
    """
    missing, changed = [], []
    for alone in tokenizer.encode_batch(sorted(set(suspects) - {" "}), add_special=False):
        character = alone.text
        vanished = not alone.decoded.strip() and not character.isspace()
        if vanished or tokenizer.vocab.unknown_id in alone.ids.tolist():
            missing.append(character)
        elif character not in alone.decoded:
            changed.append(character)
    return "".join(missing), "".join(changed)
