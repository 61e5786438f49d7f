"""Measure the batches that a transformers `Trainer` would train on, from its own rows and collator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from tokviz.core.findings import NOTE, WARNING, Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.messages import strings_in
from tokviz.corpus.tokenized import IDS, IGNORED, Tokenized, tokenized_sides
from tokviz.features.chat.findings import cut_at_limit
from tokviz.features.dataset.row import MeasuredRow, both_sides, by_labels
from tokviz.features.dataset.rules import Rule
from tokviz.features.dataset.summary import Dataset, Example, RowFigures, Tally, summarize
from tokviz.features.dataset.trainer_batches import NAME, Collated, TrainerBatches, same_random_state
from tokviz.features.decode.decode import decode
from tokviz.features.labels.roles import roles_of
from tokviz.features.labels.stops import ends_in_stop
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import Report, option, pluralize

_ROWS_DRAWN = 3
_CHARACTERS_COMPARED = 20


def measure_trainer(
    trainer: Any,
    source: Source | None,
    limit: int | None,
    access: Access,
    take_rows: Callable[[Sequence[RowFigures]], None] | None,
    report: Report,
) -> Dataset:
    """Return the summary of one pass over a trainer's batches. Each sequence of a packed row is a row."""
    source = source or trainer.processing_class or getattr(trainer.data_collator, "tokenizer", None)
    if source is None:
        raise InputError("The trainer has no tokenizer. Give it as the second argument.")
    with same_random_state():
        batches = TrainerBatches(trainer)
        if limit and batches.length:
            raise InputError(f"The trainer cuts at {batches.length:,} itself. Leave out {option('limit')}.")
        tokenizer = load_with(source, access).on_library
        summary = Dataset(limit or batches.length, engines=frozenset([tokenizer.engine]))
        drawn: list[Tokenized] = []
        for collated in batches:
            rows = list(_measured(tokenizer, batches, collated, limit))
            figures = [row.figures for row in rows]
            contents = [row.viewer_content(True) for row in rows]
            summary += summarize(figures, summary.limit, contents.__getitem__)
            drawn += [side.tokenized for row in rows for side in row.sides or [row] if side.tokenized]
            del drawn[_ROWS_DRAWN:]
            if take_rows:
                take_rows(figures)
            report(f"Rows measured: {summary.rows:,}", batches.rows_read, batches.size)
    if not drawn:
        raise InputError("The trainer has no rows. See whether its limit leaves any of them a label.")
    if not limit and summary.over_limit > summary.cut_by_trainer:  # So it does not apply its length.
        summary = replace(summary, limit=None)
    findings = (*_dropped(batches), *summary.findings)
    return replace(
        summary,
        rules=frozenset([_rule(trainer, batches, summary)]),
        findings=tuple(sorted(findings, key=lambda tally: tally.severity != WARNING)),
        packed_rows=batches.rows_read if batches.packs else 0,
        stated_length=tokenizer.profile.max_length,
        sample=replace(decode(tokenizer, [each.batch for each in drawn]), findings=[]),
    )


def _rule(trainer: Any, batches: TrainerBatches, summary: Dataset) -> Rule:
    words = f"the batches of this {type(trainer).__name__}, in the order of its rows"
    if batches.rows_read == batches.most_rows:
        words += f"; of its stream, only the first {batches.rows_read:,} were read"
    has_labels = any("labels" in shape for shape in summary.shapes)
    return Rule("ids", words, "trained" if has_labels else "")


def _dropped(batches: TrainerBatches) -> Iterator[Tally]:
    count = batches.dropped_rows
    if count == 0:
        return
    dropped = f"dropped {pluralize(count, 'row')}" if count else "may have dropped rows"
    message = (
        f"It {dropped} as too long for {batches.length:,} tokens, and no figure here counts them. "
        "Row numbers here are those of what is left. Raise max_length, or shorten their prompts."
    )
    example = Example(NAME, 0, None, message)
    yield Tally("skipped_row", WARNING if count else NOTE, count or 1, (example,), "trainer")


def _measured(
    tokenizer: Tokenizer, batches: TrainerBatches, collated: Collated, limit: int | None
) -> Iterator[MeasuredRow]:
    """Yield the measured sequences of a batch, each with the number of the prepared row that it is from."""
    first, examples, batch = collated
    sequences = list(_sequences(batch, roles_of(tokenizer).pads))
    owners = [index for index, example in enumerate(examples) for _ in example.get("seq_lengths", [0])]

    def measured(sequence: Tokenized, index: int, whole: int) -> MeasuredRow:
        """Measure a sequence that had `whole` tokens before the collator."""
        figures = RowFigures(NAME, first + index, sequence.shape)
        row = by_labels(tokenizer, figures, sequence, limit, batches.encoder_decoder)
        if row.figures.trained is None:  # Its labels are classes.
            row = row._replace(figures=row.figures._replace(shape=IDS))
        return _with_cut(tokenizer, batches, row, whole)

    if len(sequences) == 2 * len(examples) and len(owners) == len(examples) and _has_sides(examples[0]):
        for index, example in enumerate(examples):  # All chosen sides come first.
            wholes = [len(side.input_ids) for side in tokenized_sides(example) or ()] or [0, 0]
            pair = sequences[index :: len(examples)]
            chosen, rejected = (
                measured(side, index, whole) for side, whole in zip(pair, wholes, strict=True)
            )
            yield both_sides(chosen, rejected, limit or batches.length)
    elif len(sequences) == len(owners):
        for sequence, index in zip(sequences, owners, strict=True):
            example = examples[index]
            is_whole = "seq_lengths" not in example and "attention_mask" not in example
            yield measured(sequence, index, len(example.get(IDS, ())) if is_whole else 0)
    else:
        yield from (measured(sequence, 0, 0) for sequence in sequences)


