"""What the terminal and the page both say. Strings from users and tokenizers are made visible here."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import regex

from tokviz.core.details import NamedToken
from tokviz.core.findings import worst_first
from tokviz.features.check.check import OWN_TEXT, Trip, Verdict
from tokviz.features.compare.compare import Comparison
from tokviz.features.diff.diff import Difference, Example
from tokviz.features.diff.vocab import Entries, Entry, SpecialDifference
from tokviz.features.languages.languages import Cost
from tokviz.picture.marks import loss_tone
from tokviz.picture.visible import escape, quoted, visible
from tokviz.runtime.wording import pluralize

FLAG_NOTE = "became unknown or was dropped, so the count is too low and is never ranked cheapest"

_CHARACTERS_LISTED = 40
_TOKENS_LISTED = 5
_PLACES_LISTED = 10


def differing_cuts(result: Comparison) -> str:
    starts, ends = result.differing_starts, result.differing_ends
    listed = [
        quoted(result.text[start:end]) for start, end in zip(starts[:_PLACES_LISTED], ends, strict=False)
    ]
    more = " …" * (len(starts) > len(listed))
    places = f"The cuts differ in {pluralize(len(starts), 'place')}: {' '.join(listed)}{more}"
    return places if listed else "The cuts agree."


def losses_in_words(losses: Mapping[str, int]) -> str:
    return ", ".join(f"{losses[kind]:,} {kind}" for kind in worst_first(losses)) or "exact"


def worst_loss(result: Trip | Verdict) -> str:
    return next(iter(worst_first(result.losses)), "exact")


def tone(result: Trip | Verdict) -> str:
    return loss_tone(result.losses)


def percent(ratio: float) -> str:
    """Never `0%` for something that is there."""
    return "0%" if not ratio else "<0.1%" if ratio < 0.001 else f"{ratio:.1%}"


def verdict_facts(row: Verdict) -> list[tuple[str, str]]:
    unknown = "none" if row.unknown_token is None else f"{visible(row.unknown_token)}, id {row.unknown_id}"
    facts = [
        ("Algorithm", f"{row.algorithm}, run by {row.library}"),
        ("Byte tokens", str(row.byte_tokens)),
        ("Unknown token", unknown),
        ("Unknown ratio", percent(row.unknown_ratio)),
        ("Tokens", f"{row.count:,}"),
    ]
    if row.missing_characters:
        facts.append(("Cannot represent", _characters(row.missing_characters)))
    if row.changed_characters:
        facts.append(("Always changes", _characters(row.changed_characters)))
    if row.excerpt:
        probe = "" if row.excerpt.probe == OWN_TEXT else f" of the probe “{row.excerpt.probe}”"
        facts.append(("First difference", f"at character {row.first_difference:,}{probe}"))
    return facts


def excerpt_sides(row: Verdict) -> list[tuple[str, str, str]]:
    """For the text and what came back: a label, the shared start, and the rest."""
    if not row.excerpt:
        return []
    before, written, came_back = row.excerpt.before, row.excerpt.written, row.excerpt.came_back
    sides = (("Text", written), ("Came back", came_back))
    alike = len({unicodedata.normalize("NFKC", rest)[:1] for _, rest in sides}) == 1
    return [(label, visible(before), _told_apart(rest, alike)) for label, rest in sides]


def _told_apart(rest: str, alike: bool) -> str:
    """With its start spelled out where that could hide: a space, a mark, or another form of one letter."""
    if not rest:
        return "⟨end⟩"
    first = regex.findall(r"\X", rest)[0] if alike else rest[0]
    spelled = "␣" if first == " " else "".join(map(escape if alike else _character, first))
    return spelled + visible(rest[len(first) :])


def _characters(characters: str) -> str:
    """Those that can be read come before the escapes."""
    listed = " ".join(
        sorted(map(_character, characters), key=lambda each: len(each) > 1)[:_CHARACTERS_LISTED]
    )
    more = len(characters) - _CHARACTERS_LISTED
    return f"{listed} and {more:,} more" if more > 0 else listed


def _character(character: str) -> str:
    return escape(character) if unicodedata.category(character)[0] in "MCZ" else visible(character)


def diff_chats(result: Difference) -> str | None:
    return "The chats differ." if result.chats_differ else None


def diff_tone(result: Difference) -> str:
    """Raw JSON hides its texts behind escapes, so agreement on it is no all-clear."""
    return "bad" if not result.same else "warn" if result.read_as_lines or result.chats_differ else "good"


def chat_sides(result: Difference) -> list[tuple[str, list[tuple[str, str]]]]:
    """A title and both sides, for each way in which the probe chats differ."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for each in result.chats if all(result.has_template) else ():
        named = f" in the template {visible(each.template)}" * (each.template != "default")
        how = named + ": the same text, other ids" * each.only_ids
        first, second = (
            "not rendered" if side is None else visible(side) if each.only_ids else f'"{visible(side)}"'
            for side in (each.first, each.second)
        )
        groups.setdefault((how, first, second), []).append(each.probe.lower())
    return [
        (
            f"Probe chat{'s' * (len(probes) > 1)} ({', '.join(probes)}){how}",
            [("First", first), ("Second", second)],
        )
        for (how, first, second), probes in groups.items()
    ]


def _chats(result: Difference) -> str:
    if not any(result.has_template):
        return "none"
    if not all(result.has_template):
        return f"only the {'first' if result.has_template[0] else 'second'} has one"
    return "the probe chats differ" if result.chats_differ else "no difference in the probe chats"


