"""Render probe chats with two tokenizers' templates, and find where they differ."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tokviz.core.arrays import shared_prefix
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.template import Renderer, Template, begin_rendering
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped

_ASKED = {"role": "user", "content": "Is it raining?"}
_REPLY = {"role": "assistant", "content": "Not yet."}
_FUNCTION = {
    "name": "forecast",
    "description": "Tell the weather.",
    "parameters": {
        "type": "object",
        "properties": {"town": {"type": "string", "description": "Where."}},
        "required": ["town"],
    },
}
_CALL = {"id": "call00001", "type": "function", "function": {"name": "forecast", "arguments": {"town": "Ås"}}}
PROBE_CHATS: dict[str, dict[str, Any]] = {
    "A prompt": {"messages": [_ASKED], "prompt": True},
    "A system message": {"messages": [{"role": "system", "content": "Be brief."}, _ASKED, _REPLY]},
    "Two turns": {"messages": [_ASKED, _REPLY, {"role": "user", "content": " And now?\n"}, _REPLY]},
    "Reasoning": {
        "messages": [_ASKED, _REPLY | {"reasoning_content": "It is dry.", "thinking": "It is dry."}]
    },
    "A tool call": {
        "messages": [
            _ASKED,
            {"role": "assistant", "content": "", "tool_calls": [_CALL]},
            {"role": "tool", "name": "forecast", "tool_call_id": "call00001", "content": "dry"},
            _REPLY,
        ],
        "tools": [{"type": "function", "function": _FUNCTION}],
    },
}
_MOST_TEMPLATES = 8
_LONGEST = 100_000  # Characters of a rendered chat that are compared.
_BEFORE, _AFTER = 20, 60  # Characters shown around a difference.

Renderings = dict[str, list[list[str | None]]]  # By the name of a template: each side's text of each probe.


@dataclass(frozen=True)
class ChatDifference:
    """Where a probe chat first differs. A side is None if it has no such template, or cannot render it."""

    probe: str
    template: str
    first: str | None
    second: str | None
    only_ids: bool = False  # The text agrees, and the sides are its pieces and their ids.


def render_probes(first: Tokenizer, second: Tokenizer, settings: Settings, report: Report) -> Renderings:
    """Render the probe chats with each side's templates, those that differ first."""
    ours, theirs = first.profile.chat_templates, second.profile.chat_templates
    names = sorted({*ours, *theirs}, key=lambda name: (ours.get(name) == theirs.get(name), name))
    clock, rendered = _stopped_clock(), {}
    for name in sorted(names[:_MOST_TEMPLATES]):
        report("Rendering probe chats", 0, None)
        rendered[name] = [_renderings(tokenizer, name, clock, settings) for tokenizer in (first, second)]
    return rendered


def chat_differences(
    first: Tokenizer, second: Tokenizer, rendered: Renderings, compare_ids: bool
) -> list[ChatDifference]:
    """Return where the rendered chats differ: in their text or, with `compare_ids`, only in their ids."""
    ours, theirs = first.profile.chat_templates, second.profile.chat_templates
    found = []
    for name, sides in rendered.items():
        if not any(text is not None for side in sides for text in side):
            if ours.get(name) != theirs.get(name):  # Nothing shows that they do the same.
                found.append(ChatDifference("Every probe", name, None, None))
            continue
        for probe, our_text, their_text in zip(PROBE_CHATS, *sides, strict=True):
            if our_text != their_text:
                found.append(ChatDifference(probe, name, *_excerpts(our_text, their_text)))
            elif compare_ids and our_text and (cuts := _differing_cuts(first, second, our_text)):
                found.append(ChatDifference(probe, name, cuts[0], cuts[1], only_ids=True))
    return found


def _stopped_clock() -> str:
    """Return a Jinja macro `strftime_now` that always tells the present time, so that both sides agree."""
    now = datetime.now()
    filters = "".join(f" | replace('%{code}', {now.strftime(f'%{code}')!r})" for code in "aAbBdfHIjmMpSyY")
    return f"{{% macro strftime_now(format) %}}{{{{ format{filters} }}}}{{% endmacro %}}\n"


def _renderings(tokenizer: Tokenizer, name: str, clock: str, settings: Settings) -> list[str | None]:
    """Return the text of each probe chat, or None where the template is missing, fails or never ends.

    The tokenizer itself is not run here, since it may be an untrusted one in the server.
    """
    profile = tokenizer.profile
    if (source := profile.chat_templates.get(name)) is not None:
        if "strftime_now" in source:
            source = clock + source
        template = Template(name, source, tuple(profile.roles.items()), frozenset(), frozenset())
        with suppress(Stopped):
            return pool.run(budgets.templates(settings), _render, template, settings.max_template_seconds)
    return [None] * len(PROBE_CHATS)


def _render(template: Template, seconds: float) -> list[str | None]:
    """Render each probe chat. It runs in a worker, which is killed after `seconds`."""
    begin_rendering(seconds)
    renderer = Renderer(template, {})
    try:
        texts = [renderer.attempt(**probe) for probe in PROBE_CHATS.values()]
    except InputError:  # It is not Jinja.
        return [None] * len(PROBE_CHATS)
    return [text and text[:_LONGEST].encode(errors="replace").decode() for text in texts]


def _excerpts(ours: str | None, theirs: str | None) -> tuple[str | None, str | None]:
    """Return each side's text around the first difference."""
    shared = shared_prefix(ours or "", theirs or "")
    start, end = max(shared - _BEFORE, 0), shared + _AFTER

    def excerpt(text: str | None) -> str | None:
        if not text:
            return text
        return ("…" if start else "") + text[start:end] + ("…" if len(text) > end else "")

    return excerpt(ours), excerpt(theirs)


def _differing_cuts(first: Tokenizer, second: Tokenizer, text: str) -> list[str]:
    """Return each side's pieces and ids from the first differing id on, or nothing if the ids agree.

    A chat's marker may be a token on one side only, which no plain text shows.
    """
    sides = [tokenizer.encode(text, add_special=False) for tokenizer in (first, second)]
    ours, theirs = (tokens.ids.tolist() for tokens in sides)
    if ours == theirs:
        return []
    start = shared_prefix(ours, theirs)
    shown = slice(start, start + 4)
    return [f"{' '.join(tokens.pieces[shown])} {tokens.ids[shown].tolist()}" for tokens in sides]
