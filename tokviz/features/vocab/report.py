"""How a page of a vocabulary reads, with the vocabulary's make-up and its usage in a corpus."""

import json

from tokviz.features.vocab.index import KINDS, MakeUp
from tokviz.features.vocab.usage import Share, Usage
from tokviz.features.vocab.vocab import PAGE_SIZE, Entry, VocabPage
from tokviz.features.vocab.words import FREQUENT, Word
from tokviz.picture.visible import shortened
from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    BarRow,
    Bars,
    Block,
    Button,
    Column,
    Figures,
    Group,
    Inline,
    Link,
    Notice,
    Only,
    Paragraph,
    Section,
    Span,
    Table,
    joined,
    viewer_link,
)
from tokviz.report.export import csv_text
from tokviz.runtime.wording import percent, pluralize

_CAUSES = {
    "model": "the model cuts its text otherwise",
    "split": "the split cuts its text",
    "normalizer": "the normalizer changes its text",
}
_LONGEST_TOKEN = 120  # Characters that the page draws. The inspector has the rest.
_SCRIPTS_UNFOLDED = 12
_SCRIPTS_IN_USAGE = 8
_RENYI = "Rényi efficiency is 1 if all tokens are used equally often, and near 0 if a few do all the work."
_WORDS_IN_TABLE = 10  # A terminal has one table, and the page two.
_NO_MATCH = "No token matches. Change the search, or set “Kind” and “Script” to Any."


def vocab_report(page: VocabPage, table: bool = True) -> Block:
    """Return the matching tokens or, without `table`, only how many there are.

    The page adds the make-up, and buttons that `vocabulary.js` answers.
    """
    rows = tokens_table(page) if table and page.tokens else None
    title = Span(extent(page), strong=True, attributes={"role": "status"})
    tokens = Section(
        title,
        rows or Paragraph(_NO_MATCH, "muted"),
        aside=_buttons(page),
        attributes={"id": "vocabulary-tokens"},
    )
    make_up = Section(
        Span("The whole vocabulary", strong=True),
        make_up_report(page.make_up),
        attributes={"id": "vocabulary-make-up"},
    )
    return [
        Only(TERMINAL, [rows, Paragraph(extent(page))]),
        Only(HTML, Group([Group([_logit_bias(page), tokens], "tv-stack"), make_up], "vocabulary")),
    ]


def vocab_csv(page: VocabPage) -> str:
    names = ["id", "piece", "text", "length", "kinds"]
    if page.usage:
        names.append("count")
    if any(each.cause for each in page.tokens):
        names.append("cause")
    records = (vars(each) | {"kinds": " ".join(each.kinds)} for each in page.tokens)
    return csv_text(names, ([record[name] for name in names] for record in records))


def extent(page: VocabPage) -> str:
    """Return which tokens a page holds, as in `51–100 of 344 matches among 50,257 tokens`."""
    size = pluralize(page.size, "token")
    matches = f"{page.total:,} {'match' if page.total == 1 else 'matches'} among {size}"
    whole = size if page.total == page.size else matches
    if 0 < len(page.tokens) < page.total:
        return f"{page.offset + 1:,}–{page.offset + len(page.tokens):,} of {whole}"
    return whole


def tokens_table(page: VocabPage) -> Table:
    columns = [
        Column("Id", number=True),
        Column("Text"),
        Column("Piece"),
        Column("Length", number=True),
        Column("Count", number=True, media=TERMINAL | HTML if page.usage else frozenset()),
        Column("Kind"),
    ]
    return Table(columns, [_token_row(page.tokenizer, entry) for entry in page.tokens])


def _token_row(source: str, entry: Entry) -> list[Inline]:
    piece = Span(shortened(entry.piece, _LONGEST_TOKEN), "muted", mono=True, isolate=True)
    badges = [Span(KINDS[kind], badge=True) for kind in entry.kinds if kind in KINDS]
    kinds: list[Inline] = [Only(TERMINAL, " ".join(entry.kinds)), Only(HTML, joined(badges, " "))]
    if entry.cause:
        kinds.append(Span([Only(HTML, " Unreachable"), ": ", _CAUSES[entry.cause]], "muted"))
    return [
        Span(str(entry.id), mono=True),
        [Only(TERMINAL, f'"{entry.text}"'), _token_link(source, entry)],
        [Only(TERMINAL, entry.piece), Only(HTML, piece)],
        str(entry.length),
        f"{entry.count or 0:,}",
        kinds,
    ]


def _token_link(source: str, entry: Entry) -> Link:
    """Return a token in its color, with its spaces marked, as a link to the inspector."""
    words = shortened(entry.text, _LONGEST_TOKEN).split(" ")
    text = [each for word in words for each in (Span(" ", css="tv-space"), word)][1:]
    color = "tv-special" if "special" in entry.kinds else f"tv-c{entry.id % 6}"
    address, title = viewer_link([source], ids=str(entry.id)), f"Inspect token {entry.id}"
    return Link(Span(text, isolate=True, css=color), address, css="tv-text", attributes={"title": title})


