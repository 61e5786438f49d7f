"""Parse, render and encode the rows of a batch. A row's figures and its picture both come from here."""

import dataclasses
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tokviz.core.arrays import shared_prefix
from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.columnar import without_padding
from tokviz.corpus.content import AFTER_INSTRUCTION, Content, columns_of, content_of
from tokviz.corpus.messages import API_SETTINGS, SIDES, Preference
from tokviz.corpus.records import ReadOptions, Record
from tokviz.corpus.rows import Row, holds_text, listed, unread_in
from tokviz.corpus.shapes import Shape
from tokviz.corpus.tokenized import LABEL_COLUMNS, tokenized_in, tokenized_sides
from tokviz.features.chat.conversation import (
    Conversation,
    check_limit,
    checked_conversation,
    checked_variables,
)
from tokviz.features.chat.findings import cut_at_limit, findings_of
from tokviz.features.chat.layout import ChatTokens, Layout
from tokviz.features.chat.openai.models import is_request
from tokviz.features.chat.openai.request import lay_out_request, request_tokens
from tokviz.features.chat.sanitizing import layout_tokens
from tokviz.features.chat.template import BrokenTemplate, Template, begin_rendering, choose_template
from tokviz.features.chat.tracing import Layouts
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.encoding import encode_each, loss_counts
from tokviz.features.dataset.row import MeasuredRow, as_pair, both_sides, by_labels, joined_sides
from tokviz.features.dataset.rules import JOINED_FOR_LACK, Rule, embeds, reads_pairs, rule_of
from tokviz.features.dataset.summary import BAD_ROW, RowFigures
from tokviz.features.labels.findings import double_bos
from tokviz.features.labels.roles import roles_of
from tokviz.runtime.errors import InputError
from tokviz.runtime.workers.process import begin_step, on_one_thread

# A library takes over 100 bytes for each character of a text, so a longer one is encoded chunk by chunk.
_LONGEST_IN_A_BATCH = 300_000
_NO_LOSSES: Mapping[str, int] = {}
_NO_TEMPLATE = Finding.of(
    "no_template",
    "The tokenizer has no chat template, so the prompt, the completion and the end token are joined as they "
    "are. Give a template to read them as a conversation.",
)
_NO_REPLY = Finding.of(
    "no_assistant_tokens",
    "There is no reply. As a request, that is as it should be; to fine-tune on it, add one.",
    harmless=True,
)
_UNKNOWN = Finding.of(
    "unknown_tokens", "Some text becomes the unknown token. Try a tokenizer that covers it."
)
_INEXACT = Finding.of("inexact", "The ids do not decode to the same text. Open the row to see what changes.")


@dataclass(frozen=True, kw_only=True)
class Options(ReadOptions):
    """How to read and measure a dataset, as in `tokviz.dataset`."""

    limit: int | None = None
    template: str | None = None
    variables: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    add_special: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_limit(self.limit)
        checked_variables(dict(self.variables))


class UnreadColumns:
    """Collects the columns of a batch that no figure comes from."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.first: int | None = None  # The index of the first row in which one holds text or labels.
        self.settled: set[str] = set()  # The columns that no further row can tell more about.

    def note(self, index: int, row: Row, shape: Shape, read: Collection[str]) -> None:
        """Note a row's columns other than those that were `read`."""
        # Whether these two are read depends on the row.
        self.settled.update(name for name in read if name not in ("system", "prompt") or name in shape.name)
        for name, value in unread_in(row, read):
            self.names.add(name)
            if self.first is None and (name in LABEL_COLUMNS or holds_text(value)):
                self.first = index
            if self.first is not None or isinstance(value, int | float):
                self.settled.add(name)


@dataclass(slots=True)
class _Text:
    """One text or conversation of a row. Each step fills in more of it, or its `error`."""

    index: int  # Its row's, in the batch.
    text: str = ""  # A conversation's is set when it is rendered.
    add_special: bool = False
    others: Sequence["_Text"] = ()  # Of its row: the rejected side, or those that it is paired with.
    prompt: "_Text | None" = None  # Where a prompt and its replies are joined: the prompt alone.
    conversation: Conversation | None = None
    template: Template | None = None  # None for a request to OpenAI's API.
    layout: Layout | None = None
    tokens: Tokens | None = None
    chat: ChatTokens | None = None
    losses: Mapping[str, int] | None = None
    error: InputError | None = None
    empty_column: str = ""  # Of its row.


