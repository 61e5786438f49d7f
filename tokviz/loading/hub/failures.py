"""Tell the cause and the remedy of a failed request to the Hub, and whether to make it again."""

from huggingface_hub import errors
from huggingface_hub.utils import httpx, parse_ratelimit_headers

from tokviz.loading.hub.name import (
    HubName,
    HubUnavailable,
    RepositoryMissing,
    RevisionMissing,
    impostor,
    unavailable,
)
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import WHERE_THE_KEY_IS, Trust

_LONGEST_QUOTE = 300


def explained(error: BaseException, name: HubName, trust: Trust) -> LoadError | None:
    """Return the error to show for a failed request, or None if the fault is not the network's."""
    match error:
        case errors.HfHubHTTPError():
            return _refusal_error(error, name, trust)
        case httpx.TimeoutException():
            remedy = "Check the network, raise HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT if it is slow"
            return unavailable(name, "it did not answer in time", remedy)
        case httpx.TooManyRedirects():
            return unavailable(name, "it redirects in a circle")
        case httpx.HTTPError() | httpx.InvalidURL():
            return unavailable(name, "the connection failed")
        case errors.FileMetadataError() | OSError(errno=None):  # The latter is a file of the wrong size.
            return impostor(name)
    return None


def seconds_until_retry(error: BaseException, retries: int) -> int | None:
    """Return how long to wait before the next try, or None if the failure is not one that passes."""
    if isinstance(error, errors.HfHubHTTPError) and _is_busy(error.response):
        asked = _seconds_to_wait(error.response)
        return asked + 1 if asked else 2**retries
    return (
        2**retries
        if isinstance(error, httpx.ReadTimeout | httpx.ReadError | httpx.RemoteProtocolError)
        else None
    )


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code in (408, 429) or response.status_code >= 500


def _seconds_to_wait(response: httpx.Response) -> int | None:
    """Return how long the Hub asks to wait. Its RateLimit header counts only if no request is left."""
    if (limit := parse_ratelimit_headers(response.headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    wait = response.headers.get("Retry-After", "").strip()
    return int(wait) if wait.isdecimal() else None


def _refusal_error(error: errors.HfHubHTTPError, name: HubName, trust: Trust) -> LoadError:
    """Return the error for an HTTP error from the Hub, with its cause and remedy."""
    repository, response, sign_in = name.repository, error.response, _sign_in_remedy(trust)
    status, said = response.status_code, _quoted(error.server_message)
    if response.headers.get("X-Error-Code") == "EgressLimitReached":
        return HubUnavailable(f"The Hub's download allowance is used up{said}. Try {name} again later.")
    if status == 429:
        wait = _seconds_to_wait(response)
        return HubUnavailable(
            f"The Hub's rate limit was reached before {name} could be fetched. "
            f"Try again in {'a few minutes' if wait is None else f'{wait} seconds'}, or {sign_in}."
        )
    if _is_busy(response):
        return unavailable(name, f"it answered with error {status}")
    match error:
        case errors.GatedRepoError():
            return LoadError(
                f"{repository} is gated{said}. Accept its terms at https://huggingface.co/{repository}, "
                f"then {sign_in}."
            )
        case errors.DisabledRepoError():
            return LoadError(f"{repository} has been disabled on the Hub. Use another repository.")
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
