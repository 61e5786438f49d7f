"""Makes rows of a response. Its own bytes are the truth; a tokenizer that agrees with them fills the gaps."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby
from typing import Any

import numpy as np

from tokviz.core.arrays import Flags, Ints, running_total
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab, decoded_bytes
from tokviz.features.decode.drift import drift_findings, drift_in
from tokviz.features.decode.response import Choice, Entry, Response
from tokviz.features.decode.row import NO_ID, Candidates, Row, Sampling, as_typed, decoded_row, laid_out
from tokviz.features.labels.findings import in_vocab
from tokviz.features.labels.labels import check_labels
from tokviz.picture.marks import token_label
from tokviz.picture.probabilities import Floats
from tokviz.picture.visible import readable, shortened, visible
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import pluralize

PROMPT = "Prompt"
_NOT_GIVEN = -9999  # OpenAI's and vLLM's stand-in. llama.cpp's is the lowest float.
_ROUNDING = 0.001  # A log probability may be this far above zero.
_ASK_FOR_IDS = 'vLLM gives ids with "return_token_ids": true.'
_AS_ID = re.compile(r"token_id:([0-9]+)")
_REPLACEMENT = "\ufffd".encode()
_DAMAGED = re.compile(_REPLACEMENT + rb"|\\x[89a-f][0-9a-f]")


@dataclass(frozen=True, eq=False)
class _Listed:
    """The tokens of a prompt or a choice, as the response lists them."""

    title: str
    choice: Choice
    entries: list[Entry]
    ids: Ints
    data: list[bytes]
    logprobs: Floats  # With the server's stand-ins.


def response_rows(tokenizer: Tokenizer, response: Response) -> tuple[list[Row], list[str]]:
    """Return a row for each prompt whose tokens are given and for each choice, and notes on them."""
    vocab, listed = tokenizer.vocab, []
    last_prompt = None
    choices = response.choices
    for number, choice in enumerate(choices, 1):
        prompt = _prompt_of(choice)
        if (prompt.ids or prompt.entries) and prompt != last_prompt:
            listed.append(_listed(vocab, PROMPT, prompt))
        last_prompt = prompt
        listed.append(_listed(vocab, f"Choice {number}" if len(choices) > 1 else "Response", choice))
    spellings = [_spelling(vocab, each) for each in listed]
    agrees = all(spellings)
    rows = [
        _row(tokenizer, each, spelling if agrees else None)
        for each, spelling in zip(listed, spellings, strict=True)
    ]
    notes = list(response.notes)
    if not agrees:
        notes.append(
            f"{tokenizer.source} does not spell these ids as the response does, so the response's own tokens "
            "are drawn, and the ids are not checked. Choose the model's tokenizer."
        )
    notes += dict.fromkeys(chain.from_iterable(map(_notes, listed, rows)))
    return rows, notes


def _prompt_of(choice: Choice) -> Choice:
    """Return a choice's prompt. With `echo`, its entries are taken off the start of the choice's."""
    prompt = Choice("", choice.prompt_entries, choice.prompt_ids)
    length = len(prompt.ids or prompt.entries)
    if length and choice.entries and choice.entries[0].get("logprob") is None:
        prompt.entries, choice.entries = choice.entries[:length], choice.entries[length:]
        prompt.ids = prompt.ids or [each.get("id", NO_ID) for each in choice.prompt_entries]
        if len(choice.ids) == length + len(choice.entries):
            del choice.ids[:length]
        choice.texts.clear()  # It may start with the prompt.
    return prompt


def _listed(vocab: Vocab, title: str, choice: Choice) -> _Listed:
    entries = choice.entries
    if choice.ids and len(choice.ids) != len(entries):
        entries = _spread(vocab, entries, choice.ids) or entries
    ids, data, logprobs = _columns(entries)
    if len(choice.ids) == len(entries):
        ids = np.array(array("q", choice.ids))
    return _Listed(title, choice, entries, np.maximum(ids, NO_ID), data, logprobs)


def _spread(vocab: Vocab, entries: list[Entry], ids: list[int]) -> list[Entry] | None:
    """Return an entry for each id, which is empty where the response has none; or None if they do not fit.

    llama.cpp has one entry for all the tokens of a split character, with the id of the last.
    """
    spread: list[Entry] = []
    for entry in entries:
        first, data = len(spread), _data_of(entry)
        lasts = [
            at for at in range(first, min(first + len(data) + 1, len(ids))) if ids[at] == entry.get("id")
        ]
        if not lasts:
            return None
        last = lasts[0]
        if last > first:  # One character may hold the same byte twice.
            spelled = running_total(vocab.lengths.take(ids[first : lasts[-1] + 1], mode="clip"))
            last = next((at for at in lasts if spelled[at - first + 1] == len(data)), last)
        spread += [*[{}] * (last - first), entry]
    return spread + [{}] * (len(ids) - len(spread))


def _data_of(entry: Entry) -> bytes:
    given = entry.get("bytes")
    return (
        bytes(given) if type(given) is list else (entry.get("token") or "").encode("utf-8", "surrogatepass")
    )


def _columns(entries: list[Entry]) -> tuple[Ints, list[bytes], Floats]:
    """Return the entries' ids, bytes and log probabilities."""
    data = list(map(_data_of, entries))
    ids = [entry.get("id", NO_ID) for entry in entries]
    if entries and _AS_ID.fullmatch(entries[-1].get("token") or ""):  # vLLM's `return_tokens_as_token_ids`.
        ids = [int(entry["token"].removeprefix("token_id:")) for entry in entries]
        data = [b"" if each.startswith(b"token_id:") else each for each in data]
    logprobs = np.array([entry.get("logprob") for entry in entries], float).reshape(len(entries))
    if (logprobs > _ROUNDING).any():
        raise InputError(
            "Some log probabilities are above 0, so they may be logits. Have the server return log "
            "probabilities, as vLLM does with --logprobs-mode raw_logprobs."
        )
    return np.array(array("q", ids)), data, np.minimum(logprobs, 0)