@on_one_thread()
def measured_rows(
    tokenizer: Tokenizer,
    batch: Batch,
    options: Options,
    template_seconds: float | None,
    unread: UnreadColumns | None = None,
) -> list[MeasuredRow]:
    """Return every row of the batch, measured. `template_seconds` holds only in a worker of the pool."""
    rows = _measure(
        tokenizer, batch, enumerate(batch.records), options, template_seconds, unread or UnreadColumns()
    )
    if batch.padded:
        for index, finding in _padding_findings(tokenizer, batch, rows, options, template_seconds):
            rows[index] = _with_finding(rows[index], finding)
    if batch.header_note:
        rows[0] = _with_finding(rows[0], Finding.of("assumed_header", batch.header_note))
    return rows


def _measure(
    tokenizer: Tokenizer,
    batch: Batch,
    records: Iterable[tuple[int, Record]],
    options: Options,
    seconds: float | None,
    unread: UnreadColumns,
) -> list[MeasuredRow]:
    """Measure some records, each given with its index in the batch. Each step takes all of them at once."""
    rule = rule_of(tokenizer, batch.shape, options.template)
    rows = [_parse(tokenizer, batch, index, record, options, rule, unread) for index, record in records]
    texts = [row for row in rows if isinstance(row, _Text)]
    prompts = [text.prompt for text in texts if text.prompt]
    texts += [other for text in texts for other in text.others]
    _render(tokenizer, texts, seconds)
    _encode(tokenizer, texts + prompts)
    _count_losses(texts)
    _mark_chats([row for row in rows if isinstance(row, _Text)])
    return [_row_result(batch, row, options, rule) if isinstance(row, _Text) else row for row in rows]


def _parse(
    tokenizer: Tokenizer,
    batch: Batch,
    index: int,
    record: Record,
    options: Options,
    rule: Rule,
    unread: UnreadColumns,
) -> _Text | MeasuredRow:
    """Return a record's first text, and note the unread columns. A broken row or one of ids ends here."""
    shape = batch.shape
    try:
        row = shape.row_of(record)
        if shape.kind == "tokenized":
            result = _by_ids(
                tokenizer, RowFigures(batch.file, record.number, shape.name), row, shape, options
            )
            tokenized = (result.sides[0] if result.sides else result).tokenized
            unread.note(index, row, shape, tokenized.columns if tokenized else ())
            return result
        content = content_of(row, shape)
        first = _first_text(tokenizer, index, row, shape, content, options, rule)
        first.empty_column = _empty_column(row, shape, has_replies=first.conversation is not None)
        if not unread.settled.issuperset(row):
            read = columns_of(row, shape, content) if rule.way == "template" else list(shape.columns)
            unread.note(index, row, shape, _columns_read(tokenizer, options, read))
        return first
    except InputError as error:
        return _bad_row(batch, index, error)


def _by_ids(
    tokenizer: Tokenizer, figures: RowFigures, row: Row, shape: Shape, options: Options
) -> MeasuredRow:
    if len(shape.columns) == 2 and (sides := tokenized_sides(row)):
        chosen, rejected = (by_labels(tokenizer, figures, side, options.limit) for side in sides)
        return both_sides(chosen, rejected, options.limit)
    tokenized = tokenized_in(row)
    if tokenized.shape != shape.name:
        raise InputError("Some rows have labels and others have none. Give all rows the same columns.")
    return by_labels(tokenizer, figures, tokenized, options.limit)


def _first_text(
    tokenizer: Tokenizer, index: int, row: Row, shape: Shape, content: Content, options: Options, rule: Rule
) -> _Text:
    """Return a row's first text or conversation, which holds any others."""
    if isinstance(content, str):
        return _Text(index, content, options.add_special)
    if rule.way == "template":
        chosen = {"template": options.template, "variables": options.variables, "limit": options.limit}
        sides = content if isinstance(content, Preference) else [content]
        first, *others = (_Text(index, conversation=checked_conversation(side, **chosen)) for side in sides)
    elif rule.way == "pair":
        first, *others = (_Text(index, row[name]) for name in shape.columns)
    else:
        prompt, *wholes = _joined_texts(tokenizer, row, shape)
        first, *others = (_Text(index, whole, options.add_special) for whole in wholes)
        first.prompt = _Text(index, prompt, options.add_special)
    first.others = others
    return first


def _joined_texts(tokenizer: Tokenizer, row: Row, shape: Shape) -> list[str]:
    """Return a row's prompt, and each of its replies with the prompt before it and the EOS after it."""
    prompt, *replies = (row[name] for name in shape.columns)
    if shape.columns == SIDES:  # TRL takes their shared start for the prompt, less a last space.
        sides = [prompt, *replies]
        shared = prompt[: shared_prefix(*sides)]
        prompt = shared[:-1] if shared in sides else shared.removesuffix(" ")
        replies = [side[len(prompt) :] for side in sides]
    closes_itself = tokenizer.profile.encoder_decoder or reads_pairs(tokenizer)
    eos = "" if closes_itself else tokenizer.profile.roles.get("eos_token", "")
    return [prompt, *(prompt + reply.removesuffix(eos) + eos for reply in replies)]


