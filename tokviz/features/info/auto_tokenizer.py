"""Does `AutoTokenizer`, which rebuilds some pipelines from their class, give the ids of the file?"""

import json

from tokviz.core.arrays import shared_prefix
from tokviz.core.findings import Finding
from tokviz.core.probes import PROBES
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.info.outcome import Check, Outcome, failed, lacking_files, not_run
from tokviz.loading.access import Access
from tokviz.loading.objects import IN_MEMORY
from tokviz.runtime.errors import LoadError, TokvizError, Unsupported
from tokviz.runtime.trust import TRANSFORMERS

AUTO_TOKENIZER = "auto_tokenizer_differs"
_EVERYDAY = ("Hello world", "In 2031, it's 7.", "one\ntwo", "one\n\n2. two", "bay  7", "if a:\n    b = 1")
_ADDED_TRIED = 8
_IDS_LISTED = 12


def check_auto_tokenizer(tokenizer: Tokenizer, access: Access) -> Outcome:
    remedy = f"If you train or serve with transformers, name {TRANSFORMERS}{tokenizer.source} to see its ids."
    # No probes here: which texts a word segmenter changes depends on the vocabulary, and they may miss all.
    if omitted := tokenizer.backend.auto_tokenizer_omits:
        check = Check(AUTO_TOKENIZER, True, "it leaves out a step")
        return Outcome([check], [Finding.of(AUTO_TOKENIZER, f"{omitted} {remedy}")])
    ask = tokenizer.backend.auto_tokenizer_ids
    if ask is None:
        if tokenizer.backend.library == "transformers" and not tokenizer.source.endswith(IN_MEMORY):
            return Outcome([Check(AUTO_TOKENIZER, True, "these ids are its own")])
        why = "this is no tokenizer.json with a transformers configuration"
        return not_run([AUTO_TOKENIZER], lacking_files(tokenizer, why))
    everyday = [*_EVERYDAY, *_beside_markers(tokenizer)]
    texts = [*everyday, *_unusual(tokenizer)]
    try:
        theirs, ours = ask(texts), [tokens.ids.tolist() for tokens in tokenizer.encode_batch(texts)]
    except Unsupported as error:
        return not_run([AUTO_TOKENIZER], str(error))
    except TokvizError as error:
        hides_path = isinstance(error, LoadError) and not access.settings.trust.may_see_paths
        cause = "It fails on these files. Run tokviz info on them to see why." if hides_path else error
        return failed([AUTO_TOKENIZER], "The ids were not compared with AutoTokenizer's.", cause)
    differing = [place for place in range(len(texts)) if ours[place] != theirs[place]]
    verdict = f"other ids in {len(differing):,} of" if differing else "the same ids in all"
    checks = [Check(AUTO_TOKENIZER, True, f"{verdict} {len(texts):,} probes")]
    if not differing:
        return Outcome(checks)
    first, harmless = differing[0], differing[0] >= len(everyday)
    file_ids, class_ids = _around_difference(ours[first], theirs[first])
    message = (
        f"For {json.dumps(texts[first], ensure_ascii=False)}, tokenizer.json gives {file_ids} and "
        f"AutoTokenizer {class_ids}. {'Everyday English agrees. ' * harmless}{remedy}"
    )
    return Outcome(checks, [Finding.of(AUTO_TOKENIZER, message, harmless=harmless)])


def _beside_markers(tokenizer: Tokenizer) -> list[str]:
    """Phi-3's two readings differ only in the white space after the tokens that its template writes."""
    vocab, profile = tokenizer.vocab, tokenizer.profile
    templates = "".join(profile.chat_templates.values())
    names = [name for name in map(vocab.piece, sorted(vocab.special_ids)[:2000]) if name in templates]
    if templates and (eos := profile.roles.get("eos_token")):
        names.insert(0, eos)
    return _around(names)


def _unusual(tokenizer: Tokenizer) -> list[str]:
    """The shortest come first, so that the example is short."""
    added = sorted(tokenizer.vocab.added_ids)
    ends = [*added[: _ADDED_TRIED // 2], *added[-_ADDED_TRIED // 2 :]]
    words = sorted({word for probe in PROBES.values() for word in probe.split()}, key=lambda w: (len(w), w))
    return [" a", "a ", "a\n", *_around(list(map(tokenizer.vocab.piece, ends))), *words, *PROBES.values()]


def _around(names: list[str]) -> list[str]:
    tried = [name for name in dict.fromkeys(names) if len(name) < 100][:_ADDED_TRIED]
    return [text for name in tried for text in (f"{name}\nHi", f"{name}Hi", f"Hi {name} there")]


def _around_difference(ours: list[int], theirs: list[int]) -> tuple[str, str]:
    shared = shared_prefix(ours, theirs)
    start = max(shared - 2, 0) if max(len(ours), len(theirs)) > _IDS_LISTED else 0

    def excerpt(ids: list[int]) -> str:
        end = start + _IDS_LISTED
        return f"[{'…, ' * (start > 0)}{', '.join(map(str, ids[start:end]))}{', …' * (len(ids) > end)}]"

    return excerpt(ours), excerpt(theirs)
