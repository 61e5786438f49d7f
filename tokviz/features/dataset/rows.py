"""What each row of a batch turns into. The figures and the picture of a row both come from here."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.padding import without_padding
from tokviz.corpus.preference import Preference
from tokviz.corpus.records import UNDECODED, Record
from tokviz.corpus.rows import Row, row_of
from tokviz.corpus.shapes import API_SETTINGS, columns_of, content_of, is_completion
from tokviz.corpus.tokenized import IDS, tokenized_in
from tokviz.corpus.unread import listed
from tokviz.features.chat.conversation import Conversation, read_conversation
from tokviz.features.chat.findings import cut_at_limit, findings_of
from tokviz.features.chat.layout import ChatTokens, Layout
from tokviz.features.chat.openai.models import is_chat_model, is_request
from tokviz.features.chat.openai.request import lay_out_request, request_findings, request_tokens
from tokviz.features.chat.template import BrokenTemplate, Template, begin_rendering, choose_template
from tokviz.features.chat.tracing import Layouts
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.losses import loss_counts
from tokviz.features.dataset.pairs import as_pair, pair_columns, prompt_and_sides, reads_pairs
from tokviz.features.dataset.preference import both_sides
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.summary import BAD_ROW, RowFigures
from tokviz.features.dataset.tokenized import by_labels
from tokviz.features.dataset.unread import Unread
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import encoding_remedy
from tokviz.runtime.workers.process import begin_step, on_one_thread

# A library takes over 100 bytes for each character of a text, so a longer one is encoded chunk by chunk.
_LONGEST_IN_A_BATCH = 300_000
_END_TO_END = (
    "{{ opening }}{% for message in messages %}{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content }}{{ eos_token }}{% endgeneration %}"
    "{% else %}{{ message.content }}{% endif %}{% endfor %}"
)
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


@dataclass(frozen=True)
class Options:
    limit: int | None
    template: str | None
    variables: Mapping[str, Any]
    add_special: bool
    keep_rows: bool
    keep_traces: bool = False
    keep_sound: bool = False


class _Chat(NamedTuple):
    conversation: Conversation
    template: Template | None  # None for a request to OpenAI's API.
    layout: Layout


@on_one_thread()
def measured_rows(
    tokenizer: Tokenizer,
    batch: Batch,
    options: Options,
    template_seconds: float | None,
    unread: Unread | None = None,
) -> list[MeasuredRow]:
    """It renders templates, whose time is limited only in a worker of the pool."""
    rows = _rows(
        tokenizer, batch, dict(enumerate(batch.records)), options, template_seconds, unread or Unread()
    )
    if batch.padded:
        for place, finding in _padding(tokenizer, batch, rows, options, template_seconds):
            rows[place] = _with(rows[place], finding)
    if batch.header_note:
        rows[0] = _with(rows[0], Finding.of("assumed_header", batch.header_note))
    return list(rows.values())


def _rows(
    tokenizer: Tokenizer,
    batch: Batch,
    records: dict[int, Record],
    options: Options,
    seconds: float | None,
    unread: Unread,
) -> dict[int, MeasuredRow]:
    """All is keyed by a row's place in the batch, and its rejected side or second text by `~place`."""
    shapes: dict[int, str] = {}
    texts: dict[int, str] = {}
    paired: dict[int, str] = {}
    prompts: dict[int, str] = {}  # Of the preference rows whose sides are each paired with it.
    conversations: dict[int, Conversation] = {}
    tokenized: dict[int, MeasuredRow] = {}
    errors: dict[int, InputError] = {}
    for place, record in records.items():
        try:
            row = row_of(record, batch.field)
            if IDS in row and (given := tokenized_in(row, batch.field)):
                figures = RowFigures(batch.file, record.number, given.shape)
                tokenized[place] = by_labels(tokenizer, figures, given, options.limit)
                unread.note(place, row, given.shape, given.columns)
                continue
            shape, content = content_of(row, batch.field)
            shapes[place] = shape
            if isinstance(content, str):
                texts[place] = content
            elif not isinstance(content, Preference):
                if not options.template and (names := pair_columns(row, shape)) and reads_pairs(tokenizer):
                    paired[place], paired[~place] = (row[name] for name in names)
                    unread.note(place, row, shape, names)
                    continue
                conversations[place] = _conversation(tokenizer, row, shape, content, options)
            elif isinstance(content.chosen, str):
                texts[place], texts[~place] = content
            elif not options.template and reads_pairs(tokenizer) and (three := prompt_and_sides(content)):
                prompts[place], paired[place], paired[~place] = three
            else:
                conversations[place], conversations[~place] = (
                    _conversation(tokenizer, row, shape, side, options) for side in content
                )
            if not unread.settled[shape].issuperset(row):
                unread.note(place, row, shape, _read(tokenizer, options, columns_of(row, shape, content)))
        except InputError as error:
            errors[place] = error

    requests = {key: each for key, each in conversations.items() if is_request(tokenizer, each.template)}
    templated = {key: each for key, each in conversations.items() if key not in requests}
    chats = _laid_out(tokenizer, templated, errors, seconds)
    tokens = _encoded(tokenizer, texts, options.add_special, errors)
    tokens |= _encoded(tokenizer, paired, False, errors)
    prompted = _encoded(tokenizer, prompts, False, errors)
    tokens |= _encoded(tokenizer, {key: chat.layout.text for key, chat in chats.items()}, False, errors)
    for key, request in requests.items():
        try:
            chats[key] = _Chat(request, None, lay_out_request(tokenizer, request))
            tokens[key] = request_tokens(tokenizer, chats[key].layout)
        except InputError as error:
            errors[key] = _blamed(error, chats[key].layout.text if key in chats else "")

    losses = dict(zip(tokens, loss_counts(list(tokens.values())), strict=True))
    rows = {}
    for place, record in records.items():
        if errors and (failure := errors.get(place) or errors.get(~place)):
            cause = Finding.of(BAD_ROW, str(failure))
            rows[place] = MeasuredRow(RowFigures(batch.file, record.number, findings=[cause]))
        elif place in tokenized:
            rows[place] = tokenized[place]
        elif place in paired:
            named = batch.file, record.number, shapes[place]
            first, second = (
                _measured(named, tokens[key], losses[key], None, None) for key in (place, ~place)
            )
            if place in prompted:
                prompt = _measured(named, prompted[place], loss_counts([prompted[place]])[0], None, None)
                first, second = (
                    as_pair(prompt, side, options.add_special, options.limit) for side in (first, second)
                )
                rows[place] = both_sides(first, second, options.limit)
            else:
                rows[place] = as_pair(first, second, options.add_special, options.limit)
        else:
            named = batch.file, record.number, shapes[place]
            rows[place] = _measured(named, tokens[place], losses[place], chats.get(place), options.limit)
            if ~place in tokens:
                rejected = _measured(named, tokens[~place], losses[~place], chats.get(~place), options.limit)
                rows[place] = both_sides(rows[place], rejected, options.limit)
    return rows


