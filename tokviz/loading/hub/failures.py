"""Tell the cause and the remedy of a failed request to the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def explained(name: HubName, trust: Trust) -> Iterator[None]:
    """Turn a failed request into a LoadError that it is the cause of. A disk's error passes."""
    try:
        yield
    except errors.HfHubHTTPError as error:
        raise _refusal_error(error, name, trust) from error
    except httpx.TimeoutException as error:
        remedy = "Check the network, raise HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT if it is slow"
        raise unavailable(name, "it did not answer in time", remedy) from error
    except (httpx.HTTPError, httpx.InvalidURL, errors.LocalEntryNotFoundError) as error:
        raise unavailable(name, "the connection failed") from error
    except OSError as error:
        if error.errno:
            raise
        raise impostor(name) from error  # A file of the wrong size, or without the Hub's headers.


def _refusal_error(error: errors.HfHubHTTPError, name: HubName, trust: Trust) -> LoadError:
    """Return the error for an HTTP error from the Hub, with its cause and remedy."""
    repository, response, sign_in = name.repository, error.response, _sign_in_remedy(trust)
    status, said = response.status_code, _quoted(error.server_message)
    if response.headers.get("X-Error-Code") == "EgressLimitReached":
        return HubUnavailable(f"The Hub's download allowance is used up{said}. Try {name} again later.")
    if status == 429:
        limit = parse_ratelimit_headers(response.headers)
        wait = f"{limit.reset_in_seconds} seconds" if limit and not limit.remaining else "a few minutes"
        return HubUnavailable(
            f"The Hub's rate limit was reached before {name} was fetched. Try again in {wait}, or {sign_in}."
        )
    if status == 408 or status >= 500:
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
