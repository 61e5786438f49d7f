"""The page's static files, uploads and downloads. The routes of the last two replace Gradio's.

Gradio's upload goes to a folder named after its content, which anyone with the same file can work out, and
has no limit on disk. Its file route fetches any URL that it is given.
"""

import asyncio
import mimetypes
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.web.gradio_compat import save_upload
from tokviz.web.messages import Refusal
from tokviz.web.site import STATIC

EXPIRED = "That file was not uploaded here, or it has expired. Upload it again."


def uploaded(value: str | Sequence[str] | None) -> list[Path]:
    """Return the files in the value of a `gr.File` or `gr.UploadButton`. Any other path is refused."""
    paths = [value] if isinstance(value, str) else list(value or ())
    if not all(isinstance(path, str) and store.temporary_entry_of(path) for path in paths):
        raise InputError(EXPIRED)
    return list(map(Path, paths))


def names_of(paths: Sequence[Path]) -> dict[Path, str]:
    """Return what to call each upload. Those of one name are numbered in order, as in `train.jsonl (2)`."""
    totals, seen = Counter(path.name for path in set(paths)), Counter[str]()
    names = {}
    for path in dict.fromkeys(paths):
        seen[path.name] += 1
        names[path] = f"{path.name} ({seen[path.name]})" if totals[path.name] > 1 else path.name
    return names


def download(settings: Settings, name: str, content: str | bytes) -> str:
    """Save a new file to download, and return its path. Text is saved as UTF-8, with its line ends kept."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with store.new_entry(settings, len(data)) as entry:
        path = entry / Path(name).name
        path.write_bytes(data)
    return str(path)


def link_to(download: str | Path) -> str:
    """Return a download's address, relative to the page, which may be served under a prefix."""
    return f"gradio_api/file={quote(str(download))}"


def routes(settings: Settings) -> list[BaseRoute]:
    """Return the routes for static files, uploads and downloads."""

    async def upload(request: Request) -> Response:
        size = int(request.headers.get("content-length", settings.max_upload_bytes))
        try:
            with ExitStack() as stack:
                entry = await asyncio.to_thread(stack.enter_context, store.new_entry(settings, size))
                return JSONResponse(await save_upload(request, entry, settings.max_upload_bytes))
        except store.NoRoom as error:
            raise Refusal(507, str(error)) from None
        except MultiPartException as error:
            status = 413 if "exceeded" in error.message else 400
            raise Refusal(status, f"{error.message} Upload fewer or smaller files.") from None
        except (HTTPException, OSError, TypeError, ValueError):
            raise Refusal(
                400, "The upload could not be saved. Send it again under a short, plain name."
            ) from None

    mimetypes.add_type("text/javascript", ".js")  # The Windows registry may say text/plain.
    return [
        # These two make the page installable. At the root they have the whole site as their scope.
        _at_root("manifest.json", "application/manifest+json"),
        _at_root("sw.js", "text/javascript"),
        Mount("/tokviz", StaticFiles(directory=STATIC)),
        Route("/gradio_api/upload", upload, methods=["POST"]),
        Route("/gradio_api/file={path:path}", _send_download),
    ]


def _send_download(request: Request) -> Response:
    path = request.path_params["path"]
    if not store.temporary_entry_of(path):
        raise Refusal(404, "There is no such download, or it has expired. Make it again on the page.")
    # Always an attachment: shown in place, a visitor's HTML would run as this site.
    return FileResponse(
        path,
        filename=Path(path).name,
        media_type="application/octet-stream",
        headers={"X-Content-Type-Options": "nosniff"},
    )


def _at_root(name: str, media_type: str) -> Route:
    return Route(f"/{name}", lambda _: FileResponse(STATIC / "pwa" / name, media_type=media_type))
