"""Which of a template's own text is there for the tools: what it does not write without them."""

from typing import NamedTuple

from tokviz.core.arrays import shared_prefix
from tokviz.features.chat.runs import ATOM, TAG, Skeleton
from tokviz.features.chat.template import Span


class ToolSpan(NamedTuple):
    gap: int
    start: int
    end: int


def tool_spans(skeleton: Skeleton, without: Skeleton, names: list[str]) -> list[ToolSpan]:
    """Up to the last that names a tool. A call's name is a marker here, so only a definition does."""
    bare = dict(zip([*without.order, None][::-1], without.gaps[::-1], strict=True))
    spans = [
        ToolSpan(place, *span)
        for place, (run, gap) in enumerate(zip([*skeleton.order, None], skeleton.gaps, strict=True))
        if gap != bare.get(run, gap)
        for span in _added(gap, bare[run])
    ]
    while spans and not any(name in skeleton.gaps[spans[-1].gap] for name in names):
        spans.pop()
    return spans


def _added(text: str, bare: str) -> list[Span]:
    """In whole tags and words.

    >>> _added("<s>tools</s><s>user", "<s>user")
    [(0, 12)]
    >>> _added("Python on. It is May. Tools: a", "It is May. ")
    [(0, 11), (22, 30)]
    """
    ours, theirs = ATOM.findall(text), ATOM.findall(bare)
    first = shared_prefix(ours, theirs)
    from_end = shared_prefix(ours[::-1], theirs[::-1])
    # An added turn starts as the next one does, so it could be cut out at several places. Take its tag.
    places = range(first, len(theirs) - from_end - 1, -1)
    first = next((place for place in places if place < len(ours) and TAG.fullmatch(ours[place])), first)
    from_end = min(from_end, len(theirs) - first, len(ours) - first)
    start, end = len("".join(ours[:first])), len("".join(ours[: len(ours) - from_end]))
    kept = "".join(theirs[first : len(theirs) - from_end])
    at = text.find(kept, start, end) if len(kept.split()) > 1 or TAG.search(kept) else -1
    spans = [(start, end)] if at < 0 else [(start, at), (at + len(kept), end)]
    return [span for span in spans if span[0] < span[1]]
