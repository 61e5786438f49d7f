"""Finds where a conversation's own words, and its tools, lie in the text that a template made of it.

Searching for the words goes wrong when they occur twice, or are trimmed. So the template also renders a
probe, in which a numbered marker stands for each run of words. What lies between the markers is the
template's own text, and it counts only if, with the words put back, it spells the real text exactly.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from tokviz.core.arrays import shared_prefix
from tokviz.features.chat.conversation import ASSISTANT_ROLES, REASONING_KEYS, Message, is_text_part

Span = tuple[int, int]
ToolSpan = tuple[int, int, int]  # The index of one of a skeleton's gaps, and a span within it.

# Digits come through upper, tojson and escaping unchanged.
_NONCE = "918273645500"
MARKER = re.compile(rf"{_NONCE}(\d{{7}})")
TAG = re.compile(r"<[^<>\s'\"\\]{1,40}>|\[/?[A-Z_]{2,40}\]")
ATOM = re.compile(rf"{TAG.pattern}|\w+|.", re.DOTALL)  # A tag, a word or another character.
_SPACE = re.compile(r"\s*")
_ENDS_REASONING = re.compile(r"/.*(think|thought|reason)", re.IGNORECASE)

# Which empty texts get a marker. Templates may treat an empty text apart, so each is tried in turn.
# The last is for one that writes a line end before a text only if there is a text.
BLANKS = ALL_BLANKS, BLANKS_WITHOUT_CALLS, NO_BLANKS, UNSPACED_BLANKS = range(4)


def marker(number: int) -> str:
    """Return the text that stands for run `number` in a probe."""
    return f"{_NONCE}{number:07}"


class Run(NamedTuple):
    """Words that a template passes on whole. It may trim the white space on either side."""

    message: int
    kind: str  # text, reasoning, name (of a tool call), argument, or arguments (all in one JSON string)
    lead: str  # The white space before the words,
    words: str
    trail: str  # and after them.
    tags_before: str = ""  # The content's own tags next to it, such as `<think>`.
    tags_after: str = ""


class Probe:
    """The messages with a marker for each run or, if `wrapped`, with the run between two markers.

    Texts are cut into runs at the `tags` that the template knows, since it may cut them there itself.
    """

    def __init__(self, messages: list[Message], tags: re.Pattern[str], blanks: int, wrapped: bool) -> None:
        self.runs: list[Run] = []
        self.wrapped = wrapped
        self._tags, self.blanks = tags, blanks
        self.messages = [self._message(index, message) for index, message in enumerate(messages)]

    def _message(self, index: int, message: Message) -> Message:
        marked, content = dict(message), message.get("content")
        calls = message.get("tool_calls")
        blank = self.blanks != NO_BLANKS and not (calls and self.blanks == BLANKS_WITHOUT_CALLS)
        for key in REASONING_KEYS:
            if isinstance(message.get(key), str):
                marked[key] = self._whole(index, "reasoning", message[key])
        if content and isinstance(content, list):
            marked["content"] = [
                part | {"text": self._text(index, part["text"], blank)} if is_text_part(part) else part
                for part in content
            ]
        elif content or blank:
            marked["content"] = self._text(index, content or "", blank)
        if calls:
            marked["tool_calls"] = [self._call(index, call) for call in calls]
        return marked

    def _call(self, index: int, call: dict[str, Any]) -> dict[str, Any]:
        """Return a tool call with markers for its name and for the strings among its arguments."""
        if isinstance(call.get("function"), dict):
            return call | {"function": self._call(index, call["function"])}
        arguments = call.get("arguments")
        encoded = isinstance(arguments, str) and arguments.lstrip().startswith("{")
        kinds = {"name": "name", "arguments": "arguments" if encoded else "argument"}
        return {
            key: self._values(index, kinds[key], each) if key in kinds else each for key, each in call.items()
        }

    def _values(self, index: int, kind: str, value: Any) -> Any:
        """Return a JSON value with a marker for each string in it."""
        if isinstance(value, dict):
            return {key: self._values(index, kind, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._values(index, kind, each) for each in value]
        return self._whole(index, kind, value) if isinstance(value, str) else value

    def _whole(self, index: int, kind: str, text: str) -> str:
        """Return one marker for all of `text`, unless it is blank."""
        return self._run(index, kind, text) if text.strip() else text

    def _text(self, index: int, text: str, blank: bool) -> str:
        """Return `text` with its tags, and markers between them. With `blank`, an empty end gets one too."""
        *pieces, last = self._tags.split(text)
        marked = tags = ""
        for piece, tag in zip(pieces[::2], pieces[1::2], strict=True):
            if piece.strip():
                kind = "reasoning" if _ENDS_REASONING.search(tag) else "text"
                marked += tags + self._run(index, kind, piece, tags)
                tags = tag
            else:
                tags += piece + tag
        if blank or last.strip():
            return marked + tags + self._run(index, "text", last, tags)
        if marked:
            self.runs[-1] = self.runs[-1]._replace(tags_after=tags + last)
        return marked + tags + last

    def _run(self, index: int, kind: str, text: str, tags_before: str = "") -> str:
        """Record `text` as the next run, and return what stands for it."""
        words, mark = text.strip(), marker(len(self.runs))
        lead = len(text) - len(text.lstrip()) if words else 0
        self.runs.append(Run(index, kind, text[:lead], words, text[lead + len(words) :], tags_before))
        return mark + words + mark if self.wrapped else mark


@dataclass(frozen=True)
class Skeleton:
    """A rendered probe: `gaps[k]` is the template's text before run `order[k]`, and one gap ends it."""

    gaps: list[str]
    order: list[int]
    written: list[str] | None  # From a wrapped probe: each run's words as the template wrote them.


