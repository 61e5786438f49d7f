"""Renders a conversation and traces its text back to the messages. Run this only in a worker.

`runs.py` finds the messages' words in the text, and `turns.py` divides the template's text between them.
Both work on a probe with markers for words, so their result, a plan, serves every chat of the same shape.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from tokviz.features.chat.conversation import (
    ASSISTANT_ROLES,
    REASONING_KEYS,
    SANITIZE,
    TOO_DEEP,
    USUAL_ROLES,
    Conversation,
    Message,
    is_text_part,
    is_trained,
    role_meant,
    unusual_keys,
)
from tokviz.features.chat.layout import ARGUMENTS, NO_MESSAGE, STRING, UNTRACED, Layout, Reply
from tokviz.features.chat.runs import (
    BLANKS,
    TAG,
    UNSPACED_BLANKS,
    Probe,
    Run,
    Skeleton,
    ToolSpan,
    fit,
    marker,
    skeleton_of,
    tool_spans,
)
from tokviz.features.chat.sanitizing import Sanitizer
from tokviz.features.chat.template import (
    Rendered,
    Renderer,
    Span,
    Template,
    as_object,
    begin_rendering,
    with_arguments,
)
from tokviz.features.chat.turns import Turn, Turns, Underivable, any_of
from tokviz.runtime.errors import InputError

_PLANS_CACHED = 512
_MEDIA = re.compile("image|audio|video")
_REPLY = {"role": "assistant", "content": "Yes."}
_REASONED = _REPLY | dict.fromkeys(REASONING_KEYS, "It is so.")
_FOLLOW_UP = {"role": "user", "content": "Why?"}


def lay_out(template: Template, conversation: Conversation, seconds: float, longest: int) -> Layout:
    """Return one conversation's layout, within `seconds` and `longest` characters. A worker's job."""
    begin_rendering(seconds)
    layouts = Layouts(template, conversation.variables)
    layout = layouts.of(conversation)
    # This takes several renders more, which a dataset is spared.
    prompts = _rewritten_prompt(layouts.renderer, conversation)
    if prompts and max(map(len, prompts)) <= longest:
        layout.rewritten = prompts
    if len(layout.text) > longest:
        raise InputError(
            f"The template wrote {len(layout.text):,} characters, over the limit of {longest:,}. "
            "Shorten the conversation, or raise TOKVIZ_MAX_TEXT_BYTES where tokviz runs."
        )
    return layout


@dataclass(frozen=True)
class _Plan:
    """What a probe tells of every conversation of its shape."""

    skeleton: Skeleton
    turns: list[Turn]
    first_message_at: int  # In the first gap,
    injected: Span | None  # as is any prose of the template's own.
    no_mask: str | None
    dropped_lists: list[str]  # Which of the lists of tools and of documents the template never writes.
    needs_objects: bool  # It leaves out arguments that are a string, and would write an object's.
    tools: list[ToolSpan] | None


class _Trace(NamedTuple):
    """A probe that spells the real text."""

    probe: Probe
    plan: _Plan
    gap_starts: list[int]  # Where each of the skeleton's gaps starts in that text.


class Layouts:
    """Lays out conversations with one template. One of a shape already seen costs a single render."""

    def __init__(self, template: Template, variables: Mapping[str, Any]) -> None:
        self.renderer = Renderer(template, variables)
        self._sanitizer = None
        if template.sanitizes if variables.get(SANITIZE) is None else variables[SANITIZE]:
            self.renderer.attempt([_FOLLOW_UP])  # A template that is not Jinja is refused here.
            self._sanitizer = Sanitizer(template)
            self.renderer = Renderer(template, self._sanitizer.mark(dict(variables)))
        self._turns = Turns(self.renderer, template)
        self._tags = any_of(set(TAG.findall(template.source)))
        self._plans: dict[str, _Plan | None] = {}

    def of(self, conversation: Conversation) -> Layout:
        """Return a conversation's layout. If its text cannot be traced, that has no contents."""
        try:
            if self._sanitizer:
                return self._sanitizer.unmarked(self._of(self._sanitizer.marked(conversation)))
            return self._of(conversation)
        except RecursionError:
            raise InputError(TOO_DEEP) from None

    def _of(self, conversation: Conversation) -> Layout:
        rendered = self.renderer.render(conversation)
        # Bare markers can be cached. Wrapped ones serve a template that reads or alters words.
        trace = self._trace(conversation, rendered, wrapped=False)
        trace = trace or self._trace(conversation, rendered, wrapped=True)
        layout = (
            self._layout(conversation, rendered, trace) if trace else self._untraced(conversation, rendered)
        )
        layout.adapted = {} if conversation.model else rendered.adapted  # A server does the same.
        if conversation.completion_messages:
            prompt = rendered.messages[: -conversation.completion_messages]
            layout.prompt_alone = self.renderer.attempt(prompt, conversation.tools, prompt=True)
        untrained = set()
        for index, message in enumerate(conversation.messages):
            role = message["role"]
            if role in ASSISTANT_ROLES and not is_trained(message):
                untrained.add(index)
            if role not in USUAL_ROLES and self._goes_unrecognized(index, role, rendered, layout):
                layout.odd_roles.append(index)
            if isinstance(message.get("content"), list):
                for kind, written in self._other_parts(message):
                    if written and (medium := _MEDIA.search(kind)):
                        layout.media.append((index, medium[0]))
        layout.replies = [reply for reply in layout.replies if reply.message not in untrained]
        return layout

    def _untraced(self, conversation: Conversation, rendered: Rendered) -> Layout:
        """Return a layout without contents. `{% generation %}` gives a mask if every reply is trained."""
        layout = Layout(rendered.text, [], traced=False, tools=None if conversation.tools else [])
        replies = [each for each in conversation.messages if each["role"] in ASSISTANT_ROLES]
        if rendered.generated is not None and all(map(is_trained, replies)):
            layout.replies, layout.tagged = self._generated(rendered, layout.owners), True
        else:
            layout.no_mask = UNTRACED
        return layout

    def _goes_unrecognized(self, index: int, role: str, rendered: Rendered, layout: Layout) -> bool:
        """Return whether the template fails to treat an unusual role as what it stands for."""
        if any(reply.message == index for reply in layout.replies):
            return False
        # Only a template's own `{% generation %}` can make a reply of another role.
        if role_meant(role) == "assistant" and (layout.traced or rendered.generated is None):
            return True
        return not self.renderer.knows_role(role)

    def _other_parts(self, message: Message) -> Iterator[tuple[str, bool]]:
        """Yield the kind of each part that has no `text`, and whether the template writes it."""
        for part in message["content"]:
            if is_text_part(part):
                continue
            # Qwen's templates also take `{"image": ...}`.
            kind = str(part.get("type") or next(iter(part), "empty"))
            if kind != "text":
                yield kind, self.renderer.writes_part(message["role"], kind, bool(part.get("type")))
            elif keys := [key for key, value in part.items() if value and key != "type"]:
                yield kind, any(self.renderer.writes_text_under(message["role"], key) for key in keys)

    def _trace(self, conversation: Conversation, rendered: Rendered, wrapped: bool) -> _Trace | None:
        """Return the first probe that spells the text and gives a mask, or else the first that spells it."""
        maskless = None
        for blanks in BLANKS:
            probe = Probe(rendered.messages, self._tags, blanks, wrapped)
            plan = self._plan(probe, conversation, derive=rendered.generated is None)
            if plan and (starts := fit(rendered.text, plan.skeleton, probe.runs)):
                if not plan.no_mask:
                    return _Trace(probe, plan, starts)
                maskless = maskless or _Trace(probe, plan, starts)
        return maskless

    def _plan(self, probe: Probe, conversation: Conversation, derive: bool) -> _Plan | None:
        """Return the probe's plan, cached by shape, or None if the template refuses or damages the probe."""
        if probe.wrapped:
            return self._new_plan(probe, conversation, derive)
        ending = (conversation.add_generation_prompt, conversation.continue_final_message)
        blank_runs = [not run.words for run in probe.runs] if probe.blanks == UNSPACED_BLANKS else None
        shape = repr((probe.messages, conversation.tools, ending, blank_runs))
        if shape not in self._plans:
            if len(self._plans) >= _PLANS_CACHED:
                del self._plans[next(iter(self._plans))]
            self._plans[shape] = self._new_plan(probe, conversation, derive)
        return self._plans[shape]

    def _new_plan(self, probe: Probe, conversation: Conversation, derive: bool) -> _Plan | None:
        tools = conversation.tools
        text = self.renderer.attempt_as(conversation, probe.messages)
        if text is None or not (skeleton := skeleton_of(text, probe)):
            return None
        try:
            turns, no_mask = self._turns.of(probe, skeleton, tools, derive), None
        except Underivable as reason:
            turns, no_mask = self._turns.of(probe, skeleton, tools, derive=False), str(reason)
        opening = self._turns.opening(probe, skeleton, tools)
        without = self.renderer.attempt_as(conversation, probe.messages, tools=None) if tools else None
        if tools and without is None:  # A `tool_use` template may need a list.
            without = self.renderer.attempt_as(conversation, probe.messages, tools=[])
        names = list(map(_tool_name, tools or []))
        # A tool's name may also be a word of the template's own, so it is counted without the tools too.
        drops_tools = bool(tools) and all(text.count(name) <= (without or "").count(name) for name in names)
        dropped = ["list of tools"] if drops_tools else []
        spans: list[ToolSpan] | None = []
        if tools and not drops_tools:
            bare = None if without is None else skeleton_of(without, probe)
            spans = (tool_spans(skeleton, bare, names) or None) if bare else None
        if self.renderer.has_documents and text == self.renderer.attempt_as(
            conversation, probe.messages, documents=None
        ):
            dropped.append("list of documents")
        needs_objects = self._needs_objects(probe, conversation, skeleton)
        return _Plan(skeleton, turns, *opening, no_mask, dropped, needs_objects, spans)

    def _needs_objects(self, probe: Probe, conversation: Conversation, skeleton: Skeleton) -> bool:
        """Return whether the template leaves out string arguments that it would write from an object."""
        written = set(skeleton.order)
        lost = [n for n, run in enumerate(probe.runs) if run.kind == "arguments" and n not in written]
        if not lost:
            return False
        as_objects = with_arguments(probe.messages, lambda each: {"a": each})
        return marker(lost[0]) in (self.renderer.attempt_as(conversation, as_objects) or "")

    def _layout(self, conversation: Conversation, rendered: Rendered, trace: _Trace) -> Layout:
        text, (probe, plan, starts) = rendered.text, trace
        owners, replies = _owners_and_replies(text, trace, bool(conversation.add_generation_prompt))
        contents: list[Span] = []
        arguments: dict[int, list[Span]] = {}
        unlike_objects = cache(lambda: self.renderer.writes_objects_otherwise(conversation, rendered))
        for position, number in enumerate(plan.skeleton.order):
            run = probe.runs[number]
            start, end = starts[position] + len(plan.skeleton.gaps[position]), starts[position + 1]
            if run.kind == "arguments" and (
                _is_json_of(text[start - 1 : end + 1], run)
                or (isinstance(as_object(run.words), dict) and unlike_objects())
            ):  # With the quotes or braces that the template puts around them.
                arguments.setdefault(run.message, []).append((max(start - 1, 0), end + 1))
            if text.endswith(run.tags_before, 0, start):
                start -= len(run.tags_before)
            if text.startswith(run.tags_after, end):
                end += len(run.tags_after)
            if start < end:
                contents.append((start, end))
        tools = [(starts[gap] + start, starts[gap] + end) for gap, start, end in plan.tools or []]
        tagged = rendered.generated is not None
        return Layout(
            text,
            self._generated(rendered, owners) if tagged else replies,
            no_mask=plan.no_mask,
            tagged=tagged,
            owners=owners,
            contents=contents,
            injected=plan.injected,
            dropped=list(dict.fromkeys(self._dropped(conversation, rendered, probe, plan))),
            frame=self._turns.frame,
            prompt=self._turns.prompt,
            prompt_adds=self._turns.prompt_adds,
            result_tags=self._turns.result_tags,
            last_ending=self._turns.last_ending,
            string_arguments=arguments,
            tools=None if plan.tools is None else tools,
        )

    def _generated(self, rendered: Rendered, owners: list[tuple[int, int]]) -> list[Reply]:
        """Return the `{% generation %}` blocks as replies, each of the message that owns its middle."""
        replies = []
        for start, end in rendered.generated or []:
            if start < end:
                middle = (start + end + 1) // 2
                _, message = owners[bisect_left(owners, (middle, NO_MESSAGE)) - 1]
                stops = self._turns.ends_in_stop(rendered.text[start:end])
                replies.append(Reply(message, start, end, stops))
        return replies

    def _dropped(
        self, conversation: Conversation, rendered: Rendered, probe: Probe, plan: _Plan
    ) -> Iterator[tuple[int, str]]:
        """Yield the words, parts, keys and lists that the template never writes."""
        written = set(plan.skeleton.order)
        if len(written) < len(probe.runs):
            marks = self._sanitizer.marks if self._sanitizer else ""
            reasoned = {
                probe.runs[number].message for number in written if probe.runs[number].kind == "reasoning"
            }
            for number, run in enumerate(probe.runs):
                # Reasoning may be given under several names, of which a template reads one.
                is_alias = run.kind == "reasoning" and run.message in reasoned
                if number not in written and run.words.strip(marks) and not is_alias:
                    message = conversation.messages[run.message]
                    yield run.message, self._what_is_lost(run, message, plan)
        for index, message in enumerate(conversation.messages):
            if isinstance(message.get("content"), list):
                for kind, is_written in self._other_parts(message):
                    if not is_written:
                        yield index, f"{kind[:40]} part"
            for key in unusual_keys(message):
                others = list(rendered.messages)
                others[index] = {name: value for name, value in others[index].items() if name != key}
                if self.renderer.attempt_as(conversation, others) == rendered.text:
                    yield index, f'"{key[:40]}"'
        yield from ((NO_MESSAGE, what) for what in plan.dropped_lists)

    def _what_is_lost(self, run: Run, message: Message, plan: _Plan) -> str:
        if run.kind == "arguments" and plan.needs_objects:
            return ARGUMENTS
        if run.kind not in ("text", "reasoning"):
            return "tool call"
        is_string = run.kind == "text" and isinstance(message.get("content"), str)
        return STRING if is_string and self.renderer.needs_parts(message["role"]) else run.kind


