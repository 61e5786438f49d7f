"""Whether two tokenizers give the same ids, on the page."""

from html import escape

from tokviz.features.compare import html_parts, words
from tokviz.features.compare.html_parts import Labels
from tokviz.features.diff.diff import Difference, Example
from tokviz.picture.html import tokens_html
from tokviz.picture.visible import quoted, visible
from tokviz.runtime.wording import pluralize


def diff_html(result: Difference, labels: Labels, live: bool = True) -> str:
    """Unless `live`, it has no links to the Tokenize tab."""
    sentences = (words.diff_headline(result), words.diff_numbering(result), words.diff_chats(result))
    headline = " ".join(filter(None, sentences))
    notes = [words.diff_unreachable(result), *result.notes]
    cards = "".join(_example(result, example, labels, live) for example in result.examples)
    rest = f'<p class="tv-muted">Not shown: {pluralize(result.not_shown, "text")} in other groups.</p>'
    return html_parts.stack(
        f'<p class="tv-notice tv-{words.diff_tone(result)} cmp-headline">{headline}</p>',
        *(f'<p class="tv-notice">{escape(visible(note))}</p>' for note in notes if note),
        f'<div class="cmp-examples">{cards}</div>' if cards else "",
        rest if result.not_shown else "",
        *(
            f'<div class="tv-card"><h3>{escape(title)}</h3>{html_parts.facts(sides)}</div>'
            for title, sides in words.chat_sides(result)
        ),
        '<div class="tv-card"><h3>Vocabulary and special tokens, first against second</h3>'
        f"{html_parts.facts(words.setup_facts(result))}</div>",
    )


def _example(result: Difference, example: Example, labels: Labels, live: bool) -> str:
    sides = "".join(
        f'<dt title="{html_parts.full_name(tokens.tokenizer.source, labels)}">{side}</dt>'
        f"<dd>{tokens_html(tokens)}"
        f'<span class="tv-mono tv-muted">{" ".join(map(str, tokens.ids.tolist()))}</span></dd>'
        for side, tokens in (("First", example.first_tokens), ("Second", example.second_tokens))
    )
    opens = html_parts.link([result.first, result.second], example.text, special="0")
    link = f'<a class="tv-link" {opens}>Open</a>' * live
    return (
        f'<div class="tv-card cmp-example"><p class="cmp-head"><b>{pluralize(example.count, "text")}</b>'
        f'<span class="tv-mono cmp-side">{html_parts.in_order(words.group_title(example))}</span>'
        f'{link}</p><dl class="tv-facts">{sides}</dl>'
        f'<p class="tv-muted">Reduced from <bdi class="cmp-side">{escape(quoted(example.original))}</bdi> '
        f"in {escape(words.origin(example))}</p></div>"
    )