def _buttons(page: VocabPage) -> Inline:
    save: Inline = [
        Button(f"Save {kind.upper()}", {"data-save": kind}, css="tv-link vocabulary-save")
        for kind in ("csv", "json")
        if page.tokens
    ]
    if page.total <= PAGE_SIZE:
        return save
    offsets = {"‹ Previous": page.offset - PAGE_SIZE, "Next ›": page.offset + PAGE_SIZE}
    turns = [
        Button(words, {"data-offset": offset, "disabled": not 0 <= offset < page.total}, css="tv-button")
        for words, offset in offsets.items()
    ]
    return [save, Span(turns, attributes={"role": "navigation", "aria-label": "Pages"})]


def _logit_bias(page: VocabPage) -> Block:
    if not page.logit_bias:
        return None
    mapping = Paragraph(json.dumps(page.logit_bias), css="tv-mono")
    return Section("logit_bias", mapping, attributes={"id": "vocabulary-variants"})


def make_up_report(make_up: MakeUp) -> Block:
    """Return charts of a vocabulary by script, by length and by kind."""
    scripts = _bar_rows(make_up.scripts)
    most = max(make_up.scripts.values(), default=0)
    first, rest = scripts[:_SCRIPTS_UNFOLDED], scripts[_SCRIPTS_UNFOLDED:]
    folded = Section(f"{len(rest)} more", Bars(rest, full=most), card=False, folded=True) if rest else None
    kinds = {KINDS[kind]: count for kind, count in make_up.kinds.items()}
    charts: dict[str, Block] = {
        "Tokens by script": [Only(TERMINAL, Bars(scripts)), Only(HTML, [Bars(first), folded])],
        "Tokens by length, in characters": Bars(_bar_rows(make_up.lengths)),
        "Tokens by kind": Bars(_bar_rows(kinds)),
    }
    return [Section(title, chart, card=False) for title, chart in charts.items()]


def _bar_rows(counts: dict[str, int]) -> list[BarRow]:
    return [BarRow(name, count) for name, count in counts.items()]


def usage_report(usage: Usage, source: str) -> Block:
    """Return how much of the vocabulary a corpus uses, and its frequent words that take the most pieces."""
    counted = f"{pluralize(usage.tokens, 'token')} in {pluralize(usage.texts, 'text')}"
    figures = [(percent(usage.share), f"of the vocabulary is in use: {_used_of_size(usage)}")]
    if usage.fertility is not None:
        figures.append((f"{usage.fertility:,.2f}", "tokens per word (fertility)"))
    if usage.renyi_efficiency is not None:
        figures.append((f"{usage.renyi_efficiency:.3f}", "Rényi efficiency"))
    in_use: Block = [
        Figures(figures),
        Paragraph(f"{counted}, without added BOS or EOS.", "muted"),
        Only(HTML, Paragraph(_RENYI, "muted")) if usage.renyi_efficiency is not None else None,
        Section("In use, by script", _script_usage(usage), card=False),
    ]
    first, rest = usage.words[:_WORDS_IN_TABLE], usage.words[_WORDS_IN_TABLE:]
    tables = Group([_words_table(first, source), Only(HTML, _words_table(rest, source))], "vocabulary-words")
    about = (
        f"Among the {FREQUENT:,} most frequent." if usage.words else "No frequent word is cut into pieces."
    )
    if usage.word_count_error:
        about += f" There were too many words to keep: a count can be {usage.word_count_error:,} too low."
    words = Section("Frequent words that are cut into the most pieces", [tables, Paragraph(about, "muted")])
    return [
        Only(HTML, [Notice(note) for note in usage.notes]),  # The command writes them to standard error.
        Group([Section(None, in_use), words], "vocabulary-usage"),
    ]


def _script_usage(usage: Usage) -> Block:
    """Return a bar for each of the scripts that occur most, and a line on the others."""
    listed = dict([item for item in usage.scripts.items() if item[1].used][:_SCRIPTS_IN_USAGE])
    rows = [
        BarRow(name, each.share, [percent(each.share), Span(_used_of_size(each), "muted")])
        for name, each in listed.items()
    ]
    rest = [each for name, each in usage.scripts.items() if name not in listed]
    used, size = sum(each.used for each in rest), sum(each.size for each in rest)
    others = Paragraph(f"{pluralize(len(rest), 'other script')}: {used:,} of {size:,}.", "muted")
    return [Bars(rows, full=1), others if rest else None]


def _words_table(words: list[Word], source: str) -> Block:
    rows: list[list[Inline]] = []
    for word in words:
        address = viewer_link([source], text=word.text, special="0")
        link = Link(word.word, address, keep_text=True, attributes={"title": "Open in Tokenize"})
        rows.append([link, str(len(word.pieces)), f"{word.count:,}"])
    columns = [Column("Word"), Column("Pieces", number=True), Column("Times", number=True)]
    return Table(columns, rows, scroll=False) if rows else None


def _used_of_size(share: Share) -> str:
    return f"{share.used:,} of {share.size:,}"
