"""The calls that the Tokenize tab's script (`static/viewer.js`) can make: JSON in, `to_bytes` out.

A call checks what it was sent and loads the tokenizers. `answers.py` and `patch.py` do the work.
"""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from tokviz.core.losses import KINDS
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.openai.models import framed
from tokviz.features.explain.explain import ChosenToken
from tokviz.features.info.info import info
from tokviz.features.info.report import checks_drawing, fact_rows, special_rows
from tokviz.loading.access import Access
from tokviz.loading.file_names import listed
from tokviz.loading.load import default_tokenizer, load_or_error, load_with
from tokviz.loading.sources import Target, offered_sources, own_uploads, resolve
from tokviz.loading.uploads import Upload, label, remove_upload, store_upload
from tokviz.picture.visible import visible
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, LoadError
from tokviz.runtime.settings import Settings, is_loopback
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.wording import wording
from tokviz.web.http import files
from tokviz.web.jobs.offload import offloaded
from tokviz.web.messages import message_for
from tokviz.web.viewer.answers import drawings_for, equivalent_command, explanation_for, token_facts
from tokviz.web.viewer.drawing import DrawRequest, to_bytes
from tokviz.web.viewer.patch import Edit, Totals, patch_for

Answer = dict[str, Any]
Call = Callable[[Access, Any], Answer]

MOST_SIDES = 6
MODES = ("text", "chat", "ids")
_SIZES = range(2**30)  # The sum of two still fits in a column.
T = TypeVar("T")
_WORTH_COMPRESSING = 10_000


def viewer_routes() -> list[BaseRoute]:
    """Return the route `POST /viewer/NAME` for each call."""
    about_sources = (choices, name, remove, load, upload, details, checks)
    about_content = (tokenize, edit, inspect, explain, command)
    return [
        Route(f"/viewer/{call.__name__}", partial(_answer, call), methods=["POST"])
        for call in (ping, *about_sources, *about_content)
    ]


