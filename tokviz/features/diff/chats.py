"""Render probe chats with two tokenizers' templates, and find where they differ."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tokviz.core.arrays import shared_prefix
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.features.chat.template import Renderer, Template, begin_rendering
from tokviz.features.diff.vocab import token_text
from tokviz.picture.visible import quoted
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped

_ASKED = {"role": "user", "content": "Is it raining?"}
_SYSTEM = {"role": "system", "content": "Be brief."}
_AGAIN = {"role": "user", "content": " And now?\n"}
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
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_CALL = {"id": "call00001", "type": "function", "function": {"name": "forecast", "arguments": {"town": "Ås"}}}
PROBE_CHATS: dict[str, dict[str, Any]] = {
    "A prompt": {"messages": [_ASKED], "prompt": True},
    "A system message": {"messages": [_SYSTEM, _ASKED, _REPLY]},
    "Two turns": {"messages": [_ASKED, _REPLY, _AGAIN, _REPLY]},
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
        "tools": _TOOLS,
    },
}
# Requests for a server. None ends in a reply, which a server would take as one to continue.
PROBE_PROMPTS: dict[str, dict[str, Any]] = {
    "A prompt": {"messages": [_ASKED]},
    "A system message": {"messages": [_SYSTEM, _ASKED]},
    "Two turns": {"messages": [_ASKED, _REPLY, _AGAIN]},
    "Tools": {"messages": [_ASKED], "tools": _TOOLS},
    "Tools and a system message": {"messages": [_SYSTEM, _ASKED], "tools": _TOOLS},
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
    only_ids: bool = False  # The text agrees, and the sides are its tokens and their ids.


def render_probes(first: Tokenizer, second: Tokenizer, settings: Settings, report: Report) -> Renderings:
    """Render the probe chats with each side's templates, those that differ first."""
    ours, theirs = first.profile.chat_templates, second.profile.chat_templates
    names = sorted({*ours, *theirs}, key=lambda name: (ours.get(name) == theirs.get(name), name))
    clock, probes, rendered = _stopped_clock(), list(PROBE_CHATS.values()), {}
    for name in sorted(names[:_MOST_TEMPLATES]):
        report("Rendering probe chats", 0, None)
        rendered[name] = [_renderings(each, name, probes, clock, settings) for each in (first, second)]
    return rendered


def render_prompts(tokenizer: Tokenizer, settings: Settings) -> dict[str, tuple[str, str | None]]:
    """Return, for each probe prompt, the template that `apply_chat_template` chooses and the text."""
    for_tools = "tool_use" if "tool_use" in tokenizer.profile.chat_templates else "default"
    probes = [probe | {"prompt": True} for probe in PROBE_PROMPTS.values()]
    texts = {name: _renderings(tokenizer, name, probes, "", settings) for name in {"default", for_tools}}
    names = [for_tools if "tools" in probe else "default" for probe in probes]
    return {probe: (names[at], texts[names[at]][at]) for at, probe in enumerate(PROBE_PROMPTS)}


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
                found.append(ChatDifference(probe, name, *excerpts(our_text, their_text)))
            elif compare_ids and our_text:
                our_ids, their_ids = (each.encode(our_text, False).ids.tolist() for each in (first, second))
                # A marker may be a token on one side only, which no plain text shows.
                if our_ids != their_ids:
                    cuts = differing_cuts((first.vocab, our_ids), (second.vocab, their_ids))
                    found.append(ChatDifference(probe, name, *cuts, only_ids=True))
    return found


def _stopped_clock() -> str:
    """Return a Jinja macro `strftime_now` that always tells the present time, so that both sides agree."""
    now = datetime.now()
    filters = "".join(f" | replace('%{code}', {now.strftime(f'%{code}')!r})" for code in "aAbBdfHIjmMpSyY")
    return f"{{% macro strftime_now(format) %}}{{{{ format{filters} }}}}{{% endmacro %}}\n"


def _renderings(
    tokenizer: Tokenizer, name: str, probes: list[dict[str, Any]], clock: str, settings: Settings
) -> list[str | None]:
    """Return the text of each probe chat, or None where the template is missing, fails or never ends.

    The tokenizer itself is not run here, since it may be an untrusted one in the server.
    """
    profile = tokenizer.profile
    if (source := profile.chat_templates.get(name)) is not None:
        if "strftime_now" in source:
            source = clock + source
        template = Template(name, source, tuple(profile.roles.items()), frozenset(), frozenset())
        with suppress(Stopped):
            seconds = settings.max_template_seconds
            return pool.run(budgets.templates(settings), _render, template, probes, seconds)
    return [None] * len(probes)


def _render(template: Template, probes: list[dict[str, Any]], seconds: float) -> list[str | None]:
    """Render each probe chat. It runs in a worker, which is killed after `seconds`."""
    begin_rendering(seconds)
    renderer = Renderer(template, {})
    try:
        texts = [renderer.attempt(**probe) for probe in probes]
    except InputError:  # It is not Jinja.
        return [None] * len(probes)
    return [text and text[:_LONGEST].encode(errors="replace").decode() for text in texts]


def excerpts(ours: str | None, theirs: str | None) -> tuple[str | None, str | None]:
    """Return each side's text around the first difference."""
    shared = shared_prefix(ours or "", theirs or "")
    start, end = max(shared - _BEFORE, 0), shared + _AFTER

    def excerpt(text: str | None) -> str | None:
        if not text:
            return text
        return ("…" if start else "") + text[start:end] + ("…" if len(text) > end else "")

    return excerpt(ours), excerpt(theirs)


def differing_cuts(first: tuple[Vocab, list[int]], second: tuple[Vocab, list[int]]) -> tuple[str, str]:
    """Return each side's tokens and ids from the first differing id on."""
    start = shared_prefix(first[1], second[1])

    def cut(vocab: Vocab, ids: list[int]) -> str:
        shown = ids[start : start + 4]
        return " ".join([*(quoted(token_text(vocab, each)) for each in shown), str(shown)])

    return cut(*first), cut(*second)
