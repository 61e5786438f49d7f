"""Works out which of a template's own text belongs to which message, and which of it the assistant says.

The template is asked. A message ends as it would if it were the last one, and a reply starts where the
generation prompt would end. Only the text next to a marker is compared, so it does no harm that a
template rewrites earlier turns.

Take a template that writes `<user>Hi</s><assistant>Hello</s>`. The gap between the two messages' words
is `</s><assistant>`.

1. Close each turn. With the first message alone, `</s>` follows its words. The gap starts with the same
   4 characters, so those are the user's.
2. Find where each reply starts. With the generation prompt on, `</s><assistant>` follows instead, so the
   reply starts 15 characters into the gap.
3. Find where it ends: after the first stop in the next gap, which is `</s>`, at 4.
4. Check that the template wrote each reply in one place.

>>> from tokviz.features.chat.runs import ALL_BLANKS, skeleton_of
>>> source = (
...     "{% for m in messages %}<{{ m.role }}>{{ m.content }}</s>{% endfor %}"
...     "{% if add_generation_prompt %}<assistant>{% endif %}"
... )
>>> template = Template("custom", source, (("eos_token", "</s>"),), frozenset({"</s>"}), frozenset())
>>> renderer = Renderer(template, {})
>>> messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
>>> probe = Probe(messages, any_of(set()), ALL_BLANKS, wrapped=False)
>>> skeleton = skeleton_of(renderer.attempt(probe.messages), probe)
>>> skeleton.gaps
['<user>', '</s><assistant>', '</s>']
>>> user, reply = Turns(renderer, template).of(probe, skeleton, tools=None, derive=True)
>>> user.closed_at, reply.reply_at, reply.reply_end, reply.stops
(4, 15, 4, True)
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from tokviz.core.arrays import shared_prefix
from tokviz.features.chat.conversation import ASSISTANT_ROLES, Message
from tokviz.features.chat.runs import ATOM, MARKER, TAG, Probe, Skeleton, Span, marker
from tokviz.features.chat.template import Renderer, Template

_ANSWERS_CACHED = 2048
_PLAIN_REPLY = marker(9_999_999)
_ROLE_WORD = re.compile(r"(?i)\b(system|developer|user|human|assistant|model)\b")
# Three words, or a phrase in a script without spaces, are more than a header needs.
_PROSE = re.compile(r"\w+\W+\w+\W+\w|[^\W\x00-\u024f]{6}")


class Underivable(Exception):
    """The mask cannot be derived from the template. The message says why."""


class Turn(NamedTuple):
    """A message's runs, from `first` to `last` in a skeleton's order, and offsets into the gaps around."""

    message: int
    first: int
    last: int
    closed_at: int  # In the gap after.
    reply_at: int | None = None  # In the gap before; None unless the assistant speaks.
    reply_end: int = 0  # In the gap after.
    stops: bool = False


class Turns:
    """Finds the turns in a template's probes. Answers are cached by gap, so most chats need no render."""

    def __init__(self, renderer: Renderer, template: Template) -> None:
        self._renderer = renderer
        self._answers: dict[tuple[Any, ...], Any] = {}
        self._special = any_of(template.special)
        self._control = any_of(template.special | template.added)
        roles = dict(template.roles)
        self._bos = roles.get("bos_token", "")

        sample = [
            {"role": role, "content": marker(n)} for n, role in enumerate(("user", "assistant", "user"))
        ]
        # A `tool_use` template may fail without a list of tools.
        tools: list[Any] | None = [] if renderer.attempt(sample) is None else None
        self.frame = renderer.attempt(sample, tools) or ""  # What the template writes around any plain turns.
        after_reply = _after(self.frame, 1) or ""
        after_user = _after(renderer.attempt(sample[:1], tools), 0) or ""
        self._stop = self._stops(after_user, after_reply, roles.get("eos_token", ""))
        self._opener = self._turn_opener(after_reply)
        # What follows the words of a reply that is the last message.
        self.last_ending = _after(renderer.attempt(sample[:2], tools), 1) or ""
        self._user_header = after_reply[self._closed_at(after_reply, self.last_ending) :]
        # What follows a user's words when the generation prompt is on.
        self.prompt = _after(renderer.attempt(sample[:1], tools, prompt=True), 0) or ""
        self.prompt_adds = self.prompt[_shared(self.prompt, after_user) :].strip()
        # What the template writes after the last turn, even with the generation prompt off.
        self._always_added = self.last_ending[self._closed_at(after_reply, self.last_ending) :].strip()
        self.result_tags = self._result_tags(sample, tools, after_reply)

    def _result_tags(self, sample: list[Message], tools: Any, after_reply: str) -> tuple[str, str] | None:
        """Return the two tags around a tool's result, if the template writes that inside a user's turn."""
        text = self._renderer.attempt([*sample[:2], sample[2] | {"role": "tool"}], tools)
        before, after = _after(text, 1) or "", (_after(text, 2) or "").lstrip()
        opening, closing = before.removeprefix(after_reply).strip(), TAG.match(after)
        in_users_turn = before.startswith(after_reply) and TAG.fullmatch(opening)
        return (opening, closing[0]) if in_users_turn and closing else None

    def _stops(self, after_user: str, after_reply: str, eos: str) -> re.Pattern[str]:
        """Return a pattern for what ends a reply: the EOS, or the token that ends a user's turn."""
        found = self._control.search(after_user)
        user_end = found[0] if found else ""
        return any_of({eos, user_end, user_end + eos if user_end + eos in after_reply else ""})

    def _turn_opener(self, after_reply: str) -> str:
        """Return the control token that opens every turn, as `<|im_start|>` does, or ""."""
        stop = self._stop.search(after_reply)
        found = stop and self._control.search(after_reply, stop.end())
        opens = found and not self._stop.fullmatch(found[0]) and found[0] in (_after(self.frame, None) or "")
        return found[0] if found and opens else ""

    def _closed_at(self, gap: str, as_last: str) -> int:
        """Return how much of `gap` closes the message before it. `as_last` follows that as the last one."""
        shared = _shared(gap, as_last)
        # A template may add a turn of its own after the last message, which starts as the next one does.
        opened = gap.find(self._opener, 0, shared) if self._opener else -1
        return shared if opened < 0 else opened

    def of(self, probe: Probe, skeleton: Skeleton, tools: Any, derive: bool) -> list[Turn]:
        """Return the probe's turns. With `derive`, also find the replies, which may raise Underivable."""
        own = self._own_positions(probe, skeleton, tools)
        by_message = groupby(own, lambda position: probe.runs[skeleton.order[position]].message)
        turns = [self._turn(probe, skeleton, tools, list(group), derive) for _, group in by_message]
        if derive:
            self._check_replies(probe.messages, tools, Counter(turn.message for turn in turns))
        return turns

    def ends_in_stop(self, text: str) -> bool:
        """Return whether `text` ends in a stop or another special token, white space aside."""
        text = text.rstrip()[-200:]
        return any(
            found.end() == len(text) for each in (self._stop, self._special) for found in each.finditer(text)
        )

    def opening(self, probe: Probe, skeleton: Skeleton, tools: Any) -> tuple[int, Span | None]:
        """Return where the first message's header starts, and the span of any prose of the template's own."""
        if not skeleton.order:
            return 0, None
        lead, first = skeleton.gaps[0], probe.runs[skeleton.order[0]].message
        role = probe.messages[first]["role"]
        header = self._user_header.replace("user", role)
        at = lead.rfind(header) if header.strip() else -1
        after_bos = len(self._bos) if lead.startswith(self._bos) else 0
        at = at if at >= 0 else after_bos
        # Tools and documents are the user's own text, so look at what the template says without them.
        supplied = tools or self._renderer.has_documents
        bare = self._renderer.attempt(probe.messages[: first + 1], documents=None) if supplied else lead
        prose = self._prose_in(_after(bare, None) or "", header)
        if not prose or (start := lead.find(prose)) < 0:
            return at, None
        own_turn = start + len(prose) <= at and not supplied
        return at, (0, at) if own_turn else (start, start + len(prose))

    def _prose_in(self, text: str, header: str) -> str:
        """Return `text` from its first to its last word that is no header, tag or role; "" if few are."""
        blanked = text.replace(header, " " * len(header)) if header.strip() else text
        for pattern in (self._control, TAG, _ROLE_WORD):
            blanked = pattern.sub(lambda found: " " * len(found[0]), blanked)
        if not _PROSE.search(blanked):
            return ""
        return text[len(blanked) - len(blanked.lstrip()) : len(blanked.rstrip())]

    def _own_positions(self, probe: Probe, skeleton: Skeleton, tools: Any) -> list[int]:
        """Return the positions in `skeleton.order`, less those where a tool repeats a call's name."""
        seen: Counter[int] = Counter()
        positions = []
        for position, number in enumerate(skeleton.order):
            run = probe.runs[number]
            seen[number] += 1
            if seen[number] > 1 and run.kind == "name":
                alone = self._renderer.attempt(probe.messages[: run.message + 1], tools) or ""
                markers_per_run = 2 if probe.wrapped else 1
                if seen[number] > alone.count(marker(number)) // markers_per_run:
                    continue
            positions.append(position)
        return positions

    def _turn(self, probe: Probe, skeleton: Skeleton, tools: Any, positions: list[int], derive: bool) -> Turn:
        """Return the turn of the one message whose runs are at `positions` in `skeleton.order`."""
        messages, order = probe.messages, skeleton.order
        first, last = positions[0], positions[-1]
        index = probe.runs[order[first]].message
        role, before, after = messages[index]["role"], skeleton.gaps[first], skeleton.gaps[last + 1]

        def closing() -> int | None:
            alone = _after(self._renderer.attempt(messages[: index + 1], tools), order[last])
            return None if alone is None else self._closed_at(after, alone)

        closed_at = self._answer(("closing", role, probe.runs[order[last]].kind, after), closing)
        if not derive or role not in ASSISTANT_ROLES:
            return Turn(index, first, last, closed_at or 0)

        run = probe.runs[order[first]]
        tags = run.tags_before if run.kind == "text" or run.tags_before else None
        previous = order[first - 1] if first else None
        reply_at = self._answer(
            ("reply", index and messages[index - 1]["role"], role, tags, before),
            lambda: self._reply_at(messages[:index], role, tools, previous, before, tags),
        )
        reply_end, stops = self._reply_end(after, closed_at)
        if reply_at is None or reply_end is None:
            raise Underivable(
                f"the template does not show where the reply in message {index + 1} starts and ends"
            )
        return Turn(index, first, last, max(closed_at or 0, reply_end), reply_at, reply_end, stops)

    def _reply_at(
        self, history: list[Message], role: str, tools: Any, previous: int | None, gap: str, tags: str | None
    ) -> int | None:
        """Return where the reply to `history` starts in `gap`, which follows the run `previous`.

        `tags` are those that the content starts with; None if reasoning or a call comes before it.
        """

        def header_of(messages: list[Message], prompt: bool = False) -> str | None:
            return _after(self._renderer.attempt(messages, tools, prompt), previous)

        prompt = header_of(history, prompt=True)
        if prompt is not None and prompt == header_of(history):
            # Command R7B always writes it. The tag that follows is the model's own choice.
            is_prompt = self._always_added and prompt.rstrip().endswith(self._always_added)
            prompt = prompt if is_prompt and TAG.match(gap, len(prompt)) else None
        # The prompt may reach into the content, as `<think>\n` does.
        if prompt is not None and (gap.startswith(prompt) or (tags and prompt.rstrip() == gap)):
            return len(prompt)
        header = header_of([*history, {"role": role, "content": _PLAIN_REPLY}])
        if header is not None and prompt is not None and header.startswith(prompt):
            header = prompt
        # With no prompt to go by, a space belongs to the first word.
        if header is not None and gap.startswith(header.rstrip(" ")):
            return len(header.rstrip(" "))
        if tags is not None and gap.endswith(tags):
            return len(gap.removesuffix(tags).rstrip(" "))
        return None if header is None else _shared(gap, header)

    def _reply_end(self, gap: str, closed_at: int | None) -> tuple[int | None, bool]:
        """Return where the reply ends in the gap after its words, and whether it ends in a stop."""
        stop = self._stop.search(gap)
        if stop and (closed_at is None or stop.start() <= closed_at):
            return stop.end(), True
        if closed_at is None:
            return None, False
        if others := list(self._special.finditer(gap, 0, closed_at)):  # Such as a stop for tool calls.
            return others[-1].end(), True
        return len(gap[:closed_at].rstrip()), False

    def _check_replies(self, messages: list[Message], tools: Any, turn_counts: Counter[int]) -> None:
        """Raise Underivable unless each reply is written in one place, or left out altogether."""
        for index, message in enumerate(messages):
            if message["role"] not in ASSISTANT_ROLES or turn_counts[index] == 1:
                continue
            if turn_counts[index]:
                raise Underivable(f"the template writes message {index + 1} in more than one place")
            without = self._renderer.attempt(messages[:index] + messages[index + 1 :], tools)
            if without != self._renderer.attempt(messages, tools):
                raise Underivable(
                    f"the template writes a turn for message {index + 1} without any of its words"
                )

    def _answer(self, key: tuple[Any, ...], work_out: Callable[[], int | None]) -> int | None:
        """Return `work_out()`, cached under `key`."""
        if key not in self._answers:
            if len(self._answers) >= _ANSWERS_CACHED:
                self._answers.clear()
            self._answers[key] = work_out()
        return self._answers[key]


def any_of(names: set[str] | frozenset[str]) -> re.Pattern[str]:
    """Return a pattern of one group, which matches the longest of the names; nothing if there is none."""
    longest_first = sorted(filter(None, names), key=lambda name: (-len(name), name))
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")


def _after(rendered: str | None, number: int | None) -> str | None:
    """Return the text from the marker of that number, or from the start, up to the next marker."""
    if rendered is None:
        return None
    _, found, rest = ("", "start", rendered) if number is None else rendered.rpartition(marker(number))
    return MARKER.split(rest, 1)[0] if found else None


def _shared(one: str, other: str) -> int:
    """Return the length of the common start, in whole tags and words: `<think>` and `<tool>` share none."""
    atoms = ATOM.findall(one)
    return sum(map(len, atoms[: shared_prefix(atoms, ATOM.findall(other))]))
