"""A finding, and the one table that says how severe each kind of finding and of loss is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

ERROR = "error"  # Text never reaches the model. Only a loss is this severe.
WARNING = "warning"  # Always true, and worth acting on.
NOTE = "note"  # It may be fine.


class Kind(NamedTuple):
    severity: str
    title: str
    note_if_harmless: bool = False  # The severity depends on the case, which the code that finds it judges.
    about_tokenizer: bool = False  # Every finding of this kind is: see `Finding.about_tokenizer`.


KINDS = {
    # Losses, the worst first. A title goes on from the text that was lost.
    "unknown": Kind(ERROR, "became the unknown token"),
    "dropped": Kind(ERROR, "vanished without a token"),
    "normalized": Kind(WARNING, "came back as other characters"),
    "whitespace": Kind(WARNING, "white space was changed, added or removed"),
    "case": Kind(WARNING, "only letter case changed"),
    # Findings in a conversation.
    "special_in_content": Kind(WARNING, "Text is read as a control token", note_if_harmless=True),
    "dropped_content": Kind(WARNING, "The template leaves out content", note_if_harmless=True),
    "boundary_merge": Kind(WARNING, "One token joins header and reply", note_if_harmless=True),
    "double_bos": Kind(WARNING, "The start token can come twice", note_if_harmless=True),
    "no_assistant_tokens": Kind(WARNING, "Nothing is trained", note_if_harmless=True),
    "missing_end_of_turn": Kind(WARNING, "A reply has no trained stop", note_if_harmless=True),
    "over_limit": Kind(WARNING, "The limit cuts the text", note_if_harmless=True),
    "unknown_mask": Kind(WARNING, "The training mask is not known"),
    "arguments_as_string": Kind(WARNING, "A tool call's arguments are a string"),
    "empty_reply": Kind(WARNING, "A reply is empty"),
    "unknown_role": Kind(WARNING, "A role is not known", note_if_harmless=True),
    "adapted_input": Kind(WARNING, "apply_chat_template cannot take the messages as they are"),
    "stop_not_eos": Kind(
        WARNING, "Generation does not stop after a reply", note_if_harmless=True, about_tokenizer=True
    ),
    "split_control_token": Kind(WARNING, "A control token is cut into pieces", about_tokenizer=True),
    "escaped_text": Kind(WARNING, "The template escapes text as HTML", about_tokenizer=True),
    "skipped_row": Kind(WARNING, "The trainer leaves out the row"),
    "other_model": Kind(NOTE, "The request names another model", about_tokenizer=True),
    "injected_text": Kind(NOTE, "The template adds text"),
    "pad_is_eos": Kind(NOTE, "One token both pads and stops", about_tokenizer=True),
    "media_not_counted": Kind(NOTE, "An image or a sound is not counted in full"),
    "untraced": Kind(NOTE, "Tokens cannot be traced to messages"),
    "dropped_reasoning": Kind(NOTE, "The template leaves out reasoning"),
    "prefix_rewritten": Kind(NOTE, "The next turn rewrites this one"),
    "untrained_prompt": Kind(NOTE, "No reply follows the generation prompt"),
    "estimated": Kind(NOTE, "The count is an estimate"),
    # Findings in ids and in a trainer's labels.
    "masked_stop": Kind(WARNING, "The stop is not trained", note_if_harmless=True),
    "trained_padding": Kind(WARNING, "Padding is trained", note_if_harmless=True),
    "labels_differ": Kind(WARNING, "The labels are not the ids", note_if_harmless=True),
    "bad_id": Kind(WARNING, "An id is outside the vocabulary", note_if_harmless=True),
    "retokenization_drift": Kind(NOTE, "The text would encode to other ids"),
    # Findings in a model's folder.
    "ids_beyond_model": Kind(WARNING, "The model has no row for some ids", note_if_harmless=True),
    "auto_tokenizer_differs": Kind(WARNING, "AutoTokenizer gives another result", note_if_harmless=True),
    "check_failed": Kind(WARNING, "A check could not run"),
    # Findings in a dataset's rows.
    "bad_row": Kind(WARNING, "A row cannot be read"),
    "empty_text": Kind(WARNING, "A text is empty"),
    "null_arguments": Kind(WARNING, "Tools, arguments or parts are padded with nulls"),
    "same_after_cut": Kind(WARNING, "The limit leaves both sides the same"),
    "same_sides": Kind(WARNING, "Chosen and rejected are the same"),
    "unread_columns": Kind(NOTE, "Some columns were not read"),
    "assumed_header": Kind(NOTE, "A line may be a header or a row"),
    "no_template": Kind(NOTE, "The tokenizer has no chat template", about_tokenizer=True),
    "read_as_pair": Kind(NOTE, "Two fields are read as a pair", about_tokenizer=True),
    "unknown_tokens": Kind(NOTE, "Some text becomes the unknown token"),
    "inexact": Kind(NOTE, "The ids decode to another text"),
}


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: str  # Only a warning makes the exit status 1.
    message: str  # What is wrong, then what to do.
    tokens: tuple[int, ...] = ()  # Indexes of the tokens that it is about.
    # The tokenizer or its template is at fault, and no row, so a report on many rows says it once.
    about_tokenizer: bool = False

    @classmethod
    def of(
        cls,
        kind: str,
        message: str,
        tokens: Iterable[int] = (),
        *,
        harmless: bool = False,
        about_tokenizer: bool = False,
    ) -> "Finding":
        """Return a finding with the severity of its kind, or a note if it is `harmless` and may be one."""
        severity = NOTE if harmless and KINDS[kind].note_if_harmless else KINDS[kind].severity
        return cls(kind, severity, message, tuple(tokens), about_tokenizer or KINDS[kind].about_tokenizer)

    @property
    def title(self) -> str:
        return KINDS[self.kind].title


def worst_first(kinds: Iterable[str]) -> list[str]:
    """Sort kinds of loss, the most severe first."""
    return sorted(kinds, key=list(KINDS).index)
