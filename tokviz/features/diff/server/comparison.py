"""Set a tokenizer against a server, and compare what plain texts do not show: prompts and special tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tokviz.core.details import NamedToken
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.compare.each_tokenizer import load_all
from tokviz.features.diff.chats import (
    PROBE_PROMPTS,
    ChatDifference,
    differing_cuts,
    excerpts,
    render_prompts,
)
from tokviz.features.diff.groups import Example
from tokviz.features.diff.server.backend import ServerBackend
from tokviz.features.diff.server.causes import Cause, cut_cause, prompt_cause
from tokviz.features.diff.server.connection import Refused, connection_to
from tokviz.features.diff.server.protocols import server_at
from tokviz.features.diff.vocab import SpecialDifference
from tokviz.loading.access import Access
from tokviz.loading.load import Source
from tokviz.loading.sources import SERVER
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings


@contextmanager
def server_comparison(first: Source, second: Source, access: Access) -> Iterator["ServerComparison | None"]:
    """Yield the comparison for as long as its server may be asked, or None if neither source is a server."""
    sources = [each.strip() for each in (first, second) if isinstance(each, str)]
    servers = [each for each in sources if each.startswith(SERVER)]
    if not servers or not access.settings.trust.may_call_servers:  # Loading then refuses the source.
        yield None
        return
    if len(servers) > 1:
        raise InputError("Both sources are servers. Compare each of them with the model's tokenizer.")
    is_first = isinstance(first, str) and first.strip() == servers[0]
    with connection_to(servers[0].removeprefix(SERVER).strip(), access.settings.max_server_seconds) as link:
        server = server_at(link)
        local = load_all([second if is_first else first], access)[0].on_library
        yield ServerComparison(local, servers[0], ServerBackend(server, local, is_first), is_first)


class ServerComparison:
    """A local tokenizer and a server, in the order in which they were named."""

    def __init__(self, local: Tokenizer, source: str, backend: ServerBackend, is_first: bool) -> None:
        self._local, self._backend, self._is_first = local, backend, is_first
        self._served = Tokenizer(source, backend).on_library
        self._served.ink = local.ink  # Its own would ask the server about every character.
        self.sides = self._ordered(local, self._served)
        self.counterpart = backend.counterpart
        self._causes: list[Cause | None] = []

    def setup(self, examples: list[Example], settings: Settings, notes: list[str]) -> dict[str, Any]:
        """Return the fields of a `Difference` that are not about the texts. Refusals are added to `notes`."""
        for example in examples:
            tokens = self._ordered(example.first_tokens, example.second_tokens)
            self._causes.append(cut_cause(self._backend, *tokens))
        chats, has_templates, answered = [], bool(self._local.profile.chat_templates), False
        for probe, (template, text) in render_prompts(self._local, settings).items():
            try:
                ids = self._backend.ids_of(self._backend.server.chat(PROBE_PROMPTS[probe]))
                answered = True
            except Refused as refusal:
                if refusal.status not in (400, 500):  # Those of a template that is missing or fails.
                    raise
                ids = None
                if text is not None and str(refusal) not in notes:
                    notes.append(str(refusal))
            if difference := self._chat_difference(probe, template, text, ids):
                chats.append(difference)
        if has_templates and not answered and not chats:  # Nothing shows that they do the same.
            chats.append(ChatDifference("Every probe", "default", None, None))
        return {
            "server": self._backend.library,
            "vocabulary": None,
            "special_tokens": self._role_differences() or None,
            "chats_differ": bool(chats) if has_templates or answered else None,
            "chats": chats,
            "has_template": self._ordered(has_templates, answered),
            "causes": self._likely_causes(),
        }

    def _chat_difference(
        self, probe: str, template: str, text: str | None, theirs: list[int] | None
    ) -> ChatDifference | None:
        """Return where the server's ids for a prompt differ from the local text's, and note the cause."""
        local, backend = self._local, self._backend
        their_text = None if theirs is None else self._served.decode(theirs)
        if text is not None and theirs is not None:
            tokens = [each.encode(text, add_special=False) for each in (local, self._served)]
            ours, expected = (each.ids.tolist() for each in tokens)
            if ours == theirs:
                return None
            source = local.profile.chat_templates[template]
            self._causes.append(prompt_cause(local, backend, source, expected, theirs))
            self._causes.append(cut_cause(backend, *tokens))
            if theirs == expected or text == their_text:
                cuts = differing_cuts((local.vocab, ours), (backend.vocab, theirs))
                return ChatDifference(probe, template, *self._ordered(*cuts), only_ids=True)
        if text == their_text:
            return None
        return ChatDifference(probe, template, *excerpts(*self._ordered(text, their_text)))

    def _role_differences(self) -> list[SpecialDifference]:
        """Return the roles that both sides name, and name otherwise. A GGUF may name an unused BOS."""
        ours, differences = self._local.details.special_tokens, []
        for role, name in self._backend.server.roles.items():
            if role in ours and ours[role].token != name:
                (ids,) = self._backend.encode([name], True)
                theirs = NamedToken(name, int(ids[0]) if len(ids) == 1 else None)
                differences.append(SpecialDifference(role, *self._ordered([ours[role]], [theirs])))
        return differences

    def _likely_causes(self) -> list[Cause]:
        """Return the first cause of each kind. Another vocabulary is reason enough for other cuts."""
        by_kind: dict[str, Cause] = {}
        for cause in filter(None, self._causes):
            by_kind.setdefault(cause.kind, cause)
        if "other_vocabulary" in by_kind:
            by_kind.pop("other_pre_tokenizer", None)
        return list(by_kind.values())

    def _ordered(self, local: Any, served: Any) -> tuple[Any, Any]:
        """Return a value of each side in the sides' order, or, given that order, with the local one first."""
        return (served, local) if self._is_first else (local, served)
