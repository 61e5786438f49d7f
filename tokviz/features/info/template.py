"""Does the chat template fit the vocabulary and the stop ids? A probe chat's own findings tell."""

from tokviz.core.findings import KINDS, Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.chat import Chat, chat
from tokviz.features.chat.template import BrokenTemplate
from tokviz.features.info.outcome import Check, Outcome, failed, lacking_files, not_run
from tokviz.loading.access import Access
from tokviz.runtime.errors import TokvizError
from tokviz.runtime.workers.pool import Busy
from tokviz.runtime.workers.worker import Stopped

STOPS, MARKERS = "stop_not_eos", "split_control_token"
_PROBE = [{"role": "user", "content": "Is it raining?"}, {"role": "assistant", "content": "Not yet."}]
# With one of these findings, there is no stop to compare.
_NO_STOP = {
    "unknown_mask": "the end of a reply cannot be found",
    "no_assistant_tokens": "the template writes no reply",
    "missing_end_of_turn": "the template ends a reply with no stop token",
}
_LISTED = 6


def check_template(tokenizer: Tokenizer, access: Access) -> Outcome:
    names = tokenizer.profile.chat_templates
    if not names:
        return not_run([STOPS, MARKERS], "there is no chat template")
    try:
        probe = chat(
            _PROBE, tokenizer, template="default" if "default" in names else min(names), access=access
        )
    except (BrokenTemplate, Stopped, Busy) as error:
        return failed([STOPS, MARKERS], "A probe chat was not rendered.", error)
    except TokvizError as error:  # A reranker's or a translator's template takes only input of its own.
        return not_run([STOPS, MARKERS], f"a plain chat was not rendered. {error}")
    split = any(each.kind == MARKERS for each in probe.findings)
    return Outcome(
        [
            _stops(tokenizer, probe),
            Check(MARKERS, True, f"{'some' if split else 'none'} cut in a probe chat"),
        ],
        [
            Finding(each.kind, each.severity, each.message)  # The probe's places mean nothing to a reader.
            for each in probe.findings
            if KINDS[each.kind].about_tokenizer
        ],
    )


def _stops(tokenizer: Tokenizer, probe: Chat) -> Check:
    profile, vocab, kinds = tokenizer.profile, tokenizer.vocab, {each.kind for each in probe.findings}
    if STOPS not in kinds and (why := next((why for kind, why in _NO_STOP.items() if kind in kinds), None)):
        return Check(STOPS, False, why)
    if not profile.stop_ids:
        why = "no generation_config.json, config.json or GGUF metadata states them"
        return Check(STOPS, False, lacking_files(tokenizer, why))
    named = [
        f"{vocab.piece(each)[:40] if each in vocab else 'no token'} {each}"
        for each in profile.stop_ids[:_LISTED]
    ]
    more = f" and {len(profile.stop_ids) - _LISTED:,} more" * (len(profile.stop_ids) > _LISTED)
    return Check(STOPS, True, f"{', '.join(named)}{more}, from {profile.stops_stated_in}")
