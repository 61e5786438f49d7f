"""Does the next request begin with this one's prompt? If not, a prompt cache misses from where they part."""

from collections.abc import Iterator

from tokviz.core.arrays import shared_prefix
from tokviz.core.findings import Finding
from tokviz.core.tokens import Tokens
from tokviz.features.chat.conversation import ASSISTANT_ROLES, Conversation, Message
from tokviz.features.chat.runs import REASONING_KEYS
from tokviz.features.chat.template import Renderer
from tokviz.runtime.errors import InputError

_REPLY = {"role": "assistant", "content": "Yes."}
_REASONED = _REPLY | dict.fromkeys(REASONING_KEYS, "It is so.")
_FOLLOW_UP = {"role": "user", "content": "Why?"}
_QUOTED = 40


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


def prefix_rewritten(tokens: Tokens, prompts: tuple[str, str] | None) -> Iterator[Finding]:
    if prompts is None:
        return
    prompt, following = (tokens.tokenizer.encode(text, add_special=False) for text in prompts)
    shared = shared_prefix(prompt.ids, following.ids)
    if shared == len(prompt):
        return
    lost = prompt.text[prompt.starts[shared] :]
    drawn = shared_prefix(prompt.ids, tokens.ids)
    yield Finding.of(
        "prefix_rewritten",
        f"Once a reply and another message follow, the template writes this turn otherwise, from "
        f"{lost[:_QUOTED]!r}{'…' * (len(lost) > _QUOTED)} on. A prompt cache can then reuse only {shared:,} "
        f"of this prompt's {len(prompt):,} tokens, and none of the reply's. "
        "To keep them, use a template that leaves earlier turns as they were.",
        range(shared, drawn),
    )