def diff_headline(result: Difference) -> str:
    texts = pluralize(result.texts, "built-in probe" if result.probes else "text")
    if result.differing:
        return f"Ids differ in {result.differing:,} of {texts}."
    agree = f"The ids are the same in {'all ' * (result.texts > 1)}{texts}"
    return f"{agree}." if result.same else f"{agree}, but the tokens added around a text differ."


def diff_numbering(result: Difference) -> str | None:
    """Says so when the cuts agree and only the numbers differ."""
    if not result.only_numbers:
        return None
    where = "" if result.only_numbers == result.differing else f" in {result.only_numbers:,} of them"
    shift = result.vocabulary.shift
    how = "differ" if shift is None else f"are shifted, by {shift:+,}"
    return f"The cuts agree{where}: only the numbers {how}."


def diff_unreachable(result: Difference) -> str | None:
    if not (more := _more_unreachable(result)):
        return None
    side, _, count = more
    is_bound = bool(result.unreachable and result.unreachable.sampled)
    tokens = "at least " * is_bound + pluralize(count, "more unreachable token")
    return f"The {side} has {tokens}, which {'its' if count == 1 else 'their'} own text does not produce."


def _more_unreachable(result: Difference) -> tuple[str, Entries, int] | None:
    """The side that has more, the tokens that are unreachable only there, and how many more it has."""
    found = result.unreachable
    if not found or not (more := found.second.count - found.first.count):
        return None
    return ("second", found.second, more) if more > 0 else ("first", found.first, -more)


def group_title(example: Example) -> str:
    if example.only_numbers:
        return "same pieces, other ids"
    pieces = (example.first_piece, example.second_piece)
    return " against ".join("no token" if piece is None else quoted(piece) for piece in pieces)


def origin(example: Example) -> str:
    return visible(example.found_in) + (f":{example.number}" if example.number else "")


def setup_facts(result: Difference) -> list[tuple[str, str]]:
    """The differences in vocabulary, special tokens, added tokens and chat template."""
    vocabulary = result.vocabulary
    facts = [
        (label, _entries(entries))
        for label, entries in (
            ("Only in the first", vocabulary.only_first),
            ("Only in the second", vocabulary.only_second),
            ("Renumbered", vocabulary.renumbered),
        )
        if entries.count
    ]
    differs = bool(facts)
    if vocabulary.shift is not None:
        facts.append(("Shifted", f"{pluralize(vocabulary.shifted, 'token')} by {vocabulary.shift:+,}"))
    if more := _more_unreachable(result):
        facts.append((f"Unreachable only in the {more[0]}", _entries(more[1])))
    first, second = vocabulary.sizes
    size = f"{first:,} against {second:,} tokens" if differs else f"the same, {pluralize(first, 'token')}"
    return [
        ("Vocabulary", size),
        *facts,
        *(list(map(_special, result.special_tokens)) or [("Special tokens", "the same")]),
        *(list(map(_special, result.added_tokens)) or [("Added BOS and EOS", "the same")]),
        ("Chat template", _chats(result)),
    ]


def added_in_words(result: Difference) -> str:
    """How the BOS, EOS and the like differ. Empty if they do not."""
    return "; ".join(": ".join(_special(each)) for each in result.added_tokens)


def _special(difference: SpecialDifference) -> tuple[str, str]:
    labels = {"special": "Special tokens", "added before": "Added before", "added after": "Added after"}
    sides = f"{_named(difference.first)} against {_named(difference.second)}"
    return visible(labels.get(difference.what, difference.what)), sides


def _named(tokens: list[NamedToken]) -> str:
    listed = [
        f"{quoted(each.token)} {'no id' if each.id is None else each.id}" for each in tokens[:_TOKENS_LISTED]
    ]
    return _with_rest(listed, len(tokens)) or "none"


def _entries(entries: Entries) -> str:
    return _with_rest(list(map(_entry, entries.listed[:_TOKENS_LISTED])), entries.count)


def _entry(entry: Entry) -> str:
    ids = " → ".join(str(each) for each in (entry.first_id, entry.second_id) if each is not None)
    return f"{quoted(entry.piece)} {ids}"


def _with_rest(listed: list[str], count: int) -> str:
    return ", ".join(listed) + (f" and {count - len(listed):,} more" if count > len(listed) else "")


@dataclass(frozen=True)
class Measure:
    title: str
    key: str  # The field of a Cost.
    spell: Callable[[float], str]
    more_is_dearer: bool = True

    def of(self, cost: Cost) -> float | None:
        return getattr(cost, self.key)

    def text(self, cost: Cost) -> str:
        value = self.of(cost)
        return "–" if value is None else self.spell(value)

    def heat(self, cost: Cost, span: tuple[float, float]) -> float:
        """From 0 for the cheapest to 1 for the dearest. Roots keep an outlier from paling the rest."""
        value, (low, high) = self.of(cost), span
        if value is None or low == high:
            return 0
        share = (value**0.5 - low**0.5) / (high**0.5 - low**0.5)
        return max(share if self.more_is_dearer else 1 - share, 0)

    def span(self, by_tokenizer: list[list[Cost]]) -> tuple[float, float]:
        """The lowest value that is not flagged, and the highest of all."""
        values = [(self.of(cost) or 0, cost.flagged) for costs in by_tokenizer for cost in costs]
        lowest = min((value for value, flagged in values if not flagged), default=0)
        return lowest, max((value for value, _ in values), default=0)


PREMIUM = Measure("Premium", "premium", "{:.2f}×".format)
TOKENS = Measure("Tokens", "tokens", "{:,}".format)
BYTES_PER_TOKEN = Measure("Bytes per token", "bytes_per_token", "{:.2f}".format, more_is_dearer=False)
MEASURES = (PREMIUM, TOKENS, BYTES_PER_TOKEN, Measure("Unknown ratio", "unknown_ratio", percent))