def _owners_and_replies(
    text: str, trace: _Trace, prompted: bool
) -> tuple[list[tuple[int, int]], list[Reply]]:
    """Move a plan's turns from its gaps into the real text, as `Layout.owners` and `Layout.replies`."""
    probe, plan, starts = trace
    owners = [(0, NO_MESSAGE)]
    replies: list[Reply] = []
    at = plan.first_message_at
    for turn in plan.turns:
        after = starts[turn.last + 1]
        if turn.reply_at is not None:
            # A prompt that is longer than the gap takes in no more than the content's white space.
            gap, lead = plan.skeleton.gaps[turn.first], probe.runs[plan.skeleton.order[turn.first]].lead
            start = starts[turn.first] + min(turn.reply_at, len(gap) + len(lead))
            if replies and not replies[-1].stops and text[replies[-1].end : start].isspace():
                start = replies[-1].end  # The template joins the two, so the model writes what parts them.
            replies.append(Reply(turn.message, start, after + turn.reply_end, turn.stops))
            at = min(at, start)
        owners.append((at, turn.message))
        at = after + turn.closed_at
    if prompted:
        owners.append((at, NO_MESSAGE))
    return owners, replies


def _is_json_of(written: str, run: Run) -> bool:
    """Return whether `written` is the run's words as a JSON string, with its quotes."""
    try:
        return written.startswith('"') and json.loads(written).strip() == run.words
    except ValueError:
        return False


def _tool_name(tool: dict[str, Any]) -> str:
    function = tool.get("function")
    return str((function if isinstance(function, dict) else tool).get("name", ""))


def _rewritten_prompt(renderer: Renderer, conversation: Conversation) -> tuple[str, str] | None:
    """Return the last prompt and the next turn's, if the second does not begin with the first.

    A prompt cache then misses. It must be so both for a reply with reasoning and for one without.
    """
    history = list(conversation.messages)
    while history and history[-1]["role"] in ASSISTANT_ROLES:
        history.pop()

    def prompt_after(messages: list[Message]) -> str:
        return renderer.render(Conversation(messages, conversation.tools, add_generation_prompt=True)).text

    if not history:
        return None
    try:
        prompt = prompt_after(history)
        for reply in (_REASONED, _REPLY):
            following = prompt_after([*history, reply, _FOLLOW_UP])
            if following.startswith(prompt):
                return None
    except InputError:  # The template takes no further turn.
        return None
    return prompt, following
