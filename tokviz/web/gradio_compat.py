"""Every use of Gradio's private parts, each with its reason. Its test fails when a release changes one."""

import json
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import gradio as gr
import meteorjson
from gradio import networking, queueing, route_utils, routes, state_holder
from gradio.context import LocalContext
from starlette.requests import Request

from tokviz.runtime.settings import Settings


def adapt(blocks: gr.Blocks, log_failure: Callable[[BaseException], None]) -> None:
    """Patch Gradio's sessions, JSON, error log, idle loop and own requests. Call it after `blocks.queue`."""
    state_holder.SessionState = _Session  # type: ignore[misc]
    # The route for curl alone encodes with the standard library, which knows no `ready_json`.
    _patch_import(routes, json, dumps=_dumps)
    # These two print the error of a failed event, whose words may quote a visitor's input.
    for module in (routes, queueing):
        _patch_import(module, traceback, print_exc=lambda: log_failure(sys.exception() or Exception()))
    # Gradio finishes starting by calling itself, which must not go through the user's or the system's proxy.
    httpx = networking.httpx
    _patch_import(gr.blocks, httpx, get=partial(httpx.get, trust_env=False))
    _patch_import(networking, httpx, head=partial(httpx.head, trust_env=False))
    # An idle server would otherwise wake a thousand times a second.
    blocks._queue.sleep_when_free = max(blocks._queue.sleep_when_free, 0.01)


def callers_settings() -> Settings | None:
    """Return the settings that the guard gave to the request whose handler is running, if one is."""
    wrapper = LocalContext.request.get(None)
    return wrapper.request.scope.get("settings") if wrapper and wrapper.request else None


def ready_json(text: str) -> object:
    """Wrap JSON text so that Gradio sends it as it is, without copying it on the event loop."""
    return meteorjson.Fragment(text)


async def save_upload(request: Request, folder: Path, most_bytes: int) -> list[str]:
    """Save a request's files into `folder`, and return their paths.

    It uses Gradio's own parser, since the upload widget waits for the progress that only that one reports.
    """
    watched = request.query_params.get("upload_id")
    progress = routes.file_upload_statuses if watched else None
    try:
        saved = await route_utils.upload_fn(
            request, str(folder), most_bytes, watched, upload_progress=progress
        )
    finally:
        if watched:
            routes.file_upload_statuses.set_done(watched)
    return saved[0]


async def forget_upload_progress() -> None:
    """Drop the progress of finished uploads. Gradio would remember every id that anyone has named."""
    statuses, signals = routes.file_upload_statuses._statuses, routes.file_upload_statuses._signals
    for upload in [each for each in signals if each not in statuses or statuses[each].is_done]:
        statuses.pop(upload, None)
        del signals[upload]


class UnreadAnswers:
    """Drops answers that nobody fetches. Gradio keeps them, and that to a 1 MB text takes up to 30 MB."""

    def __init__(self, blocks: gr.Blocks) -> None:
        self._queue: Any = blocks._queue
        self._newest: dict[str, object] = {}  # Each session's, at the last call.

    async def drop(self) -> None:
        """Stop the events, and drop the messages, of each session that has read nothing since last time."""
        messages, events = self._queue.pending_messages_per_session, self._queue.pending_event_ids_session
        for session, unread in list(messages.items()):
            if any(message is self._newest.get(session) for message in unread._queue):
                await self._queue.clean_events(session_hash=session)
                messages.pop(session, None)
        for session in events.keys() - messages.keys():
            del events[session]
        self._newest = {session: unread._queue[-1] for session, unread in messages.items() if unread._queue}


class _Session(state_holder.SessionState):
    """Gradio's session state, without the copy of the page that it keeps for deep links.

    That copy holds the visitor's last inputs and results, and making it stalls the event loop.
    """

    def __init__(self, blocks: gr.Blocks) -> None:
        super().__init__(cast(gr.Blocks, SimpleNamespace(default_config=blocks.default_config, blocks={})))

    def _update_config(self, key: int) -> None:
        pass

    def _update_value_in_config(self, key: int, value: Any) -> None:
        pass


def _patch_import(importer: Any, module: Any, **changed: Any) -> None:
    """Give one of Gradio's modules a changed copy of one that it imports. Others keep the original."""
    vars(importer)[module.__name__] = SimpleNamespace(**vars(module) | changed)


def _dumps(value: Any, **options: Any) -> str:
    """Act as `json.dumps`, but also take a list that holds `ready_json`."""
    if isinstance(value, list) and any(isinstance(each, meteorjson.Fragment) for each in value):
        return meteorjson.dumps(value).decode()
    return json.dumps(value, **options)
