"""What a caller may use, and what is untrusted. No other code asks whether the server is public."""

import re
from collections.abc import Sequence
from contextvars import ContextVar
from urllib.parse import urlsplit

DEFAULT_TOKENIZER = "openai-community/gpt2"
# Every picker offers these, so tokviz vouches for them.
WELL_KNOWN = (
    DEFAULT_TOKENIZER,
    *("o200k_base", "cl100k_base", "Qwen/Qwen3-0.6B", "deepseek-ai/DeepSeek-V3"),
    *("HuggingFaceTB/SmolLM2-135M-Instruct", "google-bert/bert-base-uncased", "google-t5/t5-small"),
    *("FacebookAI/xlm-roberta-base", "openai/whisper-tiny", "bytes"),
)
TRANSFORMERS = "transformers:"
WHERE_THE_KEY_IS = "Open the address with ?key= that tokviz printed in its terminal when it started."

# The address for which work is being done. Workers and disk are shared out by it.
caller: ContextVar[str] = ContextVar("caller", default="")

_HUB_HOST = re.compile(r"(.+\.)?(huggingface|hf)\.co")


class Trust:
    """What one caller may use.

    The machine's owner may use everything. A guest, who calls a local server without its key, has the
    owner's limits but reaches nothing of the owner's beyond `models/`. In public, the caller is any of many
    visitors.
    """

    def __init__(self, public: bool, guest: bool, tokenizer: str, token_repos: Sequence[str]) -> None:
        self._public = public
        self._owners_choice = tokenizer.removeprefix(TRANSFORMERS)
        self._token_repos = set(map(str.lower, token_repos))
        self._vouched_for = {*map(str.lower, [self._owners_choice, *WELL_KNOWN]), *self._token_repos}

        self.mode = "public" if public else "local"
        self.takes_key = not public
        self.lacks_key = guest and not public

        is_owner = not (public or guest)
        self.may_see_paths = is_owner  # As sources, and in messages.
        self.may_replace_models = is_owner
        self.may_run_code = is_owner
        self.may_call_servers = is_owner  # In `diff`. The page loads its sources first, so it never does.
        self.may_use_hub_account = is_owner  # The owner's login and cache, and any file that they fetch.

        self.may_write_models = not public
        self.may_log_text = not public
        self.may_be_called_by_other_sites = public  # There is no path that another site's page could read.
        self.may_hold_up_others = not public  # With a long text, a long wait or many tokenizers.
        self.may_remove_any_upload = not public
        self.trusts_uploads = not public

    def may_read_path(self, source: str) -> bool:
        """Return whether `source` may be read as a path. In public, only the opening tokenizer may."""
        return self.may_see_paths or (self._public and source == self._owners_choice)

    def may_use_token(self, repository: str) -> bool:
        """Return whether the owner's Hub token may be sent for this repository."""
        return self.may_use_hub_account or repository.lower() in self._token_repos

    def may_use_hub_cache(self, name: str) -> bool:
        """Return whether this repository may be taken from the owner's Hub cache.

        The cache does not say which repositories are private, so a guest gets only the well-known ones.
        """
        return self.may_use_hub_account or (self.lacks_key and name in WELL_KNOWN)

    def may_download_from(self, url: str) -> bool:
        """Return whether a download may be redirected there. In public, only to the Hub's own hosts."""
        address = urlsplit(url)
        is_the_hubs = address.scheme == "https" and _HUB_HOST.fullmatch(address.hostname or "")
        return not self._public or bool(is_the_hubs)

    def trusts_repository(self, name: str) -> bool:
        """Return whether a repository's files may be read outside a worker process.

        `name` includes any revision but main: anyone can put files at `refs/pr/1` of any repository.
        """
        return not self._public or name.lower() in self._vouched_for

    def share_of(self, whole: int, parts: int) -> int:
        """Return how much of a resource one address may have: one of `parts` in public, else all."""
        return max(whole // parts, 1) if self._public else whole
