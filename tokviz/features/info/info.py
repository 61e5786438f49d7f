"""A tokenizer's details, checked against its model's rows, template, stop ids and `AutoTokenizer`."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tokviz.core.arrays import shared_prefix
from tokviz.core.details import Details
from tokviz.core.findings import KINDS, WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.core.probes import PROBES
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.chat import Chat, chat
from tokviz.features.chat.control_tokens import stop_finding
from tokviz.features.chat.template import BrokenTemplate
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.loading.objects import IN_MEMORY
from tokviz.runtime.errors import LoadError, TokvizError, Unsupported, library_failure
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.wording import and_more
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped

# A check is named for the kind of finding that it looks for.
ROWS, STOPS, MARKERS = "ids_beyond_model", "stop_not_eos", "split_control_token"
AUTO_TOKENIZER = "auto_tokenizer_differs"

_MEDIA = re.compile(r"image|img|audio|video", re.IGNORECASE)
_ROWS_LISTED = 3

_PROBE = [{"role": "user", "content": "Is it raining?"}, {"role": "assistant", "content": "Not yet."}]
# With one of these findings, there is no stop to compare.
_NO_STOP = {
    "unknown_mask": "the end of a reply cannot be found",
    "no_assistant_tokens": "the template writes no reply",
    "missing_end_of_turn": "the template ends a reply with no stop token",
}
_NO_TEMPLATE = "there is no chat template"
_STOPS_LISTED = 6

_EVERYDAY = ("Hello world", "In 2031, it's 7.", "one\ntwo", "one\n\n2. two", "bay  7", "if a:\n    b = 1")
_DECODED = ("a cat", "a cat 🦦", "café 中文")  # Without double letters, which a CTC class merges on purpose.
_ADDED_TRIED = 8
_IDS_LISTED = 12


@dataclass(frozen=True)
class Check:
    """Whether one check could run, and on what."""

    kind: str
    ran: bool
    message: str  # What was compared, or why nothing was.


Outcome = list[Check | Finding]  # The checks that were tried, and what they found.


@dataclass(frozen=True, kw_only=True)
class Info(Details, Drawable):
    """A tokenizer's details, with the checks of it against its model's files."""

    stop_ids: list[int]
    stops_stated_in: str | None
    model_vocab_size: int | None
    checks: list[Check] = field(repr=False)  # Without findings, only those that ran are an all-clear.
    findings: list[Finding]  # Warnings come first.

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.findings)

    def _blocks(self) -> Any:
        from tokviz.features.info.report import OTHERS_IN_A_NOTEBOOK, info_report

        return info_report(self, OTHERS_IN_A_NOTEBOOK)


def info(tokenizer: Source, *, access: Access | None = None) -> Info:
    """Describe a tokenizer, and check it against its model's folder or GGUF file."""
    access = access or Access.local()
    loaded = load_with(tokenizer, access)
    profile = loaded.profile
    outcome = _run_checks(loaded, access)
    findings = [each for each in outcome if isinstance(each, Finding)]
    return Info(
        **vars(loaded.details),
        stop_ids=list(profile.stop_ids),
        stops_stated_in=profile.stops_stated_in,
        model_vocab_size=profile.model_vocab_size,
        checks=[each for each in outcome if isinstance(each, Check)],
        findings=sorted(findings, key=lambda finding: finding.severity != WARNING),
    )


def _run_checks(tokenizer: Tokenizer, access: Access) -> Outcome:
    """Run every check. Those that encode text run in a worker for an untrusted tokenizer, which may hang."""
    outcome = [*map(_unreadable, tokenizer.profile.unreadable_files), *_check_model_rows(tokenizer)]
    if tokenizer.trusted:
        return outcome + _probed(tokenizer, access)
    try:
        return outcome + pool.run(budgets.untrusted(access.settings), _probed, tokenizer, access)
    except TokvizError as error:
        return outcome + _failed([STOPS, MARKERS, AUTO_TOKENIZER], "The probes did not finish.", error)


def _probed(tokenizer: Tokenizer, access: Access) -> Outcome:
    return (
        _check_template(tokenizer, access)
        + check_auto_tokenizer(tokenizer, access)
        + _check_decoding(tokenizer)
    )


def _unreadable(name: str) -> Finding:
    return Finding.of(
        "check_failed",
        f"{name} cannot be read: it is no JSON object, or its eos_token_id is not an id or a list of ids. "
        "Fix it, or download it again.",
    )


def _not_run(kinds: Sequence[str], why: str) -> Outcome:
    """Return the outcome of checks that have nothing to look at, which may be fine."""
    return [Check(kind, False, why) for kind in kinds]


def _lacking_files(tokenizer: Tokenizer, why: str) -> str:
    """Return `why` a check lacks its file, or the reason for a tokenizer that came as an object.

    The folder that an object came from is not read: its model may have been changed in memory too.
    """
    if tokenizer.source.endswith(IN_MEMORY):
        return "an object has no model files; save it with its model, and name that folder"
    return why


