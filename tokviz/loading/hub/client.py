"""Make one load's requests to the Hub, within its limits. A cached load avoids this slow import."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from posixpath import dirname, join
from typing import Any
from urllib.parse import quote

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.file_download import HfFileMetadata
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff, httpx, tqdm

from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import HASH, Listing
from tokviz.loading.hub.failures import explained
from tokviz.loading.hub.name import HubName, HubUnavailable, impostor, unavailable
from tokviz.runtime.errors import LoadError
from tokviz.runtime.settings import MB, size_in_words

_CONNECT_SECONDS = 3
_LISTING_BYTES = 20 * MB
_MOST_REDIRECTS = 10
_SERVER_ERRORS = (500, 502, 503, 504)


class HubClient:
    """The requests of one load, with one size limit and one deadline. huggingface_hub does any `retry`."""

    def __init__(self, name: HubName, access: Access, retry: bool) -> None:
        self._name, self._trust, self._retry = name, access.settings.trust, retry
        self._token = None if self._trust.may_use_token(name.repository) else False
        self._deadline = time.monotonic() + access.settings.max_job_seconds
        self._bytes_left = limit = access.settings.max_download_bytes
        self._too_large = (
            f"The tokenizer of {name} is over the download limit of {size_in_words(limit)}. "
            "Raise TOKVIZ_MAX_DOWNLOAD_BYTES where tokviz runs."
        )

    def listing(self) -> Listing:
        """Return the revision's commit and its files: all that the API lists, or else the usual ones."""
        try:
            return self._list()
        except LoadError as error:
            if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                raise
            return self._probe(error)

    def metadata(self, revision: str, path: str) -> HfFileMetadata:
        """Return a file's commit, hash and size."""
        url, timeout = self._url(revision, path), constants.HF_HUB_ETAG_TIMEOUT
        self._check_deadline()
        with explained(self._name, self._trust):
            found = get_hf_file_metadata(url, self._token, timeout, "tokviz", retry_on_errors=self._retry)
        if not (HASH.fullmatch(found.commit_hash or "") and found.etag):
            raise impostor(self._name)
        return found

    def download(self, commit: str, path: str, cache: Path, again: bool) -> None:
        """Have huggingface_hub download a file into `cache`. With `again`, it replaces what it has."""
        self._spend(self.metadata(commit, path).size or 0)
        with explained(self._name, self._trust):
            hf_hub_download(
                self._name.repository,
                path,
                revision=commit,
                cache_dir=cache,
                force_download=again,
                token=self._token,
                tqdm_class=_NoBar,
            )

    def read(self, commit: str, path: str) -> bytes:
        """Return a file's bytes. Unlike `download`, this holds the limits while they arrive."""
        size = self.metadata(commit, path).size
        if (size or 0) > self._bytes_left:
            raise LoadError(self._too_large)
        data, _ = self._get(self._url(commit, path), self._bytes_left, self._too_large)
        if size not in (None, len(data)):
            raise impostor(self._name)
        self._spend(len(data))
        return data

    def read_range(self, commit: str, path: str, start: int, end: int) -> tuple[bytes, int]:
        """Return a range of a file's bytes, and the file's whole size."""
        end = min(end, start + max(self._bytes_left, 1))
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        refused = f"The Hub will not send a part of {self._name}. Download it and name the file."
        data, response = self._get(self._url(commit, path), end - start, refused, headers)
        sent, _, size = response.headers.get("Content-Range", "").partition("/")
        if not (sent.startswith(f"bytes {start}-") and size.isdecimal()):
            raise LoadError(refused)
        self._spend(len(data))
        return data, int(size)

    def _list(self) -> Listing:
        """Ask the API for the files. `model_info` would take an answer of any size, from any host."""
        name, seconds = self._name, constants.HF_HUB_ETAG_TIMEOUT
        url = f"{constants.ENDPOINT}/api/models/{name.repository}/revision/{quote(name.revision, safe='')}"
        connect = _CONNECT_SECONDS if seconds == constants.DEFAULT_ETAG_TIMEOUT else seconds
        data, _ = self._get(
            url,
            _LISTING_BYTES,
            f"{name} has too many files to list. Download its tokenizer files.",
            timeout=httpx.Timeout(seconds, connect=connect),
            max_retries=1,
            retry_on_status_codes=_SERVER_ERRORS,  # The files have an allowance of their own.
        )
        with suppress(ValueError, KeyError, TypeError):  # It is not the JSON that the Hub sends.
            info = json.loads(data)
            if HASH.fullmatch(info["sha"]):
                paths = [str(file["rfilename"]) for file in info["siblings"]]
                return Listing(info["sha"], list(filter(file_names.stays_inside, paths)))
        raise impostor(name)

    def _probe(self, unlisted: LoadError) -> Listing:
        """Ask for each of the usual files, since the listing failed. Any doubt about one is an error."""
        path = self._name.path
        first = path or "tokenizer.json"  # Alone, so that a Hub in trouble is not asked for them all.
        commits = {first: self._commit_with(first)}
        is_file = bool(commits.get(path))
        usual = [join(dirname(path) if is_file else path, each) for each in file_names.USUAL]
        usual = [each for each in usual if each not in commits]
        with ThreadPoolExecutor(8) as pool:
            commits |= zip(usual, pool.map(self._commit_with, usual), strict=True)
        found = {each: commit for each, commit in commits.items() if commit}
        if not found:
            raise unlisted
        if len(set(found.values())) > 1:
            raise HubUnavailable(f"{self._name} changed while it was being fetched. Try again.")
        if self._name.tag or not (is_file or any(map(file_names.marks_tokenizer, found))):
            raise HubUnavailable(
                f"The Hub did not list the files of {self._name}, so tokviz cannot pick one. "
                f"Name the file, as in {self._name.repository}/model.gguf, or try again later."
            )
        return Listing(next(iter(found.values())), list(found), failed=True, only_for=path)

    def _commit_with(self, path: str) -> str | None:
        """Return the revision's commit if it has this file, and None if it does not."""
        try:
            return self.metadata(self._name.revision, path).commit_hash
        except LoadError as error:
            cause = error.__cause__
            is_404 = isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code == 404
            # A mirror may leave out the header that says what is missing.
            if is_404 and type(cause) in (errors.RemoteEntryNotFoundError, errors.HfHubHTTPError):
                return None
            raise

    def _get(
        self, url: str, most_bytes: int, too_large: str, headers: Any = None, **options: Any
    ) -> tuple[bytes, httpx.Response]:
        """Return a body of limited size, following redirects only to the hosts that the caller may reach."""
        hub, data = httpx.URL(constants.ENDPOINT), bytearray()
        headers = build_hf_headers(token=self._token, library_name="tokviz", headers=headers)
        options.setdefault("timeout", constants.HF_HUB_DOWNLOAD_TIMEOUT)
        options.update(follow_redirects=False, retry_on_exceptions=())
        if not self._retry:
            options.update(retry_on_status_codes=())
        for _ in range(_MOST_REDIRECTS):
            with (
                explained(self._name, self._trust),
                http_stream_backoff("GET", url, headers=headers, **options) as response,
            ):
                if not (request := response.next_request):
                    hf_raise_for_status(response)
                    for block in response.iter_bytes():
                        data += block
                        self._check_deadline()
                        if len(data) > most_bytes:
                            raise LoadError(too_large)
                    return bytes(data), response
            url, headers = str(request.url), request.headers  # The token goes only to the same host.
            at_hub = (request.url.scheme, request.url.netloc) == (hub.scheme, hub.netloc)
            if not (at_hub or self._trust.may_download_from(url)):
                raise LoadError(
                    f"A file of {self._name} is kept outside the Hub. Download it, then upload it here."
                )
        raise unavailable(self._name, "it redirects in a circle")

    def _url(self, revision: str, path: str) -> str:
        return hf_hub_url(self._name.repository, path, revision=revision)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise LoadError(self._too_large)

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            raise unavailable(self._name, "the download took too long")


class _NoBar(tqdm):
    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__(*arguments, **options | {"disable": True})