def skeleton_of(rendered: str, probe: Probe) -> Skeleton | None:
    """Split a rendered probe at its markers. Return None if the template damaged them."""
    parts = MARKER.split(rendered)
    gaps, order = parts[::2], list(map(int, parts[1::2]))
    if order and max(order) >= len(probe.runs):
        return None
    written = None
    if probe.wrapped:
        if order[::2] != order[1::2]:
            return None
        gaps, order, written = gaps[::2], order[::2], gaps[1::2]
    if probe.blanks == UNSPACED_BLANKS:
        for position, number in enumerate(order):
            run = probe.runs[number]
            if not run.words and probe.messages[run.message]["role"] in ASSISTANT_ROLES:
                gaps[position] = gaps[position].rstrip()
    return Skeleton(gaps, order, written)


def fit(text: str, skeleton: Skeleton, runs: list[Run]) -> list[int] | None:
    """Return where each gap starts in the real text, or None if the gaps and the runs do not spell it."""
    gaps = skeleton.gaps
    if not text.startswith(gaps[0]):
        return None
    starts = [0]
    for position, number in enumerate(skeleton.order):
        written = skeleton.written[position] if skeleton.written else None
        start, run, gap = starts[-1] + len(gaps[position]), runs[number], gaps[position + 1]
        end = _end_of_run(text, start, run, written, gap)
        if end is None and written:  # The markers kept the template from trimming after it removed a word.
            end = _end_of_run(text, start, run, written.strip(), gap)
        if end is None:
            return None
        starts.append(end)
    return starts if starts[-1] + len(gaps[-1]) == len(text) else None


def _end_of_run(text: str, start: int, run: Run, written: str | None, gap: str) -> int | None:
    """Return where the run at `start` ends, or None unless it is there with `gap` after it.

    The template may have trimmed it, or escaped it as a JSON string.
    """
    words = run.words if written is None else written
    at = start + min(_spaces(text, start), len(run.lead)) if run.lead else start
    if text.startswith(words, at):
        end = at + len(words)
        if run.trail:
            end += max(min(_spaces(text, end) - _spaces(gap, 0), len(run.trail)), 0)
        if text.startswith(gap, end):
            return end
    escaped = _in_json(run.lead) + (_in_json(run.words) if written is None else written) + _in_json(run.trail)
    return start + len(escaped) if text.startswith(escaped + gap, start) else None


def _spaces(text: str, start: int) -> int:
    """Return how many characters of white space start at `start`."""
    found = _SPACE.match(text, start)
    return found.end() - start if found else 0


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def tool_spans(skeleton: Skeleton, without: Skeleton, names: list[str]) -> list[ToolSpan]:
    """Return the text that is there for the tools: what `skeleton` has, and the one `without` them lacks.

    The spans end with the last that names a tool. A call's name is a marker here, so only a definition does.
    """
    # The gap before each run, or for None at the end. Reversed, so that a repeated run has its first gap.
    bare = dict(zip([*without.order, None][::-1], without.gaps[::-1], strict=True))
    spans = [
        (position, *span)
        for position, (run, gap) in enumerate(zip([*skeleton.order, None], skeleton.gaps, strict=True))
        if gap != bare.get(run, gap)
        for span in _added(gap, bare[run])
    ]
    while spans and not any(name in skeleton.gaps[spans[-1][0]] for name in names):
        spans.pop()
    return spans


def _added(text: str, bare: str) -> list[Span]:
    """Return the spans of `text` that `bare` lacks, in whole tags and words.

    >>> _added("<s>tools</s><s>user", "<s>user")
    [(0, 12)]
    >>> _added("Python on. It is May. Tools: a", "It is May. ")
    [(0, 11), (22, 30)]
    """
    ours, theirs = ATOM.findall(text), ATOM.findall(bare)
    first = shared_prefix(ours, theirs)
    from_end = shared_prefix(ours[::-1], theirs[::-1])
    # An added turn starts as the next one does, so it could be cut out at several points. Take its tag.
    candidates = range(first, len(theirs) - from_end - 1, -1)
    first = next((at for at in candidates if at < len(ours) and TAG.fullmatch(ours[at])), first)
    from_end = min(from_end, len(theirs) - first, len(ours) - first)
    start, end = len("".join(ours[:first])), len("".join(ours[: len(ours) - from_end]))
    # Text may be added on both sides of something that the two have in common.
    common = "".join(theirs[first : len(theirs) - from_end])
    at = text.find(common, start, end) if len(common.split()) > 1 or TAG.search(common) else -1
    spans = [(start, end)] if at < 0 else [(start, at), (at + len(common), end)]
    return [span for span in spans if span[0] < span[1]]