def _empty_column(row: Row, shape: Shape, has_replies: bool) -> str:
    """Return a column that holds no more than white space, or "". An empty reply has a finding of its own."""
    for name in shape.columns[:1] if has_replies else shape.columns:
        if isinstance(text := row[name], str) and (not text or text.isspace()):
            return "" if name == "instruction" and any(map(row.get, AFTER_INSTRUCTION)) else name
    return ""


def _columns_read(tokenizer: Tokenizer, options: Options, columns: list[str]) -> list[str]:
    """Return the columns without an API's settings, which only a request to that API reads."""
    if is_request(tokenizer, options.template):
        return columns
    return [columns[0], *(name for name in columns[1:] if name.rpartition(".")[2] not in API_SETTINGS)]


def _render(tokenizer: Tokenizer, texts: list[_Text], seconds: float | None) -> None:
    """Lay out every conversation. A request to OpenAI's API gets its tokens here too."""
    template_for = cache(lambda wanted, has_tools: choose_template(tokenizer, wanted, has_tools))
    chats = [(each, each.conversation) for each in texts if each.conversation]
    for chat, conversation in chats:  # First, so that this is not on a template's clock.
        if is_request(tokenizer, conversation.template):
            _frame_request(tokenizer, chat, conversation)
        else:
            chat.template = template_for(conversation.template, conversation.tools is not None)
    layouts: dict[tuple[str, str], Layouts] = {}
    for chat, conversation in chats:
        if chat.template is None:
            continue
        key = (chat.template.source, repr(conversation.variables))
        try:
            if key not in layouts:
                begin_rendering(seconds, chat.index if layouts else None)  # At first, no row is to blame.
                layouts[key] = Layouts(chat.template, conversation.variables)
            begin_rendering(seconds, chat.index)
            chat.layout = layouts[key].of(conversation)
            chat.text = chat.layout.text
            if chat.layout.pieces:
                chat.tokens = layout_tokens(tokenizer, chat.layout)
        except BrokenTemplate:
            raise
        except InputError as error:
            chat.error = error
    begin_step(None)


def _frame_request(tokenizer: Tokenizer, chat: _Text, conversation: Conversation) -> None:
    try:
        chat.layout = lay_out_request(tokenizer, conversation)
        chat.text = chat.layout.text
        chat.tokens = request_tokens(tokenizer, chat.layout)
    except InputError as error:
        chat.error = error


def _encode(tokenizer: Tokenizer, texts: list[_Text]) -> None:
    """Give each text its tokens, or its error."""
    waiting = [each for each in texts if each.tokens is None and not each.error]
    for add_special in (True, False):
        alike = [each for each in waiting if bool(each.add_special) is add_special]
        results = encode_each(tokenizer, [each.text for each in alike], _LONGEST_IN_A_BATCH, add_special)
        for each, result in zip(alike, results, strict=True):
            if isinstance(result, InputError):
                each.error = result
            else:
                each.tokens = result


def _count_losses(texts: list[_Text]) -> None:
    encoded = [each for each in texts if each.tokens is not None]
    for index, losses in loss_counts([each.tokens for each in texts if each.tokens is not None]).items():
        encoded[index].losses = losses


def _mark_chats(rows: list[_Text]) -> None:
    """Carry each layout over to its tokens. TRL ends the prompt of both sides of a preference alike."""
    for row in rows:
        chats = []
        for each in (row, *row.others):
            if each.layout and each.tokens is not None:
                each.chat = ChatTokens(each.tokens, each.layout)
                chats.append(each.chat)
        if starts := [chat.completion_start for chat in chats if chat.completion_start is not None]:
            for chat in chats:
                chat.completion_start = min(starts)


def _row_result(batch: Batch, first: _Text, options: Options, rule: Rule) -> MeasuredRow:
    row = _assembled(batch, first, options, rule)
    if rule is JOINED_FOR_LACK and row.figures.tokens is not None:
        row = _with_finding(row, _NO_TEMPLATE)
    if not first.empty_column or row.figures.tokens is None:
        return row
    message = f"{first.empty_column!r} is empty, or only white space. Fill it in, or remove the row."
    return _with_finding(row, Finding.of("empty_text", message))


