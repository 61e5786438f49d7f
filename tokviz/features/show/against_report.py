"""Two prompts and their shared prefix, in words, as JSON and as HTML."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from html import escape
from typing import Any

from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.report import token_count
from tokviz.features.show.against import Against
from tokviz.picture.html import ONLY_THE_START, heading_html, marked_html, verdict
from tokviz.picture.marks import token_label
from tokviz.picture.terminal import loss_lines, summary_line
from tokviz.picture.visible import visible

NAMES = ("First", "Second")
_SURROUNDING_TOKENS = 6
_LONGEST_LABEL = 30
_MEDIA_UNCOMPARED = " Images, audio and files are not compared, so the real prompts may part sooner."


def against_json(result: Against, first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """`first` and `second` are each prompt's own JSON."""
    differing = [token and asdict(token) for token in result.first_difference]
    return first | {
        "shared_prefix": result.shared_prefix,
        "first_difference": None if result.same else differing,
        "against": second,
    }


def shared_words(result: Against) -> str:
    return _about_the_ids(result) + _MEDIA_UNCOMPARED * _has_media_in_prefix(result)


def _has_media_in_prefix(result: Against) -> bool:
    chats = [each for each in (result.first, result.second) if isinstance(each, Chat)]
    notes = [finding for chat in chats for finding in chat.findings if finding.kind == "media_not_counted"]
    return any(min(note.tokens, default=0) < result.shared_prefix for note in notes)


def _about_the_ids(result: Against) -> str:
    (first, second), shared = result.counts, result.shared_prefix
    opening = f"Shared prefix: {token_count(shared, result.estimated)}."
    if result.same:
        texts_differ = result.tokens[0].text != result.tokens[1].text
        return f"{opening} The ids are the same{', though the texts differ' * texts_differ}."
    if shared == first:
        prefix = "The first is a prefix of the second." if first else "The first has no tokens."
    elif shared == second:
        prefix = "The second is a prefix of the first." if second else "The second has no tokens."
    else:
        prefix = "The next token differs." if shared else "They differ from the first token."
    gap = second - first
    size = f"The second has {token_count(abs(gap), result.estimated)} {'more' if gap > 0 else 'fewer'}"
    size += f" ({gap / first:+.1%})." if first else "."
    return f"{opening} {prefix} {size if gap else 'Both have as many tokens.'}"


def difference_rows(result: Against) -> list[tuple[str, str, str]]:
    """For each prompt: its name, its first token that differs among those around it, and where that is."""
    if result.same:
        return []
    rows = []
    index, prompts = result.shared_prefix, (result.first, result.second)
    for name, prompt, tokens, token in zip(
        NAMES, prompts, result.tokens, result.first_difference, strict=True
    ):
        start, end = max(index - _SURROUNDING_TOKENS, 0), index + 1 + _SURROUNDING_TOKENS
        around = "…" * (start > 0) + _labels(tokens, start, index)
        if token is None:
            rows.append((name, around, "ends here"))
            continue
        around += f"⟦{_labels(tokens, index, index + 1)}⟧{_labels(tokens, index + 1, end)}"
        where = f"id {token.id}"
        if isinstance(prompt, Chat):
            role = "" if token.message is None else visible(prompt.messages[token.message].role[:20])
            where += (
                ", from the template"
                if token.message is None
                else f", in message {token.message + 1} ({role})"
            )
        elif tokens[index].added:
            where += ", an added special token"
        elif tokens.spans_known:
            before = tokens.text[: token.start]
            line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
            where += f", line {line:,}, column {column:,}"
        rows.append((name, around + "…" * (end < len(tokens)), where))
    return rows


def difference_lines(result: Against) -> list[str]:
    rows = [f"  {name:<6}  {around}  ({where})" for name, around, where in difference_rows(result)]
    return [shared_words(result), *rows]


def against_lines(result: Against) -> Iterator[str]:
    """Of two texts. Neither is drawn whole, as prompts are long."""
    for name, tokens in zip(NAMES, result.tokens, strict=True):
        yield from (f"{name}: {summary_line(tokens)}", *loss_lines(tokens))
    yield from ("", *difference_lines(result))


def against_html(result: Against, most_tokens: int, most_characters: int) -> str:
    """The start of both in one frame. A line runs over the shared tokens, and a flag ends it."""
    head = "".join(
        f'<br>{name}: <bdi class="tv-around">{escape(around)}</bdi> ({escape(where)})'
        for name, around, where in difference_rows(result)
    )
    drawn = []
    for name, tokens in zip(NAMES, result.tokens, strict=True):
        cut = len(tokens) > most_tokens or len(tokens.text) > most_characters
        about = "an estimate" if result.estimated else verdict(tokens)
        count = token_count(len(tokens), result.estimated)
        drawn.append(heading_html(name, f"{count} · {about}{ONLY_THE_START * cut}"))
        drawn.append(
            marked_html(tokens, most_tokens, most_characters, partial(_classes, result.shared_prefix), {})
        )
    source = escape(visible(result.tokens[0].tokenizer.source))
    return (
        f'<div class="tv-sheet"><div class="tv-sheet-head">{shared_words(result)} · {source}{head}</div>'
        f"{''.join(drawn)}</div>"
    )


def _classes(shared: int, first: int, end: int) -> str:
    return " tv-shared" if end <= shared else " tv-differs" * (first <= shared)


def _labels(tokens: Tokens, start: int, end: int) -> str:
    labels = (token_label(tokens.tokenizer.vocab, each) for each in tokens.ids[start:end].tolist())
    marked = (visible(label).replace(" ", "·") for label in labels)
    return "│".join(label[:_LONGEST_LABEL] + "…" * (len(label) > _LONGEST_LABEL) for label in marked)
