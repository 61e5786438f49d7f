"""Make limited requests to the Hub, and explain their failures. A cached load avoids this slow import."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import cast

import httpx2
from huggingface_hub import HfApi, constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.utils import (
    build_hf_headers,
    get_session,
    hf_raise_for_status,
    http_stream_backoff,
    parse_ratelimit_headers,
    tqdm,
)

from tokviz.loading.access import Access
from tokviz.loading.file_names import stays_inside
from tokviz.loading.hub.cache import HASH, Listing
from tokviz.loading.hub.name import (
    HubName,
    HubUnavailable,
    RepositoryMissing,
    RevisionMissing,
    impostor,
    unavailable,
)
from tokviz.runtime.errors import LoadError
from tokviz.runtime.settings import MB, Settings, size_in_words
from tokviz.runtime.trust import WHERE_THE_KEY_IS, Trust

_CONNECT_SECONDS = 3
_LISTING_BYTES = 20 * MB
_LONGEST_QUOTE = 300
_RETRIES = 3
_WAIT_SECONDS = 30
_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)

_current: ContextVar["_Limits | None"] = ContextVar("limits", default=None)
_hooks_lock = threading.Lock()


class HubClient:
    """The Hub requests of one load, all made by huggingface_hub. Its downloads share one size limit."""

    def __init__(self, name: HubName, access: Access, retry: bool) -> None:
        settings = access.settings
        self._name, self._repository, self._trust = name, name.repository, settings.trust
        self._limits = _Limits(name, settings, retry)
        self._limit = self._bytes_left = settings.max_download_bytes
        self._token = None if self._trust.may_use_token(name.repository) else False
        # The first call may make requests of its own, which the limits are not about.
        self._headers = build_hf_headers(token=self._token, library_name="tokviz")
        self._download_headers = {"Accept": "*/*"}  # For a redirect to the file, not its address in Xet.
        if not self._trust.may_use_hub_account:  # So that its size can be counted as it comes.
            self._download_headers["Accept-Encoding"] = "identity"

    def listing(self) -> Listing:
        """Return the revision's commit and the paths of its files."""
        too_large = f"{self._name} has too many files to list. Download its tokenizer files."
        seconds = constants.HF_HUB_ETAG_TIMEOUT
        is_default = seconds == constants.DEFAULT_ETAG_TIMEOUT
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS if is_default else seconds)
        api = HfApi(library_name="tokviz", token=self._token)
        with self._guarded(_LISTING_BYTES, too_large):
            while True:
                try:
                    info = api.model_info(self._repository, revision=self._name.revision, timeout=timeout)  # type: ignore[arg-type]
                    paths = [file.rfilename for file in info.siblings or [] if stays_inside(file.rfilename)]
                    if not (info.sha and HASH.fullmatch(info.sha)):
                        raise impostor(self._name)
                    return Listing(info.sha, paths)
                except errors.HfHubHTTPError as error:
                    # huggingface_hub retries only downloads. `_Limits` ends this loop.
                    if error.response.status_code != 429:
                        raise
                    time.sleep((_seconds_to_wait(error.response) or 0) + 1)
                except (ValueError, KeyError, TypeError, AttributeError):
                    raise impostor(self._name) from None

    def download(self, revision: str, path: str, cache: Path, again: bool = False) -> Path:
        """Download a file into `cache` and return its path. With `again`, a cached copy is replaced."""
        with self._guarded(self._bytes_left):
            file = hf_hub_download(
                self._repository,
                path,
                revision=revision,
                cache_dir=cache,
                force_download=again,
                token=self._token,
                headers=self._download_headers,
                library_name="tokviz",
                tqdm_class=_NoProgressBar,
            )
        self._bytes_left -= Path(file).stat().st_size
        return Path(file)

    def update_ref(self, path: str, cache: Path) -> None:
        """Point the revision's ref at its snapshot, by asking for a file that is already cached."""
        self._bytes_left = self._limit  # It is the load's last request, and that file has been counted.
        self.download(self._name.revision, path, cache)

    def hash_of(self, commit: str, path: str) -> str | None:
        """Return the hash by which the Hub knows a file."""
        with self._guarded(2**63):
            url = hf_hub_url(self._repository, path, revision=commit)
            return get_hf_file_metadata(url, self._token, library_name="tokviz").etag

    def read_range(self, commit: str, path: str, start: int, end: int) -> tuple[bytes, int]:
        """Return a range of a file's bytes, and the file's whole size."""
        end = min(end, start + max(self._bytes_left, 1))
        with (
            self._guarded(self._bytes_left),
            http_stream_backoff(
                "GET",
                hf_hub_url(self._repository, path, revision=commit),
                headers=self._headers | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"},
                timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
                retry_on_exceptions=(),
            ) as response,
        ):
            hf_raise_for_status(response)
            sent, _, size = response.headers.get("Content-Range", "").partition("/")
            if not (sent.startswith(f"bytes {start}-") and size.isdecimal()):
                raise impostor(self._name)
            data = response.read()
        self._bytes_left -= len(data)
        return data, int(size)

    @contextmanager
    def _guarded(self, most_bytes: int, too_large: str | None = None) -> Iterator[None]:
        """Limit the requests inside, and turn their failures into LoadErrors. A disk's OSError passes."""
        too_large = too_large or (
            f"The tokenizer of {self._name} is over the download limit of {size_in_words(self._limit)}. "
            "Raise TOKVIZ_MAX_DOWNLOAD_BYTES where tokviz runs."
        )
        try:
            with self._limits.applied(most_bytes, too_large):
                yield
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            is_wrapper = isinstance(error, errors.LocalEntryNotFoundError) or type(error) is ValueError
            if explained := self._explained((is_wrapper and error.__cause__) or error):
                raise explained from error
            raise

    def _explained(self, error: BaseException) -> LoadError | None:
        match error:
            case errors.HfHubHTTPError():
                return _refusal_error(error, self._name, self._trust)
            case httpx2.TimeoutException():
                remedy = (
                    "Check the network, raise HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT if it is slow"
                )
                return unavailable(self._name, "it did not answer in time", remedy)
            case httpx2.TooManyRedirects():
                return unavailable(self._name, "it redirects in a circle")
            case httpx2.HTTPError() | httpx2.InvalidURL():
                return unavailable(self._name, "the connection failed")
            case errors.FileMetadataError() | OSError(errno=None):  # The latter is a file of the wrong size.
                return impostor(self._name)
        return None


