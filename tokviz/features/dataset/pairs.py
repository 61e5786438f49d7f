"""Two fields as a pair, for a tokenizer that has a separator for pairs and no chat template."""

from collections import Counter

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Pair
from tokviz.corpus.headers import column_key
from tokviz.corpus.messages import chat_in
from tokviz.corpus.preference import Preference
from tokviz.corpus.rows import Row
from tokviz.corpus.shapes import is_completion
from tokviz.features.chat.findings import cut_at_limit
from tokviz.features.dataset.row import MeasuredRow


def reads_pairs(tokenizer: Tokenizer) -> bool:
    """T5's `A </s> B </s>` and Llama's `<s> A <s> B` only repeat what goes around one text.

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


def pair_columns(row: Row, shape: str) -> list[str]:
    """The two that hold the row's texts; none if it is of another shape, or if one holds messages."""
    if shape.count("+") != 1 or shape in row or not is_completion(shape, row):
        return []
    names = list(map(column_key, shape.split("+")))
    return names if all(isinstance(chat_in(row.get(name), name), str) for name in names) else []


def prompt_and_sides(preference: Preference) -> tuple[str, str, str] | None:
    """Its three texts, if each side is one reply to the same one message."""
    match [side["messages"] for side in preference]:
        case [
            [{"content": str(prompt)}, {"content": str(chosen)}],
            [{"content": str(again)}, {"content": str(rejected)}],
        ] if prompt == again:
            return prompt, chosen, rejected
    return None


def as_pair(first: MeasuredRow, second: MeasuredRow, add_special: bool, limit: int | None) -> MeasuredRow:
    """From its two texts, each measured alone, without added specials or a limit."""
    assert first.tokens is not None and second.tokens is not None
    pair, ours, theirs = Pair(first.tokens, second.tokens, add_special), first.figures, second.figures
    count = len(pair)
    cut = max(count - limit, 0) if limit else 0
    note = Finding.of(
        "read_as_pair",
        f"Two fields are read as a pair: {pair.tokenizer.details.pair if add_special else 'A B'}. "
        "If the model takes them apart, as a source and a target, measure each field alone.",
    )
    findings = [cut_at_limit(count, limit, None)] if limit and cut else []
    figures = ours._replace(
        tokens=count,
        trained=count,
        trained_cut=cut,
        unknown=ours.unknown + theirs.unknown,
        losses=dict(Counter(ours.losses) + Counter(theirs.losses)),
        findings=[*findings, note, *dict.fromkeys([*ours.findings, *theirs.findings])],
    )
    return MeasuredRow(figures, pair=pair)
