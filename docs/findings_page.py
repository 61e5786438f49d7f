"""Write docs/findings.md from the table of kinds and severities: `python -m docs.findings_page`."""

from pathlib import Path

from tokviz.core import losses
from tokviz.core.findings import KINDS

PAGE = Path(__file__).with_name("findings.md")
MEANINGS = {
    "special_in_content": "A message's own text is read as a control token.",
    "dropped_content": "A message, a part, a tool call, the tools or the documents never reach the model.",
    "boundary_merge": "One token joins the prompt and the reply, so inference sees another prompt.",
    "double_bos": "The ids start with two BOS tokens, or would if the text were tokenized again.",
    "no_assistant_tokens": "No token is trained.",
    "missing_end_of_turn": "A reply ends without a trained stop token.",
    "over_limit": "The limit cuts the text.",
    "unknown_mask": "The template cuts or repeats a message, so no training mask can be derived.",
    "arguments_as_string": "A tool call's arguments are a string, where the template expects an object.",
    "empty_reply": "A trained reply has no content and no tool call.",
    "unknown_role": "The template does not know a role, such as `bot` or `Assistant`.",
    "adapted_input": "tokviz had to join text parts or fill in null content, and your code must too.",
    "stop_not_eos": "A reply ends in a token that is not among the model's stop ids.",
    "split_control_token": "The tokenizer cuts one of the template's markers into plain pieces.",
    "escaped_text": "The template escapes text as HTML.",
    "skipped_row": "The trainer leaves the row out.",
    "other_model": "The request names another model than the tokenizer's.",
    "injected_text": "The template adds a system prompt or a date of its own.",
    "pad_is_eos": "One token both pads and stops, so masking padding by its id also masks the stop.",
    "media_not_counted": "An image, sound or video counts as its placeholder, so the real input is longer.",
    "untraced": "The template cuts or reorders words, so tokens cannot be traced to messages.",
    "dropped_reasoning": "The template leaves out a message's reasoning.",
    "prefix_rewritten": "The next request will not begin with this prompt, so a prompt cache misses.",
    "untrained_prompt": "No reply follows the prompt that the model gets at inference.",
    "estimated": "OpenAI has published no rule for counting this request.",
    "masked_stop": "The stop token after trained text has the label -100.",
    "trained_padding": "Padding or an image's placeholders have labels.",
    "labels_differ": "The labels are neither the ids nor -100, as when they were shifted beforehand.",
    "bad_id": "An id is outside the vocabulary.",
    "retokenization_drift": "The text of these ids would encode to other ids.",
    "ids_beyond_model": "The tokenizer has ids for which the model has no embedding.",
    "auto_tokenizer_differs": "`AutoTokenizer` gives other ids or other text than the tokenizer's file.",
    "check_failed": "A damaged file or template kept a check from running.",
    "bad_row": "The row cannot be read, does not fit its file, or is refused by the template.",
    "empty_text": "The row's text is empty.",
    "null_arguments": "Parquet or Arrow padded a tool call or a part with nulls, which change the tokens.",
    "same_after_cut": "The limit falls before the chosen and the rejected side first differ.",
    "same_sides": "The chosen and the rejected side are the same.",
    "unread_columns": "Some columns with text, messages or labels were not measured.",
    "assumed_header": "A table's first line was taken for its header, but may be a row.",
    "no_template": "The tokenizer has no chat template, so the fields were joined.",
    "read_as_pair": "Two fields were encoded as a pair, as for a cross-encoder.",
    "unknown_tokens": "Some of the row's text becomes the unknown token.",
    "inexact": "The row's ids decode to another text.",
}
TEMPLATE = """\
# Findings

<!-- Written by `make docs` from tokviz/core/findings.py and docs/findings_page.py. -->

`chat`, `decode`, `dataset` and `info` report findings, and each one's message gives the remedy. A **warning**
is worth acting on and makes the exit status 1; `info` needs `--strict` for that. A **note** may be fine.
A warning that is marked with * becomes a note in the cases that are harmless.

| Kind | Severity | Meaning |
|---|---|---|
{findings}

## Losses

A loss is a difference between a text and what its ids decode to. With an error, text never reaches the model.

| Kind | Severity | What happened |
|---|---|---|
{losses}

## Causes of a server's difference

`diff` names these in `causes`.

| Kind | Meaning |
|---|---|
| `other_vocabulary` | The server spells an id differently. |
| `added_token` | A special or added token is whole on one side only. |
| `other_normalizer` | The two sides' tokens spell different texts. |
| `other_pre_tokenizer` | The same text is cut in other places. |
| `doubled_bos` | The server's prompt begins with two BOS tokens. |
| `other_bos_or_eos` | The prompts differ only at their ends. |
| `other_template` | The server reports another chat template. |
| `other_prompt` | The prompts differ for another reason, such as the server's options or date. |
"""


def row(kind: str, meaning: str) -> str:
    return f"| `{kind}` | {KINDS[kind].severity}{'*' if KINDS[kind].note_if_harmless else ''} | {meaning} |"


def page() -> str:
    return TEMPLATE.format(
        findings="\n".join(row(kind, MEANINGS[kind]) for kind in sorted(KINDS.keys() - losses.KINDS)),
        losses="\n".join(row(kind, KINDS[kind].title) for kind in KINDS if kind in losses.KINDS),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
