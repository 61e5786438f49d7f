"""Choose the rule by which a file's rows become tokens: that of the trainer which defines their shape.

The rules are those of TRL 1.20 and LLaMA-Factory 0.9.5. The latter shares a cut between prompt and reply,
whereas here every cut is counted from the end.
"""

from typing import Literal, NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.messages import SIDES
from tokviz.corpus.shapes import LLAMA_FACTORY, TRL, Shape
from tokviz.features.chat.openai.models import is_chat_model, is_request
from tokviz.features.chat.template import NO_TEMPLATE
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option


class Rule(NamedTuple):
    """How rows become tokens, and how a report says so."""

    way: Literal["text", "pair", "joined", "template", "ids"]
    words: str
    counted: str = "trained"  # What a report calls the tokens of the mask; "" where it leaves them out.


_JOINS = "the strings are joined with no template and get an EOS; the prompt is not trained"
_REPLIES = "the replies are trained"
_IDS = Rule("ids", "the ids and labels as they are")
_TEXT = Rule("text", "the tokenizer's own count of each text; TRL would append an EOS")
_PAIR = Rule("pair", "the tokenizer's own count of each pair")
_EMBEDDED = Rule("text", "sentence-transformers': each text is cut at the model's length", "")
_JOINED_BY_TRL = Rule("joined", f"TRL's: {_JOINS}")
_JOINED = Rule("joined", _JOINS)
JOINED_FOR_LACK = Rule("joined", f"the tokenizer has no chat template, so {_JOINS}")
_MESSAGES = Rule(
    "template",
    "TRL's: the chat template is applied. TRL trains on all tokens, unless assistant_only_loss is set",
    "in replies",
)
_COMPLETION = Rule("template", "TRL's: the chat template is applied, and all after the prompt is trained")
_LLAMA_FACTORY = Rule("template", f"LLaMA-Factory's, with the tokenizer's template for its own: {_REPLIES}")
_TEMPLATED = Rule("template", f"the chat template is applied, and {_REPLIES}")
_SERVED = Rule(
    "template",
    "a server's: the template, with any system column (TRL ignores it) and a request's generation prompt",
    "in replies",
)
_PROMPT = Rule(
    "template",
    "the chat template is applied, with the generation prompt unless a reply is last",
    "in replies",
)
_OPENAI = Rule("template", "OpenAI's: each row is counted as a request to its API")
_END_TO_END = Rule("template", "the messages are joined with no template, and each reply gets an EOS")


def rule_of(tokenizer: Tokenizer, shape: Shape, template: str | None) -> Rule:
    """Return the rule for rows of a shape. A `template` overrides the choice between joining and one."""
    if shape.kind == "tokenized":
        return _IDS
    if shape.kind == "text":
        return _EMBEDDED if embeds(tokenizer) else _TEXT
    if embeds(tokenizer) and not template and not shape.message_columns and len(shape.columns) > 1:
        raise InputError(
            f"sentence-transformers embeds each text alone, and the rows are read as {shape.name}. "
            f"Measure one column at a time, as with {option('field', shape.columns[0])}."
        )
    are_strings = shape.kind in ("completion", "preference") and not shape.message_columns
    if are_strings and shape.columns == SIDES:  # No prompt stands apart, to be a user's message.
        return _JOINED_BY_TRL
    if template == NO_TEMPLATE:
        return _JOINED if are_strings and shape.trainer != LLAMA_FACTORY else _END_TO_END
    if are_strings and not template and not is_chat_model(tokenizer):
        if reads_pairs(tokenizer):
            return _PAIR
        if shape.trainer == TRL:
            return _JOINED_BY_TRL
        if not shape.trainer and not tokenizer.profile.chat_templates:
            return JOINED_FOR_LACK
    if is_request(tokenizer, template):
        return _OPENAI
    if shape.kind in ("prompt", "request"):
        return _PROMPT
    if shape.kind == "messages" and not shape.trainer:
        return _SERVED
    if shape.trainer == TRL and not are_strings:
        return _MESSAGES if shape.kind == "messages" else _COMPLETION
    return _LLAMA_FACTORY if shape.trainer == LLAMA_FACTORY else _TEMPLATED


def embeds(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer is a sentence-transformers model's."""
    return tokenizer.profile.sentence_transformers_max_length is not None


def limit_of(tokenizer: Tokenizer, limit: int | None) -> int | None:
    """Return the limit that was asked for, or else the length at which sentence-transformers cuts."""
    own = tokenizer.profile.sentence_transformers_max_length
    return own if limit is None else limit


def reads_pairs(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer has a separator for pairs, as BERT does, and no chat template.

    T5's `A </s> B </s>` and Llama's `<s> A <s> B` have none: they only repeat what goes around one text.
    Where no configuration names the separator, it is told from the layout: one opening token serves
    both texts, and others part them, as in `<s> A </s> </s> B </s>`.
    """
    layout = tokenizer.backend.pair_layout
    if not layout or "A" not in layout or "B" not in layout:
        return False
    between = layout[layout.index("A") + 1 : layout.index("B")]
    if not between or tokenizer.profile.chat_templates:
        return False
    separator = tokenizer.profile.roles.get("sep_token")
    if separator and tokenizer.vocab.id_of(separator) in between:
        return True
    return layout[0] != "A" and layout[0] not in between