def _has_sides(example: Mapping[str, Any]) -> bool:
    return any(name.startswith("rejected") for name in example)


def _sequences(batch: Any, pads: frozenset[int]) -> Iterator[Tokenized]:
    """Yield the rows of a collator's batch. A packed one is split wherever its positions start anew."""
    if not isinstance(batch, Mapping) or IDS not in batch:
        raise InputError(
            "The trainer's batches have no input_ids: it makes them as it trains, or reads no text. "
            "Give its train_dataset and its tokenizer instead."
        )
    names = (IDS, "labels", "completion_mask", "attention_mask", "position_ids")
    columns = {name: batch[name] for name in names if batch.get(name) is not None}
    columns = {name: each.tolist() if hasattr(each, "tolist") else each for name, each in columns.items()}
    for index, ids in enumerate(columns[IDS]):
        row = {name: each[index] for name, each in columns.items() if len(each) == len(columns[IDS])}
        labels: Any = row.get("labels")
        attended: Any = row.get("attention_mask")
        if labels is None and "completion_mask" in row:
            labels = np.where(row["completion_mask"], ids, IGNORED).tolist()
        positions = np.array(row.get("position_ids", ()))
        if positions.shape != (len(ids),) or np.shape(labels) != positions.shape:
            yield Tokenized(ids, labels, attended, [])
            continue
        if np.shape(attended) != positions.shape:
            attended = [1] * len(ids)
        starts = np.flatnonzero((positions == positions.min()) & np.array(attended, bool)).tolist()
        for start, end in pairwise([0, *starts[1:], len(ids)]):
            part = Tokenized(ids[start:end], labels[start:end], attended[start:end], [])
            is_padding = start and len(set(part.input_ids)) == 1 and set(part.labels) == {IGNORED}
            if not (is_padding and part.input_ids[0] in pads):
                yield part


def _with_cut(tokenizer: Tokenizer, batches: TrainerBatches, row: MeasuredRow, whole: int) -> MeasuredRow:
    """Return a row with the finding that the trainer cut it, if it did."""
    figures, length = row.figures, batches.length
    findings = list(figures.findings)
    if batches.splits:  # It may begin at a stop, be all prompt, and go on in a later row.
        kinds = ("missing_end_of_turn", "no_assistant_tokens", "trained_padding")
        findings = [each for each in findings if each.kind not in kinds]
        return row._replace(figures=figures._replace(findings=findings))
    stored = batches.stored(figures.row) if length == figures.length else {}
    whole = max(whole, int(np.sum(stored.get("attention_mask", 0))))  # TRL's SFT leaves that uncut.
    if whole > len(row.ids) or (length and whole > length == figures.length):
        finding = cut_at_limit(whole, figures.length or 0, None)
    elif not stored or not _is_cut(tokenizer, batches.keeps_end, row, stored):
        return row
    elif batches.is_table and not batches.packs and not any(strings_in(stored)):  # It came as ids.
        message = f"The row fills the trainer's {length:,} tokens. Unless you made it so, it was cut."
        note = Finding.of("over_limit", message, harmless=True)
        return row._replace(figures=figures._replace(findings=[*findings, note]))
    else:
        message = f"The trainer cut the row at {length:,} tokens. Raise max_length, or leave the row out."
        finding = Finding.of("over_limit", message)
    return row._replace(figures=figures._replace(findings=[finding, *findings], was_cut=True))


def _is_cut(tokenizer: Tokenizer, keeps_end: bool, row: MeasuredRow, stored: Mapping[str, Any]) -> bool:
    """Return whether a row that fills the trainer's length was cut before it was stored, as TRL's SFT does.

    One that only just fits ends in a stop, and has the first and the last words of the row's text.
    """
    if "chosen_ids" in stored:  # These are stored whole.
        return False
    assert row.tokenized
    ids = row.ids[np.array(row.tokenized.attention_mask or [1] * len(row.ids), bool)]
    roles = roles_of(tokenizer)
    has_turns = not roles.turn_markers.isdisjoint(ids.tolist())
    lacks_start = keeps_end and has_turns and int(ids[0]) not in roles.starts | roles.turn_markers
    if lacks_start or not ends_in_stop(tokenizer.vocab, roles, ids):
        return True
    columns = (stored.get(name) for name in ("prompt", "completion", "messages", "text"))
    turns = chain.from_iterable(each if isinstance(each, list) else [each] for each in columns)
    contents = [each.get("content") if isinstance(each, dict) else each for each in turns]
    texts, kept = [each.strip() for each in strings_in(contents) if each.strip()], tokenizer.decode(ids)
    return bool(texts) and not (
        texts[0][:_CHARACTERS_COMPARED] in kept and texts[-1][-_CHARACTERS_COMPARED:] in kept
    )
