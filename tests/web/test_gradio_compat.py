"""Each failure here names what `gradio_compat.py` relies on, and the installed Gradio no longer has."""

import inspect
import json
import traceback

import gradio as gr
import pytest
from gradio import networking, queueing, route_utils, routes, state_holder, utils

from tokviz.web import gradio_compat

RELIED_ON = [
    (state_holder.StateHolder, "SessionState(self.blocks)"),
    (state_holder.SessionState, "blocks.default_config"),
    (state_holder.SessionState, "def _update_config("),
    (state_holder.SessionState, "def _update_value_in_config("),
    (routes, "\nimport json\n"),
    (routes, "data: {json.dumps(data)}"),
    (routes, "meteorjson.dumps(message.model_dump()"),
    (routes, "\nimport traceback\n"),
    (routes, "traceback.print_exc()"),
    (routes, "file_upload_statuses = FileUploadProgress()"),
    (queueing, "\nimport traceback\n"),
    (queueing, "traceback.print_exc()"),
    (queueing.Queue, "asyncio.sleep(self.sleep_when_free)"),
    (queueing.Queue, "self.pending_messages_per_session"),
    (queueing.Queue, "self.pending_event_ids_session"),
    (queueing.Queue, "async def clean_events("),
    (route_utils.FileUploadProgress, "self._statuses"),
    (route_utils.FileUploadProgress, "self._signals"),
    (route_utils.FileUploadProgress, "def set_done("),
    (route_utils.upload_fn, "upload_progress: FileUploadProgress"),
    (route_utils.upload_fn, "return output_files,"),
    (utils.get_function_with_locals, "LocalContext.request.set(request)"),
    (gr.Blocks.launch, "httpx.get("),
    (networking.url_ok, "httpx.head("),
    (gr.Blocks.queue, "self._queue = queueing.Queue("),
]


@pytest.mark.parametrize(("part", "code"), RELIED_ON, ids=lambda each: getattr(each, "__name__", None))
def test_gradio_still_has(part, code):
    found = code in inspect.getsource(part)
    assert found, f"In Gradio {gr.__version__}, {part.__name__} lacks {code!r}. Adapt web/gradio_compat.py."


def test_the_standard_library_is_left_as_it_is(monkeypatch):
    for module, name in [(routes, "json"), (routes, "traceback"), (queueing, "traceback")]:
        monkeypatch.setattr(module, name, getattr(module, name))
    monkeypatch.setattr(state_holder, "SessionState", state_holder.SessionState)
    before, logged = (traceback.print_exc, json.dumps), []
    gradio_compat.adapt(gr.Blocks(analytics_enabled=False), logged.append)
    try:
        raise ValueError("words")
    except ValueError as error:
        queueing.traceback.print_exc()
        assert logged == [error]
    assert (traceback.print_exc, json.dumps) == before