def _padding(
    tokenizer: Tokenizer, batch: Batch, rows: dict[int, MeasuredRow], options: Options, seconds: float | None
) -> Iterator[tuple[int, Finding]]:
    """A row is measured again without Arrow's nulls, since a template that skips them takes no harm."""
    bare: dict[int, Record] = {}
    nulls: dict[int, list[str]] = {}
    for place, record in enumerate(batch.records):
        value = json.loads(record.value) if isinstance(record.value, str) else record.value
        value = without_padding(value, batch.padded, nulls.setdefault(place, []))
        if nulls[place] and not rows[place].tokenized:
            bare[place] = record._replace(value=value)
    for place, row in _rows(tokenizer, batch, bare, options, seconds, Unread()).items():
        count, padded = row.figures.tokens, rows[place].figures.tokens
        if count is not None and row.checksum != rows[place].checksum:
            effect = "the template fails" if padded is None else f"it has {padded:,} tokens, not {count:,}"
            message = (
                "Arrow and Parquet give every row the keys of all rows, so this row's tools or arguments "
                f"have null for {listed(dict.fromkeys(nulls[place]))}, and {effect}. A trainer that reads it "
                "gets the same. Store them as JSON (the Json feature of datasets), or drop the nulls first."
            )
            yield place, Finding.of("null_arguments", message)


def _with(row: MeasuredRow, finding: Finding) -> MeasuredRow:
    return row._replace(figures=row.figures._replace(findings=[*row.figures.findings, finding]))