def _failed(kinds: Sequence[str], what: str, cause: object) -> Outcome:
    """Return the outcome of checks that broke. That is a warning, so that it cannot pass a gate."""
    return [*_not_run(kinds, "it failed"), Finding.of("check_failed", f"{what} {cause}")]


def _check_model_rows(tokenizer: Tokenizer) -> Outcome:
    """Check that the model has a row for every id. Spare rows are normal: models round their size up."""
    rows, vocab = tokenizer.profile.model_vocab_size, tokenizer.vocab
    if rows is None:
        return _not_run(
            [ROWS], _lacking_files(tokenizer, "no config.json or GGUF metadata states vocab_size")
        )
    check = Check(ROWS, True, f"{rows:,}, for ids up to {len(vocab.pieces) - 1:,}")
    beyond = (np.flatnonzero(vocab.used[rows:]) + min(rows, len(vocab.pieces))).tolist()
    if not beyond:
        return [check]
    listed = [f"{vocab.piece(each)[:40]} ({each})" for each in beyond[:_ROWS_LISTED]]
    harmless = all(_is_placeholder(tokenizer, each) for each in beyond)
    resize = f"call model.resize_token_embeddings({len(vocab.pieces)}) and save the model"
    remedy = (
        f"Some models are published so, with a placeholder that plain text never needs. To use it, {resize}."
        if harmless
        else f"Such an id is an index error in the model: {resize}, or use the tokenizer that came with it."
    )
    problem = f"The model's vocab_size is {rows:,}, so it has no row for {and_more(listed, len(beyond))}."
    return [check, Finding.of(ROWS, f"{problem} {remedy}", harmless=harmless)]


def _is_placeholder(tokenizer: Tokenizer, token_id: int) -> bool:
    """Return whether plain text never needs a token, as Gemma's `<image_soft_token>` or BART's `<mask>`."""
    piece, roles = tokenizer.vocab.piece(token_id), tokenizer.profile.roles
    is_media = token_id in tokenizer.vocab.added_ids and bool(_MEDIA.search(piece))
    return is_media or piece == roles.get("mask_token")


def _check_template(tokenizer: Tokenizer, access: Access) -> Outcome:
    """Check that the chat template fits the vocabulary and the stop ids, by a probe chat's findings."""
    names = tokenizer.profile.chat_templates
    if not names:
        return _check_eos(tokenizer) + _not_run([MARKERS], _NO_TEMPLATE)
    try:
        probe = chat(
            _PROBE, tokenizer, template="default" if "default" in names else min(names), access=access
        )
    except (BrokenTemplate, Stopped, pool.Busy) as error:
        return _failed([STOPS, MARKERS], "A probe chat was not rendered.", error)
    except TokvizError as error:  # A reranker's or a translator's template takes only input of its own.
        return _not_run([STOPS, MARKERS], f"a plain chat was not rendered. {error}")
    split = any(each.kind == MARKERS for each in probe.findings)
    markers = Check(MARKERS, True, f"{'some' if split else 'none'} cut in a probe chat")
    # The probe's tokens mean nothing to a reader.
    findings = [replace(each, tokens=()) for each in probe.findings if KINDS[each.kind].about_tokenizer]
    return [_stops(tokenizer, probe), markers, *findings]


def _check_eos(tokenizer: Tokenizer) -> Outcome:
    """Check that a model without a chat template stops at `eos_token`, which ends its training texts."""
    profile = tokenizer.profile
    eos = tokenizer.vocab.id_of(profile.roles.get("eos_token", ""))
    if eos is None or not profile.stop_ids:
        return _not_run([STOPS], _NO_TEMPLATE)
    if eos in profile.stop_ids:
        return [_stops_compared(tokenizer)]
    return [_stops_compared(tokenizer), stop_finding(tokenizer, profile.stop_ids, "A text ends", eos, [])]


def _stops(tokenizer: Tokenizer, probe: Chat) -> Check:
    """Return whether the probe's end of turn could be compared with the model's stop ids."""
    kinds = {each.kind for each in probe.findings}
    if STOPS not in kinds and (why := next((why for kind, why in _NO_STOP.items() if kind in kinds), None)):
        return Check(STOPS, False, why)
    if not tokenizer.profile.stop_ids:
        why = "no generation_config.json, config.json or GGUF metadata states them"
        return Check(STOPS, False, _lacking_files(tokenizer, why))
    return _stops_compared(tokenizer)


def _stops_compared(tokenizer: Tokenizer) -> Check:
    profile, vocab = tokenizer.profile, tokenizer.vocab
    named = [
        f"{vocab.piece(each)[:40] if each in vocab else 'no token'} {each}"
        for each in profile.stop_ids[:_STOPS_LISTED]
    ]
    return Check(STOPS, True, f"{and_more(named, len(profile.stop_ids))}, from {profile.stops_stated_in}")


