"""What a vocabulary does on a corpus, for the terminal and the page."""

from collections.abc import Iterator
from html import escape

from tokviz.features.vocab.usage import Share, Usage
from tokviz.features.vocab.words import FREQUENT, Word
from tokviz.picture.visible import visible
from tokviz.report.blocks import viewer_link
from tokviz.runtime.wording import pluralize

_SCRIPTS = "In use, by script"
_WORDS = "Frequent words that are cut into the most pieces"
_NO_WORDS = "No frequent word is cut into pieces."
_SCRIPTS_LISTED = 8
_WORDS_IN_TERMINAL = 10


def usage_lines(usage: Usage) -> Iterator[str]:
    yield f"{_extent(usage)} {_of(usage)} tokens are in use ({_percent(usage)})."
    scripts, rest = _scripts(usage)
    yield from ("", _SCRIPTS)
    width = max(map(len, scripts), default=0)
    for name, each in scripts.items():
        yield f"  {name:<{width}} {_percent(each):>6}  {_of(each)}"
    if rest:
        yield f"  {rest}"
    yield from ("", _WORDS)
    for word in usage.words[:_WORDS_IN_TERMINAL]:
        yield f"  {len(word.pieces):>3} pieces {word.count:>9,} times  {visible(word.word)}"
    yield f"  {_about_words(usage)}"


def usage_html(usage: Usage, source: str) -> str:
    scripts, rest = _scripts(usage)
    bars = "".join(
        f'<tr><th scope="row">{escape(name)}</th><td><i style="width:{each.share:.1%}"></i></td>'
        f'<td>{escape(_percent(each))}</td><td class="tv-muted">{_of(each)}</td></tr>'
        for name, each in scripts.items()
    )
    notes = "".join(f'<p class="tv-notice">{escape(visible(note))}</p>' for note in usage.notes)
    words = "".join(_word_html(word, source) for word in usage.words)
    return (
        f'<div class="tv-stack">{notes}<div class="vocabulary-usage"><section class="tv-card">'
        f'<div class="tv-figures"><span><b>{escape(_percent(usage))}</b>of the vocabulary is in use: '
        f'{_of(usage)}</span></div><p class="tv-muted">{_extent(usage)}</p><h3>{_SCRIPTS}</h3>'
        f'<table class="vocabulary-bars">{bars}</table><p class="tv-muted">{rest}</p></section>'
        f'<section class="tv-card"><h3>{_WORDS}</h3><ol>{words}</ol>'
        f'<p class="tv-muted">{_about_words(usage)}</p></section></div></div>'
    )


def _word_html(word: Word, source: str) -> str:
    link = escape(viewer_link([source], text=word.text, special="0"))
    return (
        f'<li><a class="tv-link" href="{link}" title="Open in Tokenize">'
        f"<bdi>{escape(visible(word.word))}</bdi></a><b>{len(word.pieces)} pieces</b>"
        f'<span class="tv-muted">{word.count:,}×</span></li>'
    )


def _extent(usage: Usage) -> str:
    return (
        f"{pluralize(usage.tokens, 'token')} in {pluralize(usage.texts, 'text')}, without added BOS or EOS."
    )


def _of(share: Share) -> str:
    return f"{share.used:,} of {share.size:,}"


def _percent(share: Share) -> str:
    """Never none or all, unless it is so."""
    if 0 < share.share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share.share < 1 else f"{share.share:.1%}"


def _scripts(usage: Usage) -> tuple[dict[str, Share], str]:
    """Those that occur most, and a sentence on the others."""
    listed = dict([item for item in usage.scripts.items() if item[1].used][:_SCRIPTS_LISTED])
    rest = [each for name, each in usage.scripts.items() if name not in listed]
    used, size = sum(each.used for each in rest), sum(each.size for each in rest)
    return listed, f"{pluralize(len(rest), 'other script')}: {used:,} of {size:,}." if rest else ""


def _about_words(usage: Usage) -> str:
    among = f"Among the {FREQUENT:,} most frequent." if usage.words else _NO_WORDS
    error = f" There were too many words to keep: a count can be {usage.word_count_error:,} too low."
    return among + error * bool(usage.word_count_error)
