"""One conversation as the model is fed it, and as it is trained on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.core.tokens import Tokens
from tokviz.corpus.objects import plain_data, plain_tools
from tokviz.features.chat.conversation import SANITIZE, TOO_DEEP, read_conversation
from tokviz.features.chat.findings import findings_of
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.chat.openai.models import is_request
from tokviz.features.chat.openai.request import FORMAT_NAME, lay_out_request, request_tokens
from tokviz.features.chat.sanitizing import layout_tokens
from tokviz.features.chat.template import choose_template
from tokviz.features.chat.tracing import lay_out
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError
from tokviz.runtime.workers import budgets, pool


@dataclass(frozen=True)
class MessageCount:
    role: str
    tokens: int  # With its header and its end of turn.
    content: int
    trained: int | None
    tools: int = 0  # How many of its tokens are there for the tools' definitions.


@dataclass(frozen=True, eq=False)
class Chat(Drawable):
    """A tokenized conversation. `message_of`, `is_content`, `is_tools` and `mask` have one entry a token."""

    tokens: Tokens
    # An index into `messages`; -1 for a BOS, a default system prompt or the generation prompt.
    message_of: Ints
    is_content: Flags  # False for what the template wrote.
    mask: Ints | None  # 1 where the model is trained; None where that cannot be derived.
    mask_source: str | None  # `generation` for the template's own tags, or `derived`.
    messages: list[MessageCount]
    findings: list[Finding]
    template_name: str
    template: str  # Empty for OpenAI's format, which has the name `openai`.
    limit: int | None
    is_tools: Flags  # True for what is there only for the tools' definitions.
    tool_tokens: int | None  # How many those are; None where they cannot be told apart.
    estimated: bool  # The count is not by a template or a published rule. A finding says why.

    @property
    def text(self) -> str:
        return self.tokens.text

    @property
    def ids(self) -> Ints:
        return self.tokens.ids

    @property
    def overhead(self) -> int:
        """How many tokens are the template's."""
        return len(self.tokens) - int(self.is_content.sum())

    @property
    def trained(self) -> int | None:
        return None if self.mask is None else int(self.mask.sum())

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.findings)

    def _blocks(self) -> Any:
        from tokviz.features.chat.report import chat_report

        return chat_report(self)


def chat(
    conversation: str | Sequence[Any] | Mapping[str, Any],
    tokenizer: Source,
    *,
    tools: Sequence[dict[str, Any] | Callable[..., Any]] | None = None,
    add_generation_prompt: bool | None = None,
    variables: Mapping[str, Any] | None = None,
    template: str | None = None,
    limit: int | None = None,
    sanitize_control_tokens: bool | None = None,
    access: Access | None = None,
) -> Chat:
    """Render and tokenize a conversation, and return it with its training mask and its findings.

    `conversation` is a list of messages, an object with `messages`, or the JSON text of either. The object
    may also hold `documents`, `continue_final_message`, and each keyword but `access`; a keyword wins.
    `template` is Jinja, or the name of one of the tokenizer's templates. Without one, OpenAI's chat models
    take a Chat Completions request. As in `apply_chat_template`, a message may be a dataclass or a pydantic
    model, and a tool a function.
    """
    settings = (access or Access.local()).settings
    try:
        written, listed = plain_data(conversation), plain_tools(tools)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    if sanitize_control_tokens is not None:
        variables = {**(variables or {}), SANITIZE: sanitize_control_tokens}
    read = read_conversation(
        written,
        tools=listed,
        add_generation_prompt=add_generation_prompt,
        variables=variables,
        template=template,
        limit=limit,
    )
    loaded = load_with(tokenizer, access)
    if is_request(loaded, read.template):
        chosen, layout = None, lay_out_request(loaded, read)
        tokens = request_tokens(loaded, layout)
    else:
        chosen = choose_template(loaded, read.template, read.tools is not None)
        limits = (settings.max_template_seconds, settings.max_text_bytes)
        try:
            layout = pool.run(budgets.templates(settings), lay_out, chosen, read, *limits)
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        tokens = layout_tokens(loaded, layout)
    marked = ChatTokens(tokens, layout)
    mask = marked.mask
    mask_source = "generation" if layout.tagged else "derived"
    return Chat(
        tokens=marked.tokens,
        message_of=marked.message_of,
        is_content=marked.is_content,
        mask=None if mask is None else mask.astype(np.int8),
        mask_source=None if mask is None else mask_source,
        messages=_message_counts(marked, [message["role"] for message in read.messages]),
        findings=findings_of(marked, read, chosen),
        template_name=chosen.name if chosen else FORMAT_NAME,
        template=chosen.source if chosen else "",
        limit=read.limit,
        is_tools=marked.is_tools,
        tool_tokens=None if layout.tools is None else int(marked.is_tools.sum()),
        estimated=marked.estimated,
    )


def _message_counts(marked: ChatTokens, roles: list[str]) -> list[MessageCount]:
    def by_message(chosen: Flags | slice) -> list[int]:
        """Count the chosen tokens of each message. Bin 0 takes those of no message, which are -1."""
        return np.bincount(marked.message_of[chosen] + 1, minlength=len(roles) + 1)[1:].tolist()

    tokens = by_message(slice(None))
    content, tools = by_message(marked.is_content), by_message(marked.is_tools)
    trained = [None] * len(roles) if marked.mask is None else by_message(marked.mask)
    return [MessageCount(*each) for each in zip(roles, tokens, content, trained, tools, strict=True)]
