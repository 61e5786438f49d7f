"""A measured row, and the figures of the rows that are not one text: ids, pairs and preferences."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints, shared_prefix
from tokviz.core.findings import WARNING, Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Pair, Tokens
from tokviz.corpus.messages import SIDES
from tokviz.corpus.tokenized import Tokenized
from tokviz.features.chat.conversation import Conversation
from tokviz.features.chat.findings import cut_at_limit
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.dataset.summary import RowFigures
from tokviz.features.labels.labels import check_labels

LONGEST_TO_OPEN = 500_000  # Characters.
_SAME_SIDES = Finding.of(
    "same_sides",
    "The chosen and the rejected side give the same tokens, so there is no preference to learn. "
    "Remove the row, or see whether the template drops what differs.",
)


class MeasuredRow(NamedTuple):
    """A row's figures, with what is needed to draw it. A broken row has only figures."""

    figures: RowFigures
    tokens: Tokens | None = None  # Of a text or a conversation.
    conversation: Conversation | None = None  # None for a text, as is `chat`.
    chat: ChatTokens | None = None
    mask: Flags | None = None  # None where all is trained, or it is not known.
    sides: tuple["MeasuredRow", ...] = ()  # A preference row's chosen and rejected one.
    tokenized: Tokenized | None = None
    cut: range = range(0)  # The ids of a tokenized row that the limit takes off.
    pair: Pair | None = None

    @property
    def ids(self) -> Ints:
        if self.pair is not None:
            return self.pair.ids
        if self.tokens is not None:
            return np.ascontiguousarray(self.tokens.ids)
        return np.array(self.tokenized.input_ids if self.tokenized else [], np.int64)

    @property
    def checksum(self) -> int:
        """A checksum of its ids and its mask."""
        if self.sides:
            return zlib.crc32(repr([side.checksum for side in self.sides]).encode())
        of_ids = zlib.crc32(self.ids.data)
        return of_ids if self.mask is None else zlib.crc32(self.mask.tobytes(), of_ids)

    def viewer_content(self, add_special: bool) -> dict[str, str]:
        """Return what opens it in the viewer: `text`, `chat` or `ids`, or nothing if it is broken or huge."""
        if self.sides:
            return max(self.sides, key=lambda side: len(side.ids)).viewer_content(add_special)
        if self.tokenized:
            ids = json.dumps(self.tokenized.batch, separators=(",", ":"))
            return {"ids": ids} if len(ids) <= LONGEST_TO_OPEN else {}
        switches = {} if add_special else {"special": "0"}
        if self.pair is not None:
            first, second = (part.text for part in self.pair.parts)
            return (
                {"text": first, "pair": second} | switches if len(first + second) <= LONGEST_TO_OPEN else {}
            )
        if self.tokens is None or len(self.tokens.text) > LONGEST_TO_OPEN:
            return {}
        if self.conversation:
            return {"chat": json.dumps(self.conversation.written, ensure_ascii=False, default=str)}
        return {"text": self.tokens.text} | switches


def by_labels(
    tokenizer: Tokenizer,
    row: RowFigures,
    tokenized: Tokenized,
    limit: int | None,
    encoder_decoder: bool = False,
) -> MeasuredRow:
    """Measure a row that holds ids, by its own labels.

    Padding counts only where it is trained. With no labels all else is trained, as a collator has it.
    """
    checked = check_labels(tokenizer, *tokenized[:3], encoder_decoder=encoder_decoder)
    mask = ~checked.padding if tokenized.labels is None else checked.mask
    counted = ~checked.padding if mask is None else ~checked.padding | mask
    trained = None if mask is None else mask[counted]
    lengths: tuple[int, ...] = (int(counted.sum()),)
    if checked.target is not None:  # An encoder-decoder model's.
        lengths, trained = (*lengths, len(checked.target)), np.ones(len(checked.target), bool)
    cut = int(trained[limit:].sum()) if limit and trained is not None else 0
    findings = list(checked.findings)
    if limit and max(lengths) > limit:
        findings.append(cut_at_limit(max(lengths), limit, None))
    figures = row._replace(
        tokens=sum(lengths),
        trained=None if trained is None else int(trained.sum()),
        trained_cut=cut,
        unknown=int(np.count_nonzero(checked.ids[~checked.padding] == tokenizer.vocab.unknown_id)),
        findings=findings,
        lengths=lengths if len(lengths) > 1 else (),
    )
    past_limit = np.flatnonzero(counted)[limit or len(counted) :]
    lost = range(past_limit[0], past_limit[-1] + 1) if len(past_limit) else range(0)
    return MeasuredRow(figures, mask=mask, tokenized=tokenized, cut=lost)


def joined_sides(
    sides: Sequence[MeasuredRow], prompt: Tokens, limit: int | None, has_joint: bool
) -> Iterator[MeasuredRow]:
    """Yield each text with what follows its prompt trained, as in TRL: all from the first id that differs.

    Each was measured without a limit. `has_joint` says that the user, and not TRL, chose the prompt's end.
    """
    shared = min(shared_prefix(prompt.ids, side.ids) for side in sides)
    for side in sides:
        assert side.tokens is not None
        count, findings = len(side.ids), list(side.figures.findings)
        mask = np.arange(count) >= shared
        cut = int(mask[limit:].sum()) if limit else 0
        if limit and count > limit:
            findings.insert(0, cut_at_limit(count, limit, cut))
        if has_joint and shared_prefix(prompt.ids, side.ids) < len(prompt) - prompt.added_after:
            findings.insert(0, _boundary_merge(prompt.text, side.tokens.text))
        figures = side.figures._replace(trained=count - shared, trained_cut=cut, findings=findings)
        yield side._replace(figures=figures, mask=mask)


