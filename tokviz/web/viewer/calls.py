"""What the Tokenize tab's script (`static/viewer.js`) can ask for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.openai.models import framed
from tokviz.features.explain.explain import ChosenToken
from tokviz.features.info.info import info
from tokviz.features.info.report import checks_drawing, fact_rows, special_rows
from tokviz.loading.access import Access
from tokviz.loading.load import default_tokenizer, load_or_error, load_with
from tokviz.loading.sources import Target, offered_sources, own_uploads, resolve
from tokviz.loading.uploads import Upload, label, remove_upload, store_upload
from tokviz.picture.visible import visible
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, LoadError
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.web.http import files
from tokviz.web.jobs.offload import offloaded
from tokviz.web.viewer.answers import drawings_for, explanation_for
from tokviz.web.viewer.command import equivalent_command
from tokviz.web.viewer.inspection import token_facts
from tokviz.web.viewer.patch import patch_for
from tokviz.web.viewer.request import draw_request, edit_request, given, listed

Answer = dict[str, Any]
Call = Callable[[Access, Any], Answer]


def ping(access: Access, request: Any) -> Answer:
    return {}


def choices(access: Access, request: Any) -> Answer:
    """Labels and sources: the browser's own uploads, each with its time, then all that anyone may pick."""
    uploads = own_uploads(listed(request, "own", str), access)
    own = [(visible(called), source, stored_at) for called, source, stored_at in uploads]
    return {"choices": [*own, *((visible(source), source) for source in offered_sources(access))]}


def name(access: Access, request: Any) -> Answer:
    return {"label": visible(label(given(request, "source", str), access))}


def remove(access: Access, request: Any) -> Answer:
    source = given(request, "source", str)
    called = visible(label(source, access))
    if remove_upload(source, access):
        return {"message": f"{called} is deleted from the server."}
    return {
        "message": f"{called} is off this list, but stays on the server until it expires: "
        "the server cannot tell that it came from you."
    }


def load(access: Access, request: Any) -> Answer:
    """Apart from `tokenize`, so that a slow download holds up nothing else. No source is the default."""
    source, why = given(request, "source", str), None
    if source:
        load_with(source, access)
    else:
        tokenizer, why = default_tokenizer(access)
        source = tokenizer.source
    return {"source": source, "label": visible(label(source, access)), "why": why}


def upload(access: Access, request: Any) -> Answer:
    names, paths = listed(request, "names", str), files.uploaded(listed(request, "paths", str))
    if len(names) != len(paths):
        raise InputError("Each uploaded file needs a name. Upload them again.")
    try:
        return {"source": store_upload(list(zip(names, paths, strict=True)), access)}
    finally:  # Or they would take up the caller's share twice.
        for entry in filter(None, map(store.temporary_entry_of, map(str, paths))):
            store.remove(entry)


def details(access: Access, request: Any) -> Answer:
    found = load_with(given(request, "source", str), access).details
    return {"facts": fact_rows(found)[1:], "specials": special_rows(found)}


def checks(access: Access, request: Any) -> Answer:
    """Asked for after the details, as it may wait seconds for a worker."""
    return checks_drawing(info(given(request, "source", str), access=access))


def tokenize(access: Access, request: Any) -> Answer:
    asked = draw_request(request, access.settings)
    loaded = [load_or_error(source, access) for source in asked.sources]
    return offloaded(
        access, loaded, asked.content + (asked.second or ""), drawings_for, loaded, asked, access
    )


def edit(access: Access, request: Any) -> Answer:
    """What an edit changes in the last answer. Without a patch, the page asks about the whole text."""
    asked, made, totals = edit_request(request, access.settings)
    if any(each.bytes + made.byte_growth > access.settings.max_text_bytes for each in totals):
        raise InputError(access.settings.text_too_large)
    loaded = [load_with(source, access) for source in asked.sources]
    switches = (asked.add_special, asked.parse_special, asked.chips, asked.limit)
    patch = offloaded(access, loaded, made.old + made.new, patch_for, made, loaded, totals, *switches)
    return {"patch": patch}


def inspect(access: Access, request: Any) -> Answer:
    vocab, token_id = _as_drawn(access, request).vocab, given(request, "id", int)
    if token_id not in vocab:
        return {}
    return token_facts(vocab, token_id, given(request, "covered", str))


def explain(access: Access, request: Any) -> Answer:
    """From an excerpt around the token, so the cost is the same in any text."""
    text = given(request, "text", str)
    access.settings.check_text_size(text)
    starts = listed(request, "starts", int)
    if starts != sorted(starts) or not all(0 <= start <= len(text) for start in starts):
        raise InputError("These tokens do not lie in this text. Reload the page.")
    token = ChosenToken(listed(request, "ids", int), starts, given(request, "index", int))
    switches = (given(request, "addSpecial", bool), given(request, "parseSpecial", bool))
    tokenizer = _as_drawn(access, request)
    return offloaded(access, [tokenizer], text, explanation_for, tokenizer, text, token, *switches)


def command(access: Access, request: Any) -> Answer:
    """On the server's own machine, the command line opens the same uploads and `models/`."""
    asked, settings = draw_request(request, access.settings), access.settings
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
    switches = (asked.add_special, asked.parse_special, asked.limit)
    return {
        "command": equivalent_command(
            asked.sources,
            asked.mode,
            asked.content,
            *switches,
            models,
            out_of_reach,
            asked.second,
            asked.as_pair,
        )
    }


def _as_drawn(access: Access, request: Any) -> Tokenizer:
    tokenizer = load_with(given(request, "source", str), access)
    return framed(tokenizer) if request.get("framed") is True else tokenizer


def _target(source: str, access: Access) -> Target | None:
    try:
        return resolve(source.removeprefix(TRANSFORMERS), access)
    except LoadError:  # The command will say what is wrong with it.
        return None


CALLS = (
    ping,
    choices,
    name,
    remove,
    load,
    upload,
    details,
    checks,
    tokenize,
    edit,
    inspect,
    explain,
    command,
)