def _answer(call: Call, request: Request) -> Response:
    """Answer a request with a call's result or error. It runs in a thread, off the event loop."""
    access = Access(request.scope["settings"])
    wording.set({"template": "Template", "limit": "Limit"})
    try:
        body = to_bytes(call(access, request.scope["json"]))  # As the guard read it.
    except Exception as error:
        failure: Answer = {"error": message_for(error, access.settings)}
        if isinstance(error, LoadError) and error.suggestion:  # For the button of "Did you mean".
            failure |= {"suggestion": error.suggestion, "mistyped": error.mistyped}
        body = to_bytes(failure)
    if len(body) > _WORTH_COMPRESSING and not (request.client and is_loopback(request.client.host)):
        return Response(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"})
    return Response(body)


def ping(access: Access, request: Any) -> Answer:
    return {}


def choices(access: Access, request: Any) -> Answer:
    """Return the picker's labels and sources: the browser's own uploads with their times, then the rest."""
    uploads = own_uploads(_list_field(request, "own", str), access)
    own = [(visible(called), source, stored_at) for called, source, stored_at in uploads]
    return {"choices": [*own, *((visible(source), source) for source in offered_sources(access))]}


def name(access: Access, request: Any) -> Answer:
    """Return what the page calls a source."""
    return {"label": visible(label(_field(request, "source", str), access))}


def remove(access: Access, request: Any) -> Answer:
    """Delete an upload if it came from this caller, and say what became of it."""
    source = _field(request, "source", str)
    called = visible(label(source, access))
    if remove_upload(source, access):
        return {"message": f"{called} is deleted from the server."}
    return {
        "message": f"{called} is off this list, but stays on the server until it expires: "
        "the server cannot tell that it came from you."
    }


def load(access: Access, request: Any) -> Answer:
    """Load a source, or for none the default. A call of its own, so that a download holds up no other."""
    source, why = _field(request, "source", str), None
    if source:
        load_with(source, access)
    else:
        tokenizer, why = default_tokenizer(access)
        source = tokenizer.source
    return {"source": source, "label": visible(label(source, access)), "why": why}


def upload(access: Access, request: Any) -> Answer:
    """Store uploaded files as a tokenizer, and return its source, with a note on files that are not read."""
    names, paths = _list_field(request, "names", str), files.uploaded(_list_field(request, "paths", str))
    if len(names) != len(paths):
        raise InputError("Each uploaded file needs a name. Upload them again.")
    try:
        source, unused = store_upload(list(zip(names, paths, strict=True)), access)
        return {"source": source} | ({"note": visible(f"Not used: {listed(unused)}.")} if unused else {})
    finally:  # Or they would take up the caller's share twice.
        for entry in filter(None, map(store.temporary_entry_of, map(str, paths))):
            store.remove(entry)


def details(access: Access, request: Any) -> Answer:
    """Return a tokenizer's facts and special tokens."""
    found = load_with(_field(request, "source", str), access).details
    return {"facts": fact_rows(found)[1:], "specials": special_rows(found)}


def checks(access: Access, request: Any) -> Answer:
    """Return a tokenizer's findings. They are asked for after the details, as they may wait for a worker."""
    return checks_drawing(info(_field(request, "source", str), access=access))


def tokenize(access: Access, request: Any) -> Answer:
    """Return a drawing of the content for each source."""
    asked = _draw_request(request, access.settings)
    loaded = [load_or_error(source, access) for source in asked.sources]
    return offloaded(
        access, loaded, asked.content + (asked.second or ""), drawings_for, loaded, asked, access
    )


def edit(access: Access, request: Any) -> Answer:
    """Return what an edit changes in the last drawings. With no patch, the page sends the whole text."""
    asked, made, totals = _edit_request(request, access.settings)
    if any(each.bytes + made.byte_growth > access.settings.max_text_bytes for each in totals):
        raise InputError(access.settings.text_too_large)
    loaded = [load_with(source, access) for source in asked.sources]
    return {"patch": offloaded(access, loaded, made.old + made.new, patch_for, made, loaded, totals, asked)}


def inspect(access: Access, request: Any) -> Answer:
    """Return the facts of one token."""
    vocab, token_id = _as_drawn(access, request).vocab, _field(request, "id", int)
    if token_id not in vocab:
        return {}
    return token_facts(vocab, token_id, _field(request, "covered", str))


def explain(access: Access, request: Any) -> Answer:
    """Explain a token's cut, from an excerpt around it, so that the cost is the same in any text."""
    text = _field(request, "text", str)
    access.settings.check_text_size(text)
    starts = _list_field(request, "starts", int)
    if starts != sorted(starts) or not all(0 <= start <= len(text) for start in starts):
        raise InputError("These tokens do not lie in this text. Reload the page.")
    token = ChosenToken(_list_field(request, "ids", int), starts, _field(request, "index", int))
    switches = (_field(request, "addSpecial", bool), _field(request, "parseSpecial", bool))
    tokenizer = _as_drawn(access, request)
    return offloaded(access, [tokenizer], text, explanation_for, tokenizer, text, token, *switches)


def command(access: Access, request: Any) -> Answer:
    """Return the command line that gives what the page shows.

    On the server's own machine it opens the same uploads and `models/`.
    """
    asked, settings = _draw_request(request, access.settings), access.settings
    targets = {source: _target(source, access) for source in asked.sources}
    models, out_of_reach = None, {}
    if not settings.trust.may_see_paths:
        on_server = [source for source, target in targets.items() if isinstance(target, Path | Upload)]
        out_of_reach = {source: label(source, access) for source in on_server}
    elif any(
        isinstance(each, Path) and each.is_relative_to(settings.models.absolute())
        for each in targets.values()
    ):
        models = str(settings.models.absolute())
    return {"command": equivalent_command(asked, models, out_of_reach)}


def _as_drawn(access: Access, request: Any) -> Tokenizer:
    """Return the request's tokenizer, with the tokens of OpenAI's chat framing if the drawing had those."""
    tokenizer = load_with(_field(request, "source", str), access)
    return framed(tokenizer) if request.get("framed") is True else tokenizer


def _target(source: str, access: Access) -> Target | None:
    try:
        return resolve(source.removeprefix(TRANSFORMERS), access)
    except LoadError:  # The command will say what is wrong with it.
        return None


def _draw_request(request: Any, settings: Settings) -> DrawRequest:
    """Return the checked fields of a request for drawings."""
    has_second = isinstance(request, dict) and "second" in request
    asked = DrawRequest(
        sources=_list_field(request, "sources", str),
        mode=_field(request, "mode", str),
        content=_field(request, "content", str),
        add_special=_field(request, "addSpecial", bool),
        parse_special=_field(request, "parseSpecial", bool),
        chips=_field(request, "chips", bool),
        limit=_field(request, "limit", int) or None,
        second=_field(request, "second", str) if has_second else None,
        as_pair=has_second and _field(request, "asPair", bool),
    )
    if asked.mode not in MODES:
        raise _malformed("mode")
    if has_second and (asked.mode == "ids" or (asked.as_pair and asked.mode != "text")):
        raise _malformed("second")
    if not 1 <= len(asked.sources) <= MOST_SIDES:
        raise InputError(f"From 1 to {MOST_SIDES} tokenizers fit side by side. Choose that many.")
    settings.check_text_size(asked.content)
    settings.check_text_size(asked.second or "")
    return asked


def _edit_request(request: Any, settings: Settings) -> tuple[DrawRequest, Edit, list[Totals]]:
    """Return the checked switches, edit and totals of a request for a patch."""
    texts = {name: _field(request, name, str) for name in ("before", "removed", "typed", "after")}
    edit = Edit(**texts, skipped=_size(request, "skipped"), remaining=_size(request, "remaining"))
    settings.check_text_size(edit.old)
    asked = _draw_request(request | {"mode": "text", "content": edit.new}, settings)
    return asked, edit, list(map(_totals, _list_field(request, "totals", dict)))


def _totals(sent: Any) -> Totals:
    losses = _list_field(sent, "losses", int)
    if len(losses) != len(KINDS) or not all(count in _SIZES for count in losses):
        raise _malformed("losses")
    sizes = {name: _size(sent, name) for name in ("bytes", "count", "added_before", "added_after")}
    return Totals(key=_field(sent, "key", str), losses=losses, **sizes)


def _size(request: Any, name: str) -> int:
    if (size := _field(request, name, int)) not in _SIZES:
        raise _malformed(name)
    return size


def _field(request: Any, name: str, kind: type[T]) -> T:
    """Return a field of the request, which must be of exactly this type."""
    value = request.get(name) if isinstance(request, dict) else None
    if type(value) is not kind:
        raise _malformed(name)
    return value


def _list_field(request: Any, name: str, kind: type[T]) -> list[T]:
    """Return a field of the request, which must be a list of exactly this type."""
    values = _field(request, name, list)
    if any(type(value) is not kind for value in values):
        raise _malformed(name)
    return values


def _malformed(name: str) -> InputError:
    return InputError(f"The request has no usable `{name}`. Reload the page.")