def _assembled(batch: Batch, first: _Text, options: Options, rule: Rule) -> MeasuredRow:
    """Put one row's encoded texts together."""
    limit, prompt = options.limit, first.prompt
    if not first.others and not prompt:
        return _text_result(batch, first, limit)
    texts = [first, *first.others]
    if failed := next((text for text in (*texts, prompt) if text and text.error), None):
        return _text_result(batch, failed, limit)
    if prompt and prompt.tokens is not None:
        wholes = [_text_result(batch, text, None) for text in texts]
        sides = list(joined_sides(wholes, prompt.tokens, limit, has_joint=batch.shape.columns != SIDES))
    elif rule.way == "pair":
        opening, *endings = (_text_result(batch, text, None) for text in texts)
        sides = [as_pair(opening, ending, options.add_special, limit) for ending in endings]
    else:
        sides = [_text_result(batch, text, limit) for text in texts]
    return both_sides(sides[0], sides[1], limit) if len(sides) == 2 else sides[0]


def _bad_row(batch: Batch, index: int, error: InputError) -> MeasuredRow:
    cause = Finding.of(BAD_ROW, str(error))
    return MeasuredRow(RowFigures(batch.file, batch.records[index].number, findings=[cause]))


def _text_result(batch: Batch, text: _Text, limit: int | None) -> MeasuredRow:
    """Return the figures and findings of one text, as if it were the whole row."""
    if text.error:
        return _bad_row(batch, text.index, text.error)
    tokens, losses, conversation = text.tokens, text.losses or _NO_LOSSES, text.conversation
    assert tokens is not None
    count, chat, mask = len(tokens.ids), text.chat, None
    trained: int | None
    if conversation is None or chat is None:
        trained, cut = count, count - limit if limit and count > limit else 0
        findings = [cut_at_limit(count, limit, None)] if limit and cut else []
        if tokens.added_before and count > 1 and tokens.ids[0] == tokens.ids[1]:
            tokenizer = tokens.tokenizer
            findings += double_bos(tokenizer.vocab, roles_of(tokenizer), tokens.ids[:2], np.zeros(2, bool))
    else:
        mask = chat.mask
        trained = None if mask is None else int(mask.sum())
        cut = int(mask[limit:].sum()) if limit and mask is not None else 0
        findings = _chat_findings(chat, conversation, text.template)
    unknown = 0
    if losses:
        unknown = tokens.unknown_count
        if unknown:
            findings.append(_UNKNOWN)
        # An embedding model's ids are never decoded.
        if not (losses.keys() <= {"case", "whitespace"} and embeds(tokens.tokenizer)):
            findings.append(_INEXACT)
    number = batch.records[text.index].number
    figures = RowFigures(batch.file, number, batch.shape.name, count, trained, cut, unknown, losses, findings)
    return MeasuredRow(figures, tokens, conversation, chat, mask)


def _chat_findings(chat: ChatTokens, conversation: Conversation, template: Template | None) -> list[Finding]:
    findings = findings_of(chat, conversation, template)
    if template is not None:
        return findings
    has_reply = any(each["role"] == "assistant" for each in conversation.messages)
    return findings if has_reply or conversation.is_prompt else [*findings, _NO_REPLY]


def _padding_findings(
    tokenizer: Tokenizer, batch: Batch, rows: list[MeasuredRow], options: Options, seconds: float | None
) -> Iterator[tuple[int, Finding]]:
    """Yield the index and the finding of each row whose tokens are changed by the nulls that Arrow adds.

    Such a row is measured again without them, since a template that skips them takes no harm.
    """
    stripped: list[tuple[int, Record]] = []
    nulls: list[list[str]] = []
    for index, record in enumerate(batch.records):
        keys: list[str] = []
        value = json.loads(record.value) if isinstance(record.value, str) else record.value
        value = without_padding(value, batch.padded, keys)
        if keys and not rows[index].tokenized:
            stripped.append((index, record._replace(value=value)))
            nulls.append(keys)
    again = _measure(tokenizer, batch, stripped, options, seconds, UnreadColumns())
    for (index, _), keys, row in zip(stripped, nulls, again, strict=True):
        count, padded = row.figures.tokens, rows[index].figures.tokens
        if count is not None and row.checksum != rows[index].checksum:
            effect = "the template fails" if padded is None else f"it has {padded:,} tokens, not {count:,}"
            message = (
                "Arrow and Parquet give every row the keys of all rows, so this row's tools, arguments or "
                f"parts have null for {listed(dict.fromkeys(keys))}, and {effect}. A trainer that reads it "
                "gets the same. Store them as JSON (the Json feature of datasets), or drop the nulls first."
            )
            yield index, Finding.of("null_arguments", message)


def _with_finding(row: MeasuredRow, finding: Finding) -> MeasuredRow:
    return row._replace(figures=row.figures._replace(findings=[*row.figures.findings, finding]))