def _spelling(vocab: Vocab, listed: _Listed) -> tuple[list[bytes], Flags] | None:
    """Return each token's bytes, and which entries hold several tokens; or None if the tokenizer disagrees.

    Servers hold bytes back until a character is whole or a stop is ruled out, drop a space marker, and
    write U+FFFD for a part of a character. A stop token has no bytes, and keeps none.
    """
    ids, data, merged = listed.ids, list(listed.data), np.zeros(len(listed.ids), bool)
    has_id = ids != NO_ID
    if not in_vocab(vocab, ids[has_id]).all() or not (any(data) or _spells_text(vocab, listed)):
        return None
    spelled = vocab.data_column[ids]
    held, previous = b"", -1
    for index in np.flatnonzero(has_id & (spelled != np.array(data, object))).tolist():
        own, token = data[index], spelled[index]
        held, previous = held if index == previous + 1 else b"", index
        if not own and vocab.is_special[ids[index]]:
            continue
        if not own or (_is_partial(token) and _REPLACEMENT in own):
            data[index], held = token, held + token
            continue
        cut_by_stop = index == len(ids) - 1 and listed.choice.stop and (held + token).startswith(own)
        if own.strip() == (held + token).strip() or own == vocab.piece(ids[index]).encode() or cut_by_stop:
            data[index] = token
        elif own.endswith(token) and _is_partial(own.removesuffix(token)):
            data[index], merged[index] = own.removeprefix(held), True
        else:
            return None
        held = b""
    return data, merged


def _is_partial(data: bytes) -> bool:
    """Return whether some of the bytes form no character."""
    return data.decode("utf-8", "ignore").encode() != data