def _boundary_merge(prompt: str, whole: str) -> Finding:
    remedy = (
        "Move the space to the start of the reply."
        if prompt.endswith(" ")
        else "Part them at a word's start."
    )
    return Finding.of(
        "boundary_merge",
        f"The prompt's end, {prompt[-12:]!r}, is cut otherwise once {whole[len(prompt) :][:12]!r} follows, "
        f"so training and inference see different prompts. {remedy}",
    )


def as_pair(first: MeasuredRow, second: MeasuredRow, add_special: bool, limit: int | None) -> MeasuredRow:
    """Join two texts into a pair. Each was measured alone, without added specials or a limit."""
    assert first.tokens is not None and second.tokens is not None
    pair = Pair(first.tokens, second.tokens, add_special)
    of_first, of_second = first.figures, second.figures
    count = len(pair)
    cut = max(count - limit, 0) if limit else 0
    note = Finding.of(
        "read_as_pair",
        f"Two fields are read as a pair: {pair.tokenizer.details.pair if add_special else 'A B'}. "
        "If the model takes them apart, as a source and a target, measure each field alone.",
    )
    findings = [cut_at_limit(count, limit, None)] if limit and cut else []
    findings += [note, *dict.fromkeys([*of_first.findings, *of_second.findings])]
    figures = _summed(of_first, of_second, findings)._replace(tokens=count, trained=count, trained_cut=cut)
    return MeasuredRow(figures, pair=pair)


def both_sides(chosen: MeasuredRow, rejected: MeasuredRow, limit: int | None) -> MeasuredRow:
    """Join the two measured sides of a preference into one row."""
    shared = shared_prefix(chosen.ids, rejected.ids)
    first, second = chosen.figures, rejected.figures
    findings = [
        *_sameness_findings(chosen, rejected, shared, limit),
        *_merge_findings(first.findings, second.findings),
    ]
    findings.sort(key=lambda finding: finding.severity != WARNING)
    figures = _summed(first, second, findings)._replace(lengths=(first.tokens or 0, second.tokens or 0))
    return MeasuredRow(figures, sides=(chosen, rejected))


def _summed(first: RowFigures, second: RowFigures, findings: list[Finding]) -> RowFigures:
    return first._replace(
        tokens=(first.tokens or 0) + (second.tokens or 0),
        trained=None if first.trained is None or second.trained is None else first.trained + second.trained,
        trained_cut=first.trained_cut + second.trained_cut,
        unknown=first.unknown + second.unknown,
        losses=dict(Counter(first.losses) + Counter(second.losses)),
        findings=findings,
        was_cut=first.was_cut or second.was_cut,
    )


def _sameness_findings(
    chosen: MeasuredRow, rejected: MeasuredRow, shared: int, limit: int | None
) -> Iterator[Finding]:
    are_same = shared == len(chosen.ids) == len(rejected.ids)
    if are_same and not (chosen.figures.was_cut or rejected.figures.was_cut):
        yield _SAME_SIDES
    elif limit and _are_same_after_cut(chosen, rejected, shared, limit):
        yield Finding.of(
            "same_after_cut",
            f"The sides share their first {shared:,} tokens, so a limit of {limit:,} leaves them the same, "
            "with no preference to learn. Raise the limit, or shorten the prompt.",
        )


def _are_same_after_cut(chosen: MeasuredRow, rejected: MeasuredRow, shared: int, limit: int) -> bool:
    if chosen.pair is not None and rejected.pair is not None:
        return _ids_after_cut(chosen.pair, limit) == _ids_after_cut(rejected.pair, limit)
    closing = chosen.tokens.added_after if chosen.tokens else 0  # These keep their room.
    return shared + closing >= limit


def _ids_after_cut(pair: Pair, limit: int) -> list[list[int]]:
    """Return the ids that the limit leaves of each text. A pair is cut in its longer text, not at its end."""
    cuts = (len(part) - length for part, length in zip(pair.parts, pair.limits_at(limit), strict=True))
    return [
        part.text_ids[: len(part.text_ids) - cut].tolist() for part, cut in zip(pair.parts, cuts, strict=True)
    ]


def _merge_findings(*sides: Sequence[Finding]) -> Iterator[Finding]:
    """Yield a finding that both sides have once, and any other with the name of its side."""
    chosen, rejected = ({(each.kind, each.message): each for each in side} for side in sides)
    for name, own, other in zip(SIDES, (chosen, rejected), (rejected, chosen), strict=True):
        for key, finding in own.items():
            if key in other:
                if own is chosen:
                    yield finding
            elif finding.about_tokenizer:
                yield finding
            else:
                yield replace(finding, message=f"{name.title()}: {finding.message}")