class _NoProgressBar(tqdm):
    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__(*arguments, **options | {"disable": True})


class _Limits:
    """Limits on the size, time, retries and hosts of one load's requests, as hooks on the HTTP session.

    Left alone, huggingface_hub follows any redirect, takes a file of any size, and retries for many minutes.
    Public mode must not `retry`: to retry a connection, the library opens a session without the hooks.
    """

    def __init__(self, name: HubName, settings: Settings, retry: bool) -> None:
        self._name, self._trust = name, settings.trust
        self._deadline = time.monotonic() + settings.max_job_seconds
        self._retries_left, self._wait_left = (_RETRIES if retry else 0), _WAIT_SECONDS
        self._unanswered = False
        self._bytes_left, self._too_large = 0, ""

    @contextmanager
    def applied(self, most_bytes: int, too_large: str) -> Iterator[None]:
        """Hold the requests made inside to these limits. No other program's requests are affected."""
        with _hooks_lock:  # The session may be the caller's own, and is made anew after some failures.
            hooks = get_session().event_hooks
            if _on_request not in hooks["request"]:
                hooks["request"].append(_on_request)
                hooks["response"].append(_on_response)
        self._bytes_left, self._too_large, self._unanswered = most_bytes, too_large, False
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def check_request(self, request: httpx2.Request) -> None:
        """Raise if the request is one retry too many, is too late, or goes to a forbidden host."""
        if self._unanswered and not self._spend_retry():
            raise unavailable(self._name, "it stopped answering")
        self._unanswered = True
        self._count(0)
        url, hub = request.url, httpx2.URL(constants.ENDPOINT)
        at_hub = (url.scheme, url.netloc) == (hub.scheme, hub.netloc)
        if not at_hub and not self._trust.may_download_from(str(url)):
            raise LoadError(
                f"A file of {self._name} is kept outside the Hub. Download it, then upload it here."
            )

    def check_response(self, response: httpx2.Response) -> None:
        """Raise if the Hub is busy past the retries or the body is too large, and count the body."""
        self._unanswered, headers = False, response.headers
        headers.pop("X-HF-Warning", None)  # It would be printed: advice to sign in, on every first load.
        # With this header the download goes to hf_xet, whose requests no hook sees.
        headers.pop(constants.HUGGINGFACE_HEADER_X_XET_HASH, None)
        if response.status_code in _RETRIED_STATUSES and not self._spend_retry(
            _seconds_to_wait(response) or 0
        ):
            raise _busy_error(response, self._name, self._trust)
        is_head = response.request.method == "HEAD"
        size = headers.get(constants.HUGGINGFACE_HEADER_X_LINKED_SIZE) if is_head else ""
        size = size or (headers.get("Content-Length", "") if response.is_success else "")
        if response.status_code == 200 and response.request.headers.get("Range", "").partition("-")[2]:
            raise LoadError(f"The Hub will not send a part of {self._name}. Download it and name the file.")
        if size.isdecimal() and int(size) > self._bytes_left:
            raise LoadError(self._too_large)
        response.stream = _CountedStream(cast(httpx2.SyncByteStream, response.stream), self._count)

    def _spend_retry(self, wait: int = 0) -> bool:
        """Use up one retry and `wait` seconds, and return whether that much was left."""
        self._retries_left, self._wait_left = self._retries_left - 1, self._wait_left - wait
        return self._retries_left >= 0 and self._wait_left >= 0

    def _count(self, size: int) -> None:
        """Count received bytes, and raise once the size limit or the deadline is passed."""
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise LoadError(self._too_large)
        if time.monotonic() > self._deadline:
            raise unavailable(self._name, "the download took too long")