def _spells_text(vocab: Vocab, listed: _Listed) -> bool:
    """Return whether the ids spell the choice's text, for a response that has no text for each token."""
    ids, choice = listed.ids[listed.ids != NO_ID], listed.choice
    function = choice.text.partition(" ")[0]  # Of a call, only the name is as the model wrote it.
    said = choice.content or "".join(choice.texts.get("reasoning", function))
    texts = (decoded_bytes(vocab, each) for each in (ids[~vocab.is_special[ids]], ids))
    return not len(ids) or any(_holds(text.decode("utf-8", "replace"), said) for text in texts)


def _holds(text: str, content: str) -> bool:
    """Return whether `text` holds the content, apart from white space and bytes that form no character."""
    whole, part = ("".join(each.replace("\ufffd", "").split()) for each in (text, content))
    return part in whole


def _repaired(data: list[bytes], text: bytes) -> list[bytes]:
    """Return the tokens' bytes with those from `text` in place of U+FFFD and escapes, if that gives `text`.

    >>> _repaired([b"a", _REPLACEMENT, _REPLACEMENT, b"!"], "aé!".encode())
    [b'a', b'', b'\\xc3\\xa9', b'!']
    """
    if not _DAMAGED.search(b"".join(data)):
        return data
    runs = [list(run) for _, run in groupby(data, lambda token: bool(_DAMAGED.search(token)))]
    repaired, at = [], 0
    for run, following in zip(runs, [*runs[1:], [b""]], strict=True):
        if _DAMAGED.search(run[0]) and not text.startswith(b"".join(run), at):
            end = text.find(following[0], at + 2) if following[0] else -1
            run = [*[b""] * (len(run) - 1), text[at : end if end >= 0 else None]]
        repaired += run
        at += sum(map(len, run))
    return repaired if b"".join(repaired) in (text, text + data[-1]) else data


def _row(tokenizer: Tokenizer, listed: _Listed, spelling: tuple[list[bytes], Flags] | None) -> Row:
    """Return the row. Without a `spelling`, or without ids, the tokenizer has no part in it."""
    vocab, ids, choice = tokenizer.vocab, listed.ids, listed.choice
    has_id = ids != NO_ID
    data, merged = spelling or (listed.data, np.zeros_like(has_id))
    if spelling is None or not has_id.any():
        data = _repaired(data, choice.content.encode("utf-8", "replace"))
        row, whole = _own_row(ids, data, choice.text), has_id.all() and len(ids) >= choice.count
    else:
        row = _own_row(ids, data, "")
        known = has_id & ~merged & (not _has_gaps(choice, row.text))
        if (whole := known.all()) and not any(listed.data):
            row = decoded_row(tokenizer, ids)
        else:
            drift = drift_in(tokenizer, ids, known)
            row = replace(
                row, special=has_id & vocab.is_special[ids], drift=drift, findings=drift_findings(drift)
            )
            if whole:
                row = replace(row, **as_typed(tokenizer, ids))
        if listed.title == PROMPT and whole:
            checked = check_labels(tokenizer, ids, attention_mask=has_id)  # A prompt has no padding.
            row = replace(row, findings=checked.findings + row.findings)

    sampling = _sampling(vocab if spelling else None, listed, data, merged, bool(whole and len(ids)))
    masked: Any = ids if has_id.all() else np.ma.masked_array(ids, ~has_id)
    return replace(row, ids=masked, sampling=sampling)


def _has_gaps(choice: Choice, text: str) -> bool:
    """Return whether a stream whose entries spell `text` may lack some.

    llama.cpp and vLLM send no entry for a token that their parser holds back, as around reasoning or a call.
    """
    is_plain = choice.texts.keys() <= {"content"} and choice.content.strip() in text
    return choice.is_chat_stream and not choice.ids and not is_plain