def _read(tokenizer: Tokenizer, options: Options, columns: list[str]) -> list[str]:
    if is_request(tokenizer, options.template):
        return columns
    return [columns[0], *(name for name in columns[1:] if name.rpartition(".")[2] not in API_SETTINGS)]


def _conversation(
    tokenizer: Tokenizer, row: Row, shape: str, content: dict[str, Any], options: Options
) -> Conversation:
    read = read_conversation(
        content, template=options.template, variables=options.variables, limit=options.limit
    )
    if read.template or tokenizer.profile.chat_templates or is_chat_model(tokenizer):
        return read
    if not is_completion(shape, row):
        return read
    opening = "".join(map(tokenizer.vocab.piece, tokenizer.added_specials[0] if options.add_special else []))
    return replace(read, template=_END_TO_END, variables=read.variables | {"opening": opening})


def _laid_out(
    tokenizer: Tokenizer,
    conversations: dict[int, Conversation],
    errors: dict[int, InputError],
    seconds: float | None,
) -> dict[int, _Chat]:
    template_for = cache(lambda wanted, has_tools: choose_template(tokenizer, wanted, has_tools))
    templates = {
        place: template_for(each.template, each.tools is not None) for place, each in conversations.items()
    }
    chats: dict[int, _Chat] = {}
    layouts: dict[tuple[str, str], Layouts] = {}
    for place, conversation in conversations.items():
        template, row = templates[place], max(place, ~place)
        key = (template.source, repr(conversation.variables))
        try:
            if key not in layouts:
                begin_rendering(seconds, row if layouts else None)  # At first, no row is to blame.
                layouts[key] = Layouts(template, conversation.variables)
            begin_rendering(seconds, row)
            chats[place] = _Chat(conversation, template, layouts[key].of(conversation))
        except BrokenTemplate:
            raise
        except InputError as error:
            errors[place] = error
    begin_step(None)
    return chats


def _encoded(
    tokenizer: Tokenizer, texts: dict[int, str], add_special: bool, errors: dict[int, InputError]
) -> dict[int, Tokens]:
    short = {place: text for place, text in texts.items() if len(text) <= _LONGEST_IN_A_BATCH}
    try:
        tokens = dict(zip(short, tokenizer.encode_batch(short.values(), add_special), strict=True))
    except InputError:  # One by one, to find which are at fault.
        tokens = {}
    for place, text in texts.items():
        try:
            if place not in tokens:
                tokens[place] = tokenizer.encode(text, add_special)
        except InputError as error:
            errors[place] = _blamed(error, text)
    return tokens


def _blamed(error: InputError, text: str) -> InputError:
    undecoded = InputError(f"The row has bytes that are not text. {encoding_remedy()}")
    return undecoded if UNDECODED.search(text) else error


def _measured(
    named: tuple[str, int, str], tokens: Tokens, losses: dict[str, int], chat: _Chat | None, limit: int | None
) -> MeasuredRow:
    """`named` is the row's file, number and shape."""
    count, placed, mask = len(tokens), None, None
    trained: int | None
    if chat is None:
        trained, cut = count, max(count - (limit or count), 0)
        findings = [cut_at_limit(count, limit, None)] if limit and cut else []
    else:
        placed = ChatTokens(tokens, chat.layout)
        mask = placed.mask
        trained = None if mask is None else int(mask.sum())
        cut = int(mask[limit:].sum()) if limit and mask is not None else 0
        if chat.template is None:
            findings = request_findings(placed, chat.conversation)
            findings += [_NO_REPLY] * all(each["role"] != "assistant" for each in chat.conversation.messages)
        else:
            findings = findings_of(placed, chat.conversation, chat.template)
            findings += [_NO_TEMPLATE] * (chat.template.source == _END_TO_END)
        if chat.conversation.add_generation_prompt:  # A prompt alone is meant to train nothing.
            findings = [finding for finding in findings if finding.kind != "no_assistant_tokens"]
    unknown = tokens.unknown_count if losses else 0
    findings += [_UNKNOWN] * bool(unknown) + [_INEXACT] * bool(losses)
    figures = RowFigures(*named, count, trained, cut, unknown, losses, findings)
    return MeasuredRow(figures, tokens, chat.conversation if chat else None, placed, mask)
