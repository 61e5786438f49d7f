"""`POST /viewer/NAME` for each of the viewer's calls: JSON in, packed columns out."""

import gzip
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from tokviz.loading.access import Access
from tokviz.runtime.errors import LoadError
from tokviz.runtime.settings import is_loopback
from tokviz.runtime.wording import wording
from tokviz.web.messages import message_for
from tokviz.web.viewer.calls import CALLS, Call
from tokviz.web.viewer.packing import packed

_WORTH_COMPRESSING = 10_000


def routes() -> list[BaseRoute]:
    return [Route(f"/viewer/{call.__name__}", partial(_answer, call), methods=["POST"]) for call in CALLS]


def _answer(call: Call, request: Request) -> Response:
    """Starlette runs it in a thread, which leaves the event loop nothing to encode."""
    access = Access(request.scope["settings"])
    wording.set({"template": "Template", "limit": "Limit"})
    try:
        body = packed(call(access, request.scope["json"]))  # As the guard read it.
    except Exception as error:
        body = packed({"error": message_for(error, access.settings)} | _offer(error))
    if len(body) > _WORTH_COMPRESSING and not (request.client and is_loopback(request.client.host)):
        return Response(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"})
    return Response(body)


def _offer(error: Exception) -> dict[str, str | None]:
    """What "Did you mean" needs to be clicked."""
    if isinstance(error, LoadError) and error.suggestion:
        return {"suggestion": error.suggestion, "mistyped": error.mistyped}
    return {}
