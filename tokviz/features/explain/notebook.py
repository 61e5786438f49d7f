"""An explanation in a notebook: the stages, then each word, which opens to show its steps."""

from html import escape

import numpy as np
from rich.text import Text

from tokviz.features.compare import html_parts
from tokviz.features.dataset.html import text_html
from tokviz.features.explain.result import Explanation, Part, Stage, Word
from tokviz.features.explain.terminal import CHANGED, shown, word_lines
from tokviz.picture.marks import colors_of
from tokviz.picture.terminal import quoted
from tokviz.runtime.wording import pluralize

_MOST_WORDS = 40
_MOST_PARTS = 200  # Of a stage, and of a word's tokens.
_MOST_STEPS = 40
_OPEN_WORDS = 3


def explanation_view(explanation: Explanation) -> str:
    words = explanation.words[:_MOST_WORDS]
    drawn = "".join(_word(word, len(words) <= _OPEN_WORDS) for word in words)
    note = f'<p class="tv-notice">{text_html(explanation.note)}</p>' if explanation.note else ""
    return (
        f'<div class="tv-card tv-stack"><h3>{text_html(explanation.tokenizer)} · {explanation.algorithm}</h3>'
        f'<dl class="tv-facts tv-stages">{"".join(map(_stage, explanation.stages))}</dl>'
        f"<div>{drawn}{_rest(len(explanation.words) - len(words), 'more word')}</div>{note}</div>"
    )


def _stage(stage: Stage) -> str:
    parts = list(map(_part, stage.parts[:_MOST_PARTS]))
    if stage.name != "normalizer":  # Its parts are runs of one text.
        parts = [f'<span class="tv-item">{part}</span> ' for part in parts]
    return (
        f'<dt>{stage.name}</dt><dd><span class="tv-text">{"".join(parts)}</span>'
        f"{_rest(len(stage.parts) - len(parts), 'more part')} "
        f'<span class="tv-muted">{text_html(stage.steps) or "none" * (not parts)}</span></dd>'
    )


def _part(part: Part) -> str:
    text = escape(shown(part.text))
    if part.was is None:
        return text
    return f"<mark>{escape(shown(part.was))}→{text}</mark>" if part.was else f"<mark>+{text}</mark>"


def _word(word: Word, opened: bool) -> str:
    ids = word.ids[:_MOST_PARTS]
    chips = "".join(
        f'<span class="tv-chip tv-c{color}"><bdi>{escape(shown(text))}</bdi><small>{token_id}</small></span>'
        for text, token_id, color in zip(word.piece_texts, ids, colors_of(np.array(ids, int)), strict=False)
    )
    lines = list(word_lines(word))
    steps = "\n".join(map(_line, lines[:_MOST_STEPS]))
    return (
        f'<details class="tv-word"{" open" * opened}><summary><span class="tv-text">'
        f"<bdi>{escape(quoted(word.text))}</bdi> → {chips}</span>"
        f"{_rest(len(word.ids) - len(ids), 'more token')}</summary>"
        + f'<pre class="tv-mono tv-scroll">{steps}</pre>'
        * bool(lines)
        + f'{_rest(len(lines) - _MOST_STEPS, "more step")}<p class="tv-muted">{text_html(word.reason)}</p>'
        "</details>"
    )


def _line(line: Text) -> str:
    """A line of the terminal's, with the piece that was just made marked."""
    made = next((span for span in line.spans if span.style == CHANGED), None)
    if not made:
        return html_parts.in_order(line.plain)
    parts = line.plain[: made.start], line.plain[made.start : made.end], line.plain[made.end :]
    return "{}<mark>{}</mark>{}".format(*map(html_parts.in_order, parts))


def _rest(count: int, noun: str) -> str:
    return f'<span class="tv-muted"> … and {pluralize(count, noun)}</span>' if count > 0 else ""
