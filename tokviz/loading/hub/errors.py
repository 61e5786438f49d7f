"""Why the Hub did not give what was asked, in the user's words."""

from typing import TYPE_CHECKING

from tokviz.loading.hub.name import HubName
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import WHERE_THE_KEY_IS, Trust

if TYPE_CHECKING:
    from httpx2 import Response
    from huggingface_hub.errors import HfHubHTTPError

_LONGEST_QUOTE = 300


class HubUnavailable(LoadError):
    """The Hub gave no answer about the repository, so a cached copy may stand in."""


class RepositoryMissing(LoadError):
    """The Hub does not have it, or does not admit to it. The name may be mistyped."""


class PlaceMissing(LoadError):
    """The repository has no such revision, file or folder."""


class RevisionMissing(PlaceMissing):
    """It is the revision."""


def unavailable(name: HubName, cause: str, remedy: str = "Check the network and try again") -> HubUnavailable:
    return HubUnavailable(
        f"{name} is not cached, and the Hub cannot be reached: {cause}. {remedy}, or use a local file."
    )


def impostor(name: HubName) -> HubUnavailable:
    return unavailable(name, "something else answered in its place, as a proxy or a login page does")


def seconds_to_wait(response: "Response") -> int | None:
    """Every answer has a RateLimit header; it counts only when no request is left."""
    from huggingface_hub.utils import parse_ratelimit_headers

    if (limit := parse_ratelimit_headers(response.headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    wait = response.headers.get("Retry-After", "").strip()
    return int(wait) if wait.isdecimal() else None


def busy(response: "Response", name: HubName, trust: Trust) -> HubUnavailable:
    if response.status_code != 429:
        return unavailable(name, f"it answered with error {response.status_code}")
    wait = seconds_to_wait(response)
    return HubUnavailable(
        f"The Hub's rate limit was reached before {name} could be fetched. "
        f"Try again in {'a few minutes' if wait is None else f'{wait} seconds'}, or {_sign_in(trust)}."
    )


def refusal(error: "HfHubHTTPError", name: HubName, trust: Trust) -> LoadError:
    from huggingface_hub import errors

    repository, response, sign_in = name.repository, error.response, _sign_in(trust)
    status, said = response.status_code, _quoted(error.server_message)
    if status in (408, 429) or status >= 500:
        return busy(response, name, trust)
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


def _sign_in(trust: Trust) -> str:
    if trust.may_use_hub_account:
        return "run `hf auth login` or set HF_TOKEN"
    if trust.lacks_key:
        return f"use the owner's Hub token, which needs the server's key. {WHERE_THE_KEY_IS.rstrip('.')}"
    return "upload its tokenizer files"


def _quoted(message: str | None) -> str:
    """A server's words, with nothing that a terminal would act on."""
    words = "".join(filter(str.isprintable, " ".join((message or "").split())))
    return f" ({words[:_LONGEST_QUOTE].rstrip('.')})" if words else ""