def _sampling(
    vocab: Vocab | None, listed: _Listed, data: list[bytes], merged: Flags, has_all_ids: bool
) -> Sampling:
    """Return the tokens and their alternatives. A `vocab` that spells the ids names those without bytes."""

    @cache
    def label(token: bytes | int) -> str:
        if isinstance(token, bytes):
            return readable(token)
        if token == NO_ID:
            return "no text"
        return token_label(vocab, token) if vocab is not None and token in vocab else f"id {token}"

    def candidates(ids: Ints, data: list[bytes], logprobs: Floats) -> Candidates:
        labels = list(map(label, data))
        for index in np.flatnonzero(np.fromiter(map(len, data), np.int32) == 0).tolist():
            labels[index] = label(int(ids[index]))
        return Candidates(ids, labels, np.where(logprobs > _NOT_GIVEN, logprobs, np.nan))

    ids, choice = listed.ids, listed.choice
    tops = [entry.get("top_logprobs") or () for entry in listed.entries]
    return Sampling(
        title=listed.title,
        tokens=candidates(ids, data, listed.logprobs),
        others=candidates(*_columns(list(chain.from_iterable(tops)))),
        bounds=running_total(np.fromiter(map(len, tops), np.int32)),
        ranking=listed.logprobs,
        merged=merged,
        spelled=vocab is not None,
        has_all_ids=has_all_ids,
        stop=visible(shortened(str(choice.stop), 40)) if choice.stop else None,
        count=max(int(choice.count), len(ids)),
    )


def _own_row(ids: Ints, data: list[bytes], text: str) -> Row:
    """Return a row of these bytes. If there are none, it has `text`, which no token covers."""
    raw = b"".join(data)
    shown, starts, ends, marks = laid_out(np.array(data, object))
    for index in np.flatnonzero(starts[:-1] == ends[:-1])[::-1].tolist():
        # A token without bytes before a character of several is a part of it.
        if not shown[starts[index + 1] : ends[index + 1]].isascii():
            ends[index] = ends[index + 1]
    text = (raw or text.encode("utf-8", "replace")).decode("utf-8", "replace")
    return Row(ids, text, shown or text, starts, ends, marks, [], text, False, None, np.zeros(len(ids), bool))


def _notes(listed: _Listed, row: Row) -> Iterator[str]:
    """Yield what the response leaves out of a row, and what is therefore not checked."""
    choice, lacks_id = listed.choice, listed.ids == NO_ID
    if listed.title == PROMPT:
        if lacks_id.any():
            yield f"The prompt lacks some of its ids, so its BOS is not checked. {_ASK_FOR_IDS}"
        return
    if not any("logprob" in entry for entry in listed.entries):
        calls = " OpenAI gives none for a tool call." if "calls" in choice.texts else ""
        yield f"The response has no log probabilities. Ask for them with {choice.option}.{calls}"
    if len(lacks_id) and lacks_id.all():
        cause = "ids do not pair up with its tokens" if choice.ids else "tokens have no ids"
        yield f"The response's {cause}, so the tokenizer is not used and drift is not checked. {_ASK_FOR_IDS}"
    elif len(lacks_id) and _has_gaps(choice, row.text):
        yield (
            "A stream may leave out tokens, as around reasoning or a tool call, so drift is not checked in "
            "this one. Ask again without streaming."
        )
    if row.sampling and row.sampling.merged.any():
        yield (
            "The server lists the tokens of a split character as one, with only the last id and probability, "
            "so drift is not checked at or beside it. llama.cpp gives every id on /completion with "
            '"return_tokens": true, not streamed.'
        )
    if unlikely := np.count_nonzero(listed.logprobs <= _NOT_GIVEN):
        yield (
            f"{listed.title}: for {pluralize(int(unlikely), 'token')} the server has only a stand-in such as "
            f"{_NOT_GIVEN}, which means very unlikely. The perplexity leaves that out, so it is too low."
        )
    if any(listed.data) and not _holds(row.text, choice.content):
        yield f"{listed.title}: some of the text is in no token that is listed, and is not drawn."