def check_auto_tokenizer(tokenizer: Tokenizer, access: Access) -> Outcome:
    """Check that `AutoTokenizer`, which rebuilds some pipelines from their class, gives the file's ids."""
    remedy = f"If you train or serve with transformers, name {TRANSFORMERS}{tokenizer.source} to see its ids."
    # No probes here: which texts a word segmenter changes depends on the vocabulary, and they may miss all.
    if omitted := tokenizer.backend.auto_tokenizer_omits:
        check = Check(AUTO_TOKENIZER, True, "it leaves out a step")
        return [check, Finding.of(AUTO_TOKENIZER, f"{omitted} {remedy}")]
    ask = tokenizer.backend.auto_tokenizer_ids
    if ask is None:
        if tokenizer.backend.library == "transformers" and not tokenizer.source.endswith(IN_MEMORY):
            return [Check(AUTO_TOKENIZER, True, "these ids are its own")]
        why = "this is no tokenizer.json with a transformers configuration"
        return _not_run([AUTO_TOKENIZER], _lacking_files(tokenizer, why))
    everyday = [*_EVERYDAY, *_beside_markers(tokenizer)]
    texts = [*everyday, *_unusual(tokenizer)]
    try:
        theirs, ours = ask(texts), [tokens.ids.tolist() for tokens in tokenizer.encode_batch(texts)]
    except Unsupported as error:
        return _not_run([AUTO_TOKENIZER], str(error))
    except TokvizError as error:
        hides_path = isinstance(error, LoadError) and not access.settings.trust.may_see_paths
        cause = "It fails on these files. Run tokviz info on them to see why." if hides_path else error
        return _failed([AUTO_TOKENIZER], "The ids were not compared with AutoTokenizer's.", cause)
    differing = [index for index in range(len(texts)) if ours[index] != theirs[index]]
    verdict = f"other ids in {len(differing):,} of" if differing else "the same ids in all"
    check = Check(AUTO_TOKENIZER, True, f"{verdict} {len(texts):,} probes")
    if not differing:
        return [check]
    first, harmless = differing[0], differing[0] >= len(everyday)
    file_ids, class_ids = _around_difference(ours[first], theirs[first])
    if harmless:
        remedy = f"Everyday English agrees. {remedy}"
    message = (
        f"For {json.dumps(texts[first], ensure_ascii=False)}, tokenizer.json gives {file_ids} and "
        f"AutoTokenizer {class_ids}. {remedy}"
    )
    return [check, Finding.of(AUTO_TOKENIZER, message, harmless=harmless)]


def _check_decoding(tokenizer: Tokenizer) -> Outcome:
    """Return a finding if the class's own `decode` garbles ids that spell their text exactly."""
    if tokenizer.backend.library != "transformers":
        return []
    for tokens in tokenizer.encode_batch(_DECODED, add_special=False):
        try:
            with library_failure(LoadError, "{cause}"):
                decoded = tokenizer.backend.library_decode(tokens.ids.tolist()) if tokens.exact else None
        except LoadError as error:
            return [Finding.of("check_failed", f"Its class's decode fails on its own ids: {error}")]
        if decoded is not None and decoded.strip() != tokens.text:
            message = (
                f"The ids of {tokens.text!r} spell it exactly, but the class's own decode gives "
                f"{decoded[:80]!r}, so it garbles what the model writes. Load it with another class."
            )
            return [Finding.of(AUTO_TOKENIZER, message)]
    return []


def _beside_markers(tokenizer: Tokenizer) -> list[str]:
    """Return probes around the tokens that the template writes. Phi-3's readings differ only there."""
    vocab, profile = tokenizer.vocab, tokenizer.profile
    templates = "".join(profile.chat_templates.values())
    names = [name for name in map(vocab.piece, sorted(vocab.special_ids)[:2000]) if name in templates]
    if templates and (eos := profile.roles.get("eos_token")):
        names.insert(0, eos)
    return _around(names)


def _unusual(tokenizer: Tokenizer) -> list[str]:
    """Return probes beyond everyday English, the shortest first, so that the example is short."""
    added = sorted(tokenizer.vocab.added_ids)
    ends = [*added[: _ADDED_TRIED // 2], *added[-_ADDED_TRIED // 2 :]]
    words = sorted({word for probe in PROBES.values() for word in probe.split()}, key=lambda w: (len(w), w))
    return [" a", "a ", "a\n", *_around(list(map(tokenizer.vocab.piece, ends))), *words, *PROBES.values()]


def _around(names: list[str]) -> list[str]:
    """Return texts that put each of the first few names before a line end, a word and a space."""
    tried = [name for name in dict.fromkeys(names) if len(name) < 100][:_ADDED_TRIED]
    return [text for name in tried for text in (f"{name}\nHi", f"{name}Hi", f"Hi {name} there")]


def _around_difference(ours: list[int], theirs: list[int]) -> tuple[str, str]:
    """Return both lists of ids as text, cut to where they first differ if they are long."""
    shared = shared_prefix(ours, theirs)
    start = max(shared - 2, 0) if max(len(ours), len(theirs)) > _IDS_LISTED else 0

    def excerpt(ids: list[int]) -> str:
        end = start + _IDS_LISTED
        before, after = "…, " if start else "", ", …" if len(ids) > end else ""
        return f"[{before}{', '.join(map(str, ids[start:end]))}{after}]"

    return excerpt(ours), excerpt(theirs)
