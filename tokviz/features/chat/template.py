"""Chooses a chat template, and renders it with transformers. Render only inside a worker: it may hang."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from tokviz.backends.transformers import IMPORT_LOCK
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.conversation import REASONING_KEYS, Conversation, Message, is_text_part, role_meant
from tokviz.features.chat.openai.models import why_no_chats
from tokviz.features.chat.runs import MARKER, TAG, Span, marker
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError, Unsupported
from tokviz.runtime.wording import option
from tokviz.runtime.workers.process import Step, begin_step, is_worker

NO_TEMPLATE = "none"  # As a template's name: the messages are joined as they are.
_END_TO_END = (
    "{% for message in messages %}{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content }}{{ eos_token }}{% endgeneration %}"
    "{% else %}{{ message.content }}{% endif %}{% endfor %}"
)
_RUNAWAY = "The template did not finish. {cause} Look in it for a loop that never ends."
_GENERATION = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")
_TESTS_FOR_NULL = re.compile(r"content['\"]?\]?\s+is\s+none")
_SPELLING = re.compile(r"""[\s'"]""")
_PRINTED_PART = re.compile(rf"""text['"]:\s*['"]{MARKER.pattern}""")

# Spelled as only control tokens are. `[INST]`, `<think>` and `<tools>` are plain text in many models.
_CONTROL_MARKER = re.compile(r"<[|｜][\w▁/]+[|｜]?>|<\w+\|>|<(?:start|end)_of_\w+>|</s>")
# Zephyr, Tülu and Falcon 3 were trained with these as text.
ROLE_MARKER = re.compile(r"<\|(system|user|assistant)\|>")

# The ways in which a message is adapted to a template on which `apply_chat_template` would fail.
JOINED, EMPTY, NULL, PARSED = "joined parts", "empty content", "null content", "parsed arguments"


class NoTemplate(Unsupported):
    """The tokenizer has no chat template, and none was given."""


class NoChats(NoTemplate):
    """The tokenizer is one of OpenAI's that takes no chats. The message says what to choose instead."""


class BrokenTemplate(InputError):
    """The template is not Jinja, so no conversation can be rendered."""


@dataclass(frozen=True)
class Template:
    """A template, with all that a worker needs to know of its tokenizer, which then need not be sent."""

    name: str  # `custom` for one that the user gave.
    source: str
    roles: tuple[tuple[str, str], ...]
    special: frozenset[str]  # The names of the tokenizer's special tokens.
    added: frozenset[str]  # Its other added tokens that the template writes, such as `<think>`.
    control_ids: frozenset[int] = frozenset()  # Of both.
    stop_ids: frozenset[int] = frozenset()  # The model's where a file states them, or else that of the EOS.
    fragile: tuple[str, ...] = ()  # The template's markers that the tokenizer does not always keep whole.
    sanitizes: bool = False  # The tokenizer's default for `sanitize_control_tokens`.
    # The added tokens besides the special ones that are sanitized: those that are listed, or else those of
    # `all_added` that the template writes.
    listed_controls: frozenset[str] | None = None
    all_added: frozenset[str] = frozenset()


def choose_template(tokenizer: Tokenizer, wanted: str | None, has_tools: bool = False) -> Template:
    """Return the template that `wanted` names or spells in Jinja, or else `apply_chat_template`'s choice."""
    named = tokenizer.profile.chat_templates
    if wanted == NO_TEMPLATE:
        opening = "".join(map(tokenizer.vocab.piece, tokenizer.added_specials[0]))
        named = {NO_TEMPLATE: f"{{{{ {json.dumps(opening)} }}}}{_END_TO_END}"}
    if wanted in (None, "default") and not named:
        if why := why_no_chats(tokenizer):
            raise NoChats(f"{why}, or supply a template with {option('template')}.")
        raise NoTemplate(
            f"{tokenizer.source} has no chat template. Supply one with {option('template')}, "
            "or choose the model's instruct version."
        )
    name = wanted or ("tool_use" if has_tools and "tool_use" in named else "default")
    if name not in named and "{{" not in name and "{%" not in name:
        others = f"Name one of {', '.join(sorted(named))}, or give" if named else "Give"
        raise InputError(
            f"{tokenizer.source} has no template named {name[:60]!r}. {others} a Jinja template."
        )
    source, vocab = named.get(name, name), tokenizer.vocab
    roles = tokenizer.profile.roles
    special = frozenset(map(vocab.piece, vocab.special_ids))
    markers = {*TAG.findall(source), *(token for role, token in roles.items() if role in source)}
    added = frozenset(each for each in markers - special if vocab.id_of(each) in vocab.added_ids)
    all_added = frozenset(map(vocab.piece, vocab.added_ids - vocab.special_ids))
    listed = tokenizer.profile.chat_control_tokens
    eos = vocab.id_of(roles.get("eos_token", ""))
    return Template(
        name if name in named else "custom",
        source,
        tuple(roles.items()),
        special,
        added,
        vocab.special_ids | {token_id for token_id in map(vocab.id_of, added) if token_id is not None},
        frozenset(tokenizer.profile.stop_ids or ([] if eos is None else [eos])),
        _fragile(tokenizer, sorted(markers & special | added | set(_CONTROL_MARKER.findall(source)))),
        tokenizer.profile.sanitize_control_tokens,
        None if listed is None else all_added.intersection(listed),
        all_added,
    )


def _fragile(tokenizer: Tokenizer, markers: list[str]) -> tuple[str, ...]:
    """Return the markers that are not one token between two letters, as a `single_word` token is not."""
    try:
        encoded = tokenizer.batch_ids([f"a{each}a" for each in markers]) if markers else []
    except InputError:
        return tuple(markers)
    return tuple(
        each for each, ids in zip(markers, encoded, strict=True) if tokenizer.vocab.id_of(each) not in ids
    )


@cache
def transformers_renderer() -> Callable[..., Any]:
    """Import and return the function that `apply_chat_template` renders with."""
    if is_worker():  # Or each one says that PyTorch is missing.
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    with IMPORT_LOCK:
        from transformers.utils.chat_template_utils import render_jinja_template

    return render_jinja_template


def begin_rendering(seconds: float | None, row: int | None = None) -> None:
    """Start the template's time limit in this worker. The renderer's import does not count against it."""
    transformers_renderer()
    begin_step(Step(seconds, _RUNAWAY, row))


@dataclass(frozen=True)
class Rendered:
    text: str
    messages: list[Message]  # As the template was given them.
    generated: list[Span] | None  # The template's `{% generation %}` blocks, if it has the tag.
    adapted: dict[str, list[int]]  # The indexes of the messages that were changed, by JOINED and its kin.


class Renderer:
    """Renders conversations and probes with one template and one set of variables."""

    def __init__(self, template: Template, variables: Mapping[str, Any]) -> None:
        self.source = template.source
        self._variables = dict(template.roles) | dict(variables)
        self.has_documents = bool(variables.get("documents"))
        self._tagged = bool(_GENERATION.search(self.source))
        self._tests_for_null = bool(_TESTS_FOR_NULL.search(self.source))
        # Each of these renders a probe, so its answers are cached.
        self.takes_parts = cache(self._takes_parts)
        self.writes_part = cache(self._writes_part)
        self.writes_text_under = cache(self._writes_text_under)
        self.needs_parts = cache(self._needs_parts)
        self.knows_role = cache(self._knows_role)

    def render(self, conversation: Conversation) -> Rendered:
        """Return what `apply_chat_template` gives. The messages are adapted only where it would fail."""
        messages = self._with_parts_joined(conversation)
        if conversation.model:
            messages = with_arguments(list(map(self._as_served, messages)), as_object)
        settings = _settings(conversation) | {"return_assistant_tokens_mask": self._tagged}
        errors = []
        for variant, needs_strings in self._variants(messages):
            try:
                text, generated = self._run(variant, **settings)
            except InputError as error:
                errors.append(error)
                continue
            if needs_strings and not conversation.model:
                raise InputError(
                    "The template takes a tool call's arguments only as a JSON string, and fails on an "
                    "object. Encode them with json.dumps, or use another template."
                )
            # The blocks were measured before the text was cut at the end of an open message.
            blocks = [(start, min(end, len(text))) for start, end in generated[0]] if self._tagged else None
            return Rendered(text, variant, blocks, _adaptations(conversation.messages, variant))
        # Where a content is missing, the first complaint is only about that.
        raise errors[0] if all("content" in each for each in messages) else errors[1]

    def _variants(self, messages: list[Message]) -> Iterator[tuple[list[Message], bool]]:
        """Yield the messages in each form to try, and whether that form has the arguments made strings."""
        for convert in (None, as_object, as_string):
            converted = with_arguments(messages, convert) if convert else messages
            if convert and converted == messages:
                continue
            yield converted, convert is as_string
            if not all("content" in each for each in messages):
                for stand_in in (None, "") if self._tests_for_null else ("",):
                    yield [{"content": stand_in} | each for each in converted], convert is as_string

    def _as_served(self, message: Message) -> Message:
        """Return a request's message with the role and the key for reasoning that the template knows."""
        if message["role"] == "developer" and "developer" not in self.source:
            return message | {"role": "system"}
        if reasoning := next(filter(None, map(message.get, REASONING_KEYS)), None):
            return message | dict.fromkeys(REASONING_KEYS, reasoning)
        return message

    def writes_objects_otherwise(self, conversation: Conversation, rendered: Rendered) -> bool:
        """Return whether parsing the arguments changes more than the JSON's spelling, as in `f{{"a": 1}}`."""
        if not self._has_two_forms:
            return False
        parsed = with_arguments(rendered.messages, as_object)
        return _differ(rendered.text, self.attempt_as(conversation, parsed))

    @lazy
    def _has_two_forms(self) -> bool:
        """Whether a sample call is written differently with its arguments in a JSON string."""
        function = {"name": "f", "arguments": {"a": "b"}}
        call = {"id": "123456789", "type": "function", "function": function}
        messages: list[Message] = [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
        ]
        return _differ(self.attempt(with_arguments(messages, as_string)), self.attempt(messages))

    def attempt(
        self, messages: list[Message], tools: Any = None, prompt: bool = False, **settings: Any
    ) -> str | None:
        """Return the text of a probe, or None if the template refuses it."""
        try:
            return self._run(messages, **{"tools": tools, "add_generation_prompt": prompt} | settings)[0]
        except BrokenTemplate:
            raise
        except InputError:
            return None

    def attempt_as(self, conversation: Conversation, messages: list[Message], **changes: Any) -> str | None:
        """Like `attempt`, with the conversation's own settings but for `changes`."""
        return self.attempt(messages, **_settings(conversation) | changes)

    def _run(self, messages: list[Message], **settings: Any) -> tuple[str, Any]:
        try:
            (text,), generated = transformers_renderer()(
                [messages], chat_template=self.source, **self._variables | settings
            )
        except MemoryError:
            raise
        except Exception as error:
            raise _explained(error) from None
        return text, generated

    def _with_parts_joined(self, conversation: Conversation) -> list[Message]:
        """Return the messages, with a list of parts joined wherever the template takes only a string."""
        messages = conversation.messages
        joined = [
            _join_parts(each, "\n" if conversation.model else "")
            if isinstance(each.get("content"), list) and not self.takes_parts(each["role"])
            else each
            for each in messages
        ]
        # A template may refuse the probe for its roles, and still read these parts.
        unsure = any(
            each is not same and self.takes_parts(each["role"]) is None
            for each, same in zip(messages, joined, strict=True)
        )
        text = self.attempt_as(conversation, messages) if unsure else None
        return messages if text is not None and text == self.attempt_as(conversation, joined) else joined

    def _takes_parts(self, role: str) -> bool | None:
        """Return whether the template reads a list of parts from `role`; None if it refuses the probe.

        A template for strings fails on a list, leaves it out, or prints it as Python would.
        """
        text = self._with_one(role, [{"type": "text", "text": marker(0)}])
        if text is None:
            return None if self._with_one(role, "a") is None else False
        return marker(0) in text and not _PRINTED_PART.search(text)

    def _needs_parts(self, role: str) -> bool:
        """Return whether the template writes a list of parts, and leaves out a plain string."""
        return bool(self.takes_parts(role)) and marker(0) not in (self._with_one(role, marker(0)) or "")

    def _writes_part(self, role: str, kind: str, typed: bool) -> bool:
        """Return whether a part that is not text, such as an image, leaves a trace."""
        words = {"type": "text", "text": "a"}
        with_part = self._with_one(role, [{kind: "b"} | ({"type": kind} if typed else {}), words])
        return bool(self.takes_parts(role)) and with_part != self._with_one(role, [words])

    def _writes_text_under(self, role: str, key: str) -> bool:
        """Return whether the template writes a text part that has its words under `key`, such as `value`."""
        text = self._with_one(role, [{"type": "text", key: marker(0)}])
        return bool(self.takes_parts(role)) and marker(0) in (text or "")

    def _knows_role(self, role: str) -> bool:
        """Return whether the template names an unusual role, or writes it as it writes the usual one."""
        if f"'{role}'" in self.source or f'"{role}"' in self.source:
            return True
        meant = role_meant(role)
        return meant is not None and self._with_one(meant, "a") == self._with_one(meant, "a", spelled=role)

    def _with_one(self, role: str, content: Any, spelled: str = "") -> str | None:
        """Render the shortest usual conversation in which `role`, perhaps `spelled` so, says `content`."""
        roles = {"system": ["system", "user"], "user": ["user"], "assistant": ["user", "assistant"]}
        order = roles.get(role, ["user", "assistant", role])
        for filler in ("a", [{"type": "text", "text": "a"}]):
            probed = {"role": spelled or role, "content": content}
            messages = [probed if each == role else {"role": each, "content": filler} for each in order]
            if (text := self.attempt(messages)) is not None:
                return text
        return None


def _join_parts(message: Message, between: str) -> Message:
    texts = [part["text"] for part in message["content"] if is_text_part(part)]
    return message | {"content": between.join(texts)}


def with_arguments(messages: list[Message], convert: Callable[[Any], Any]) -> list[Message]:
    """Return the messages with `convert` applied to the arguments of each tool call."""

    def converted(call: dict[str, Any]) -> dict[str, Any]:
        if isinstance(call.get("function"), dict):
            return call | {"function": converted(call["function"])}
        return call | {"arguments": convert(call["arguments"])} if "arguments" in call else call

    return [
        each | {"tool_calls": list(map(converted, each["tool_calls"]))} if each.get("tool_calls") else each
        for each in messages
    ]


def as_object(arguments: Any) -> Any:
    """Parse a string that holds a JSON object. Anything else is returned as it is."""
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else None
    except ValueError:
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def as_string(arguments: Any) -> Any:
    return json.dumps(arguments, default=str) if isinstance(arguments, dict) else arguments


def _adaptations(originals: list[Message], passed: list[Message]) -> dict[str, list[int]]:
    """Return how the messages that were `passed` to the template differ from the originals."""
    adapted: dict[str, list[int]] = {}
    for index, (before, after) in enumerate(zip(originals, passed, strict=True)):
        if before is after:
            continue
        if "content" in after and "content" not in before:
            adapted.setdefault(NULL if after["content"] is None else EMPTY, []).append(index)
        elif before.get("content") != after.get("content"):
            adapted.setdefault(JOINED, []).append(index)
        if before.get("tool_calls") != after.get("tool_calls"):
            adapted.setdefault(PARSED, []).append(index)
    return adapted


def _differ(one: str | None, other: str | None) -> bool:
    """Return whether two renders differ beyond quotes and spacing, which is how Python's dicts do."""
    return one is not None and other is not None and _SPELLING.sub("", one) != _SPELLING.sub("", other)


def _settings(conversation: Conversation) -> dict[str, Any]:
    return {
        "tools": conversation.tools,
        "add_generation_prompt": bool(conversation.add_generation_prompt),
        "continue_final_message": conversation.continue_final_message,
    }


def _explained(error: Exception) -> InputError:
    """Return the error to show for what Jinja or transformers raised."""
    from jinja2 import TemplateError, TemplateSyntaxError

    words = str(error.message if isinstance(error, TemplateError) else error)[:500]
    cause = words.rstrip(".") or type(error).__name__
    if isinstance(error, TemplateSyntaxError):
        return BrokenTemplate(f"The template has a mistake on line {error.lineno}: {cause}. Fix it there.")
    if type(error) is TemplateError:  # Only `raise_exception` raises the base class.
        return InputError(f"The template refuses this conversation: {words}")
    if words.startswith("continue_final_message is set"):  # transformers goes on to print the whole text.
        return InputError(
            "The last message cannot be continued: it lacks the text to continue, or the template does not "
            "write that text. Change the message, or turn continue_final_message off."
        )
    return InputError(
        f"The template failed on this conversation: {cause}. Change the messages or the template."
    )
