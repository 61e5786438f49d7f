"""How a difference reads: the verdict, an example of each group, the chats and the vocabularies."""

from dataclasses import fields, replace

from tokviz.core.details import NamedToken
from tokviz.core.tokens import Tokens
from tokviz.features.compare.report import Record, records_csv
from tokviz.features.diff.chats import ChatDifference
from tokviz.features.diff.diff import EXAMPLES, Difference
from tokviz.features.diff.groups import Example
from tokviz.features.diff.lines import END
from tokviz.features.diff.vocab import Entries, SpecialDifference, token_text
from tokviz.picture.visible import quoted
from tokviz.report.blocks import (
    HTML,
    NOTEBOOK,
    TERMINAL,
    Block,
    Facts,
    Group,
    Inline,
    Link,
    Notice,
    Only,
    Paragraph,
    Section,
    Span,
    TokenText,
    joined,
    viewer_link,
)
from tokviz.runtime.wording import and_more, pluralize

_TOKENS_LISTED = 5
_SPECIAL_LABELS = {"special": "Special tokens", "added before": "Added before", "added after": "Added after"}
_NOT_TOLD = "not listed by the server"
_CHATS_DIFFER = "The chats differ."


def diff_report(result: Difference) -> Block:
    """Return the report. HTML opens with the verdict, and a terminal ends with it."""
    names, setup = [("First", result.first), ("Second", result.second)], _setup_facts(result)
    sentences = [_headline(result), _numbering(result), _CHATS_DIFFER if result.chats_differ else None]
    if result.same and result.other_roles:
        sentences.append(f"Special tokens differ: {', '.join(result.other_roles)}.")
    verdict = [Notice(joined(sentences, " "), _tone(result), css="tv-headline"), _unreachable_notice(result)]
    verdict += [Notice(f"Likely cause: {cause.message}") for cause in result.causes]
    not_shown = f"Not shown: {pluralize(result.not_shown, 'text')} in other groups."
    return [
        Only(TERMINAL, Facts([*names, *setup])),
        Only(HTML, [Only(NOTEBOOK, Section(None, Facts(names))), verdict]),
        [Notice(note) for note in result.notes],
        Group([_example_card(example) for example in result.examples], "tv-examples"),
        Paragraph(not_shown, "muted") if result.not_shown else None,
        _chat_cards(result),
        Only(HTML, Section("Vocabulary and special tokens, first against second", Facts(setup))),
        Only(TERMINAL, verdict),
    ]


def diff_notebook_report(result: Difference) -> Block:
    """Return the report with only the largest groups, since a notebook saves what it draws."""
    not_shown = result.not_shown + sum(example.count for example in result.examples[EXAMPLES:])
    return diff_report(replace(result, examples=result.examples[:EXAMPLES], not_shown=not_shown))


def diff_json(result: Difference) -> Record:
    return vars(result) | {"examples": [_example_record(example) for example in result.examples]}


def diff_csv(result: Difference) -> str:
    """Return a row for each group, ending in the verdict. Without groups, one with a count of 0 holds it."""
    columns = [each.name for each in fields(Example) if each.repr]
    blank = dict.fromkeys([*columns, "first_ids", "first_pieces", "second_ids", "second_pieces"])
    verdict = {name: getattr(result, name) for name in ("first", "second", "same", "texts", "differing")}
    verdict["verdict"] = _headline(result) + (f" {_CHATS_DIFFER}" if result.chats_differ else "")
    verdict["added_tokens"] = "; ".join(": ".join(_special_fact(each)) for each in result.added_tokens)
    verdict["chats_differ"] = result.chats_differ
    groups = [_example_record(example) for example in result.examples] or [{"count": 0}]
    return records_csv([blank | group | verdict for group in groups])


def _example_record(example: Example) -> Record:
    record = dict(vars(example))
    del record["key"]
    for side in ("first", "second"):
        tokens = record.pop(f"{side}_tokens")
        record |= {f"{side}_ids": tokens.ids.tolist(), f"{side}_pieces": tokens.pieces}
    return record


# The verdict.


def _headline(result: Difference) -> str:
    texts = pluralize(result.texts, "built-in probe" if result.probes else "text")
    if result.differing:
        return f"Ids differ in {result.differing:,} of {texts}."
    agree = f"The ids are the same in all {texts}" if result.texts > 1 else f"The ids are the same in {texts}"
    return f"{agree}." if result.same else f"{agree}, but the tokens added around a text differ."


def _tone(result: Difference) -> str:
    if not result.same:
        return "bad"
    return "good" if result.strictly_same else "warn"


def _numbering(result: Difference) -> str | None:
    """Return a sentence on the texts whose cuts agree and whose ids do not, if there are any."""
    if not result.only_numbers:
        return None
    where = "" if result.only_numbers == result.differing else f" in {result.only_numbers:,} of them"
    shift = result.vocabulary.shift if result.vocabulary else None
    how = "differ" if shift is None else f"are shifted, by {shift:+,}"
    return f"The cuts agree{where}: only the numbers {how}."


def _unreachable_notice(result: Difference) -> Block:
    if not (more := _more_unreachable(result)):
        return None
    side, _, count = more
    tokens = pluralize(count, "more unreachable token")
    if result.unreachable and result.unreachable.sampled:
        tokens = f"at least {tokens}"
    sentence = f"The {side} has {tokens}, which {'its' if count == 1 else 'their'} own text does not produce."
    return Notice([sentence, Only(TERMINAL, " List them with: tokviz vocab --kind unreachable -t SOURCE")])