class _CountedStream(httpx2.SyncByteStream):
    def __init__(self, stream: httpx2.SyncByteStream, count: Callable[[int], None]) -> None:
        self._stream, self._count = stream, count

    def __iter__(self) -> Iterator[bytes]:
        for block in self._stream:
            self._count(len(block))
            yield block

    def close(self) -> None:
        self._stream.close()


def _on_request(request: httpx2.Request) -> None:
    if limits := _current.get():
        limits.check_request(request)


def _on_response(response: httpx2.Response) -> None:
    if limits := _current.get():
        limits.check_response(response)


def _seconds_to_wait(response: httpx2.Response) -> int | None:
    """Return how long the Hub asks to wait. Its RateLimit header counts only if no request is left."""
    if (limit := parse_ratelimit_headers(response.headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    wait = response.headers.get("Retry-After", "").strip()
    return int(wait) if wait.isdecimal() else None


def _busy_error(response: httpx2.Response, name: HubName, trust: Trust) -> HubUnavailable:
    if response.status_code != 429:
        return unavailable(name, f"it answered with error {response.status_code}")
    wait = _seconds_to_wait(response)
    return HubUnavailable(
        f"The Hub's rate limit was reached before {name} could be fetched. "
        f"Try again in {'a few minutes' if wait is None else f'{wait} seconds'}, or {_sign_in_remedy(trust)}."
    )


def _refusal_error(error: errors.HfHubHTTPError, name: HubName, trust: Trust) -> LoadError:
    """Return the error for an HTTP error from the Hub, with its cause and remedy."""
    repository, response, sign_in = name.repository, error.response, _sign_in_remedy(trust)
    status, said = response.status_code, _quoted(error.server_message)
    if status in (408, 429) or status >= 500:
        return _busy_error(response, name, trust)
    match error:
        case errors.GatedRepoError():
            return LoadError(
                f"{repository} is gated{said}. Accept its terms at https://huggingface.co/{repository}, "
                f"then {sign_in}."
            )
        case errors.DisabledRepoError():
            return LoadError(f"{repository} has been disabled on the Hub. Use another repository.")
        case errors.EgressLimitError():
            return HubUnavailable(f"The Hub's download allowance is used up{said}. Try {name} again later.")
        case errors.RemoteEntryNotFoundError():
            return LoadError(f"The Hub lists a file of {name} that it does not have. Try again later.")
    # A mirror may leave out the header that says what is missing.
    if isinstance(error, errors.RevisionNotFoundError) or (
        status == 404 and name.revision != "main" and not isinstance(error, errors.RepositoryNotFoundError)
    ):
        return RevisionMissing(f"{repository} has no revision {name.revision}. Name a branch, tag or commit.")
    if status == 401 and ("Invalid credentials" in said or "expired" in said):
        return LoadError(f"The Hub rejected the token used for {name}{said}. Get a new one, then {sign_in}.")
    if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 404):
        return RepositoryMissing(
            f"{repository} was not found on the Hub. Check the spelling; if it is private, {sign_in}."
        )
    if status == 403 and "X-Error-Message" in response.headers:
        return LoadError(f"The Hub forbids {name}{said}. Check the token's permissions, or {sign_in}.")
    return RepositoryMissing(
        f"{repository} was refused with error {status}{said}. "
        "Check what your proxy, firewall or mirror allows, or use a local file."
    )


def _sign_in_remedy(trust: Trust) -> str:
    if trust.may_use_hub_account:
        return "run `hf auth login` or set HF_TOKEN"
    if trust.lacks_key:
        return f"use the owner's Hub token, which needs the server's key. {WHERE_THE_KEY_IS.rstrip('.')}"
    return "upload its tokenizer files"


def _quoted(message: str | None) -> str:
    """Return a server's message in parentheses, without anything that a terminal would act on."""
    words = "".join(filter(str.isprintable, " ".join((message or "").split())))
    return f" ({words[:_LONGEST_QUOTE].rstrip('.')})" if words else ""
