"""A conversation's text, and what each stretch of it is. This runs the template, so it runs in a worker."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokviz.features.chat.conversation import (
    ASSISTANT_ROLES,
    REASONING_KEYS,
    TOO_DEEP,
    USUAL_ROLES,
    Conversation,
    Message,
    is_text_part,
    is_trained,
    role_meant,
    unusual_keys,
)
from tokviz.features.chat.layout import ARGUMENTS, NO_MESSAGE, STRING, UNTRACED, Dropped, Layout, Reply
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
from tokviz.features.chat.template import (
    Rendered,
    Renderer,
    Span,
    Template,
    as_object,
    begin_rendering,
    with_arguments,
)
from tokviz.features.chat.turns import Opening, Turn, Turns, Underivable, any_of
from tokviz.runtime.errors import InputError

_PLANS_KEPT = 512
_MEDIA = re.compile("image|audio|video")
_REPLY = {"role": "assistant", "content": "Yes."}
_REASONED = _REPLY | dict.fromkeys(REASONING_KEYS, "It is so.")
_FOLLOW_UP = {"role": "user", "content": "Why?"}


def lay_out(template: Template, conversation: Conversation, seconds: float, longest: int) -> Layout:
    """The job for one conversation."""
    begin_rendering(seconds)
    layout = Layouts(template, conversation.variables).with_next_turn(conversation)
    if layout.rewritten and max(map(len, layout.rewritten)) > longest:
        layout = replace(layout, rewritten=None)
    if len(layout.text) > longest:
        raise InputError(
            f"The template wrote {len(layout.text):,} characters, over the limit of {longest:,}. "
            "Shorten the conversation, or raise TOKVIZ_MAX_TEXT_BYTES where tokviz runs."
        )
    return layout


@dataclass(frozen=True)
class _Plan:
    """What holds for every conversation of one shape."""

    skeleton: Skeleton
    turns: list[Turn]
    opening: Opening
    no_mask: str | None
    dropped_lists: list[str]  # Of tools and of documents.
    needs_objects: bool  # It leaves out arguments that are a string, and would write an object's.
    tools: list[ToolSpan] | None


class Layouts:
    """Lays out conversations with one template. One of a shape already seen costs a single render."""

    def __init__(self, template: Template, variables: Mapping[str, Any]) -> None:
        self._renderer = Renderer(template, variables)
        self._turns = Turns(self._renderer, template)
        self._tags = any_of(set(TAG.findall(template.source)))
        self._plans: dict[str, _Plan | None] = {}

    def of(self, conversation: Conversation) -> Layout:
        try:
            rendered = self._renderer.render(conversation)
            # Bare markers can be remembered. Wrapped ones serve a template that reads or alters words.
            layout = self._traced(conversation, rendered, False) or self._traced(conversation, rendered, True)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        messages = conversation.messages
        remarks = self._remarks(messages, rendered, layout)
        untrained = {
            index
            for index, each in enumerate(messages)
            if each["role"] in ASSISTANT_ROLES and not is_trained(each)
        }
        if layout is None:
            remarks["tools"] = None if conversation.tools else []
            if rendered.generated is None or untrained:
                return Layout(rendered.text, [], UNTRACED, traced=False, **remarks)
            replies = self._generated(rendered, [(0, NO_MESSAGE)])
            return Layout(rendered.text, replies, tagged=True, traced=False, **remarks)
        if untrained:
            remarks["replies"] = [reply for reply in layout.replies if reply.message not in untrained]
        return replace(layout, **remarks) if remarks else layout

    def with_next_turn(self, conversation: Conversation) -> Layout:
        """It takes several renders more, which a dataset's rows are spared."""
        return replace(self.of(conversation), rewritten=rewritten_prompt(self._renderer, conversation))

    def _remarks(self, messages: list[Message], rendered: Rendered, layout: Layout | None) -> dict[str, Any]:
        """The fields of a layout that need no tracing, where they are not empty."""
        remarks: dict[str, Any] = {"adapted": rendered.adapted} if rendered.adapted else {}
        for index, message in enumerate(messages):
            role = message["role"]
            if role not in USUAL_ROLES and self._goes_unrecognized(index, role, rendered, layout):
                remarks.setdefault("odd_roles", []).append(index)
            if isinstance(message.get("content"), list):
                for kind, written in self._other_parts(message):
                    if written and (medium := _MEDIA.search(kind)):
                        remarks.setdefault("media", []).append((index, medium[0]))
        return remarks

    def _goes_unrecognized(self, index: int, role: str, rendered: Rendered, layout: Layout | None) -> bool:
        if layout and any(reply.message == index for reply in layout.replies):
            return False
        # Only a template's own `{% generation %}` can make a reply of another role.
        if role_meant(role) == "assistant" and (layout or rendered.generated is None):
            return True
        return not self._renderer.knows_role(role)

    def _other_parts(self, message: Message) -> Iterator[tuple[str, bool]]:
        """The kind of each part that is not text, and whether the template writes it."""
        for part in message["content"]:
            if not is_text_part(part):
                # Qwen's templates also take `{"image": ...}`.
                kind = str(part.get("type") or next(iter(part), "empty"))
                yield kind, self._renderer.writes_part(message["role"], kind, bool(part.get("type")))

    def _traced(self, conversation: Conversation, rendered: Rendered, wrapped: bool) -> Layout | None:
        """By the first probe that spells the text and gives a mask, or else the first that spells it."""
        maskless = None
        for blanks in BLANKS:
            probe = Probe(rendered.messages, self._tags, blanks, wrapped)
            plan = self._plan(probe, conversation, derive=rendered.generated is None)
            if plan and (starts := fit(rendered.text, plan.skeleton, probe.runs)):
                if not plan.no_mask:
                    return self._placed(conversation, rendered, probe, plan, starts)
                maskless = maskless or (probe, plan, starts)
        return self._placed(conversation, rendered, *maskless) if maskless else None

    def _plan(self, probe: Probe, conversation: Conversation, derive: bool) -> _Plan | None:
        if probe.wrapped:
            return self._new_plan(probe, conversation, derive)
        ending = (conversation.add_generation_prompt, conversation.continue_final_message)
        blank_runs = [not run.words for run in probe.runs] if probe.blanks == UNSPACED_BLANKS else None
        shape = repr((probe.messages, conversation.tools, ending, blank_runs))
        if shape not in self._plans:
            if len(self._plans) >= _PLANS_KEPT:
                del self._plans[next(iter(self._plans))]
            self._plans[shape] = self._new_plan(probe, conversation, derive)
        return self._plans[shape]

    def _new_plan(self, probe: Probe, conversation: Conversation, derive: bool) -> _Plan | None:
        tools = conversation.tools
        text = self._renderer.attempt_as(conversation, probe.messages)
        if text is None or not (skeleton := skeleton_of(text, probe)):
            return None
        try:
            turns, no_mask = self._turns.of(probe, skeleton, tools, derive), None
        except Underivable as reason:
            turns, no_mask = self._turns.of(probe, skeleton, tools, derive=False), str(reason)
        opening = self._turns.opening(probe, skeleton, tools)
        without = self._without_tools(probe, conversation) if tools else None
        names = list(map(_tool_name, tools or []))
        # A tool's name may also be a word of the template's own, so it is counted without the tools too.
        drops_tools = bool(tools) and all(text.count(name) <= (without or "").count(name) for name in names)
        dropped = ["list of tools"] * drops_tools
        spans: list[ToolSpan] | None = []
        if tools and not drops_tools:
            bare = None if without is None else skeleton_of(without, probe)
            spans = (tool_spans(skeleton, bare, names) or None) if bare else None
        if self._renderer.has_documents and text == self._renderer.attempt_as(
            conversation, probe.messages, documents=None
        ):
            dropped.append("list of documents")
        needs_objects = self._needs_objects(probe, conversation, skeleton)
        return _Plan(skeleton, turns, opening, no_mask, dropped, needs_objects, spans)

    def _needs_objects(self, probe: Probe, conversation: Conversation, skeleton: Skeleton) -> bool:
        written = set(skeleton.order)
        lost = [n for n, run in enumerate(probe.runs) if run.kind == "arguments" and n not in written]
        if not lost:
            return False
        as_objects = with_arguments(probe.messages, lambda each: {"a": each})
        return marker(lost[0]) in (self._renderer.attempt_as(conversation, as_objects) or "")

    def _without_tools(self, probe: Probe, conversation: Conversation) -> str | None:
        """A `tool_use` template may fail without a list."""
        text = self._renderer.attempt_as(conversation, probe.messages, tools=None)
        return self._renderer.attempt_as(conversation, probe.messages, tools=[]) if text is None else text

    def _placed(
        self, conversation: Conversation, rendered: Rendered, probe: Probe, plan: _Plan, starts: list[int]
    ) -> Layout:
        text, gaps = rendered.text, plan.skeleton.gaps
        owners, replies, contents = [(0, NO_MESSAGE)], [], []
        at = plan.opening.first_message_at
        for turn in plan.turns:
            after = starts[turn.last + 1]
            if turn.reply_at is not None:
                # A prompt that is longer than the gap takes in no more than the content's white space.
                lead = probe.runs[plan.skeleton.order[turn.first]].lead
                start = starts[turn.first] + min(turn.reply_at, len(gaps[turn.first]) + len(lead))
                replies.append(Reply(turn.message, start, after + turn.reply_end, turn.stops))
                at = min(at, start)
            owners.append((at, turn.message))
            at = after + turn.closed_at
        if conversation.add_generation_prompt:
            owners.append((at, NO_MESSAGE))
        quoted: dict[int, list[Span]] = {}
        as_given: list[tuple[Run, Span]] = []
        for place, number in enumerate(plan.skeleton.order):
            run, start, end = probe.runs[number], starts[place] + len(gaps[place]), starts[place + 1]
            if run.kind == "arguments" and _is_json_of(text[start - 1 : end + 1], run):
                quoted.setdefault(run.message, []).append((start - 1, end + 1))
            elif run.kind == "arguments":
                as_given.append((run, (start, end)))
            start -= len(run.tags_before) * text.endswith(run.tags_before, 0, start)
            end += len(run.tags_after) * text.startswith(run.tags_after, end)
            if start < end:
                contents.append((start, end))
        unparsed: dict[int, list[Span]] = {}
        if as_given and self._renderer.writes_objects_otherwise(conversation, rendered):
            for run, span in as_given:
                if isinstance(as_object(run.words), dict):
                    unparsed.setdefault(run.message, []).append(span)
        tools = [(starts[gap] + start, starts[gap] + end) for gap, start, end in plan.tools or []]
        tagged = rendered.generated is not None
        return Layout(
            text,
            self._generated(rendered, owners) if tagged else replies,
            plan.no_mask,
            tagged,
            owners,
            contents,
            plan.opening.injected,
            list(dict.fromkeys(self._dropped(conversation, rendered, probe, plan))),
            self._turns.frame,
            prompt=self._turns.prompt,
            last_ending=self._turns.last_ending,
            quoted=quoted,
            unparsed=unparsed,
            tools=None if plan.tools is None else tools,
        )

    def _generated(self, rendered: Rendered, owners: list[tuple[int, int]]) -> list[Reply]:
        return [
            Reply(
                owners[bisect_left(owners, ((start + end + 1) // 2, NO_MESSAGE)) - 1][1],
                start,
                end,
                self._turns.ends_in_stop(rendered.text[start:end]),
            )
            for start, end in rendered.generated or []
            if start < end
        ]

    def _dropped(
        self, conversation: Conversation, rendered: Rendered, probe: Probe, plan: _Plan
    ) -> Iterator[Dropped]:
        written = set(plan.skeleton.order)
        if len(written) < len(probe.runs):
            reasoned = {
                probe.runs[number].message for number in written if probe.runs[number].kind == "reasoning"
            }
            for number, run in enumerate(probe.runs):
                # Reasoning may be given under several names, of which a template reads one.
                if (
                    number not in written
                    and run.words
                    and not (run.kind == "reasoning" and run.message in reasoned)
                ):
                    yield Dropped(
                        run.message, self._what_is_lost(run, conversation.messages[run.message], plan)
                    )
        for index, message in enumerate(conversation.messages):
            if isinstance(message.get("content"), list):
                for kind, is_written in self._other_parts(message):
                    if not is_written:
                        yield Dropped(index, f"{kind[:40]} part")
            for key in unusual_keys(message):
                others = list(rendered.messages)
                others[index] = {name: value for name, value in others[index].items() if name != key}
                if self._renderer.attempt_as(conversation, others) == rendered.text:
                    yield Dropped(index, f'"{key[:40]}"')
        yield from (Dropped(NO_MESSAGE, what) for what in plan.dropped_lists)

    def _what_is_lost(self, run: Run, message: Message, plan: _Plan) -> str:
        if run.kind == "arguments" and plan.needs_objects:
            return ARGUMENTS
        if run.kind not in ("text", "reasoning"):
            return "tool call"
        is_string = run.kind == "text" and isinstance(message.get("content"), str)
        return STRING if is_string and self._renderer.needs_parts(message["role"]) else run.kind


def _is_json_of(written: str, run: Run) -> bool:
    try:
        return written.startswith('"') and json.loads(written).strip() == run.words
    except ValueError:
        return False


def _tool_name(tool: dict[str, Any]) -> str:
    function = tool.get("function")
    return str((function if isinstance(function, dict) else tool).get("name", ""))


def rewritten_prompt(renderer: Renderer, conversation: Conversation) -> tuple[str, str] | None:
    """The last prompt and the next one, if that begins otherwise whether or not the reply has reasoning."""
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