def _more_unreachable(result: Difference) -> tuple[str, Entries, int] | None:
    """Return the side with more unreachable tokens, those unreachable only there, and how many more."""
    found = result.unreachable
    if not found or not (more := found.second.count - found.first.count):
        return None
    return ("second", found.second, more) if more > 0 else ("first", found.first, -more)


# Examples and chats.


def _example_card(example: Example) -> Block:
    sources = [example.first_tokens.tokenizer.source, example.second_tokens.tokenizer.source]
    link = Link("Open", viewer_link(sources, text=example.text, special="0"), css="tv-link tv-end")
    origin = f"{example.found_in}:{example.number}" if example.number else example.found_in
    original: Inline = [Span(quoted(example.original), verbatim=True, isolate=True), f" in {origin}"]
    reduced = Span(quoted(example.text), verbatim=True, isolate=True)
    sides = [("First", _with_ids(example.first_tokens)), ("Second", _with_ids(example.second_tokens))]
    body = [
        Only(TERMINAL, Facts([("Shortest", original), ("Reduced", reduced), *sides])),
        Only(HTML, [Facts(sides), Paragraph(["Reduced from ", original], "muted")]),
    ]
    title = Span(pluralize(example.count, "text"), strong=True)
    group = Span(_group_title(example), mono=True, verbatim=True)
    return Section(title, body, aside=[group, link], css="tv-example")


def _group_title(example: Example) -> str:
    """Return the first differing tokens as text, or as pieces where they stand for the same text."""
    if example.only_numbers:
        return "same pieces, other ids"
    sides = zip((example.first_tokens, example.second_tokens), example.key, strict=True)
    names = [None if at == END else token_text(tokens.tokenizer.vocab, at) for tokens, at in sides]
    if names[0] == names[1]:
        names = [example.first_piece, example.second_piece]
    return " against ".join("no token" if each is None else quoted(each) for each in names)


def _with_ids(tokens: Tokens) -> Inline:
    return Span(
        [TokenText(tokens), "  ", Span(str(tokens.ids.tolist()), "muted", mono=True)], css="tv-example-tokens"
    )


def _chat_cards(result: Difference) -> Block:
    """Return a card for each way in which the probe chats differ, naming the probes that show it."""
    if not all(result.has_template):
        return None
    probes_of: dict[ChatDifference, list[str]] = {}
    for each in result.chats:
        probes_of.setdefault(replace(each, probe=""), []).append(each.probe.lower())
    return [_chat_card(difference, probes) for difference, probes in probes_of.items()]


def _chat_card(difference: ChatDifference, probes: list[str]) -> Block:
    title = f"{'Probe chats' if len(probes) > 1 else 'Probe chat'} ({', '.join(probes)})"
    if difference.template != "default":
        title += f" in the template {difference.template}"
    if difference.only_ids:
        title += ": the same text, other ids"

    def side(text: str | None) -> str:
        if text is None:
            return "not rendered"
        return text if difference.only_ids else f'"{text}"'

    return Section(title, Facts([("First", side(difference.first)), ("Second", side(difference.second))]))


# Vocabulary and special tokens.


def _setup_facts(result: Difference) -> list[tuple[str, str]]:
    """Return the differences in vocabulary, special tokens, added tokens and chat template."""
    specials = [_special_fact(each) for each in result.special_tokens or []]
    added = [_special_fact(each) for each in result.added_tokens]
    return [
        *([("Server", result.server)] if result.server else []),
        *_vocabulary_facts(result),
        *(specials or [("Special tokens", _NOT_TOLD if result.special_tokens is None else "the same")]),
        *(added or [("Added BOS and EOS", "the same")]),
        ("Chat template", _templates(result)),
    ]


def _vocabulary_facts(result: Difference) -> list[tuple[str, str]]:
    if (vocabulary := result.vocabulary) is None:
        return [("Vocabulary", _NOT_TOLD)]
    lists = {
        "Only in the first": vocabulary.only_first,
        "Only in the second": vocabulary.only_second,
        "Renumbered": vocabulary.renumbered,
    }
    differing = [(label, _entry_list(entries)) for label, entries in lists.items() if entries.count]
    first, second = vocabulary.sizes
    sizes = f"{first:,} against {second:,} tokens, {result.shared_tokens:,} shared"
    size = sizes if differing else f"the same, {pluralize(first, 'token')}"
    facts = [("Vocabulary", size), *differing]
    if vocabulary.shift is not None:
        facts.append(("Shifted", f"{pluralize(vocabulary.shifted, 'token')} by {vocabulary.shift:+,}"))
    if more := _more_unreachable(result):
        side, entries, _ = more
        facts.append((f"Unreachable only in the {side}", _entry_list(entries)))
    return facts


def _templates(result: Difference) -> str:
    if not any(result.has_template):
        return "none"
    if not all(result.has_template):
        return f"only the {'first' if result.has_template[0] else 'second'} has one"
    return "the probe chats differ" if result.chats_differ else "no difference in the probe chats"


def _special_fact(difference: SpecialDifference) -> tuple[str, str]:
    sides = f"{_token_list(difference.first)} against {_token_list(difference.second)}"
    return _SPECIAL_LABELS.get(difference.what, difference.what), sides


def _token_list(tokens: list[NamedToken]) -> str:
    listed = [
        f"{quoted(each.token)} {'no id' if each.id is None else each.id}" for each in tokens[:_TOKENS_LISTED]
    ]
    return and_more(listed, len(tokens)) or "none"


def _entry_list(entries: Entries) -> str:
    listed = []
    for entry in entries.listed[:_TOKENS_LISTED]:
        ids = " → ".join(str(each) for each in (entry.first_id, entry.second_id) if each is not None)
        listed.append(f"{quoted(entry.text)} {ids}")
    return and_more(listed, entries.count)
