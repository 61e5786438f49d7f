"""Two prompts under one tokenizer: how far their ids agree, which is all that a prompt cache can reuse."""

from dataclasses import dataclass

from tokviz.core.arrays import shared_prefix
from tokviz.core.notebook import Drawable
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.openai.models import framed
from tokviz.runtime.errors import InputError

_SURROUNDING_CHARACTERS = 40


@dataclass(frozen=True)
class DifferingToken:
    id: int
    piece: str
    start: int
    end: int
    before: str  # The text that leads up to its span,
    text: str  # the text in it,
    after: str  # and the text that follows.
    message: int | None  # In a chat, an index into its messages. None for a token that belongs to none.


@dataclass(frozen=True, eq=False)
class Against(Drawable):
    first: Tokens | Chat
    second: Tokens | Chat
    shared_prefix: int  # How many ids agree from the start, and so the index of the first that does not.

    @property
    def tokens(self) -> tuple[Tokens, Tokens]:
        return _tokens_of(self.first), _tokens_of(self.second)

    @property
    def counts(self) -> tuple[int, int]:
        first, second = self.tokens
        return len(first), len(second)

    @property
    def estimated(self) -> bool:
        return any(isinstance(each, Chat) and each.estimated for each in (self.first, self.second))

    @property
    def same(self) -> bool:
        """The ids are the same, as they may be for texts that are not."""
        return self.shared_prefix == max(self.counts)

    @property
    def first_difference(self) -> tuple[DifferingToken | None, DifferingToken | None]:
        """Each prompt's token after the shared prefix; None for a prompt that ends there."""
        return _token_at(self.first, self.shared_prefix), _token_at(self.second, self.shared_prefix)


def against(first: Tokens | Chat, second: Tokens | Chat) -> Against:
    """Each is what `encode` or `chat` gave, with the same tokenizer."""
    for prompt in (first, second):
        if not isinstance(prompt, Tokens | Chat):
            raise InputError(
                f"against takes two tokenized texts or chats, not a {type(prompt).__name__}. "
                "Give it what tokenizer.encode(text) or tokviz.chat(...) returns."
            )
    ours, theirs = _tokens_of(first), _tokens_of(second)
    one, other = ours.tokenizer, theirs.tokenizer
    if one is not other and framed(one).vocab.pieces != framed(other).vocab.pieces:
        raise InputError(
            f"The ids of {one.source} and of {other.source} mean different things. "
            "Use one tokenizer for both prompts, or tokviz.diff to compare tokenizers."
        )
    return Against(first, second, shared_prefix(ours.ids, theirs.ids))


def _tokens_of(prompt: Tokens | Chat) -> Tokens:
    return prompt.tokens if isinstance(prompt, Chat) else prompt


def _token_at(prompt: Tokens | Chat, index: int) -> DifferingToken | None:
    tokens = _tokens_of(prompt)
    if index == len(tokens):
        return None
    token, text = tokens[index], tokens.text
    message = int(prompt.message_of[index]) if isinstance(prompt, Chat) else -1
    return DifferingToken(
        token.id,
        token.piece,
        token.start,
        token.end,
        text[max(token.start - _SURROUNDING_CHARACTERS, 0) : token.start],
        text[token.start : token.end],
        text[token.end : token.end + _SURROUNDING_CHARACTERS],
        message if message >= 0 else None,
    )
