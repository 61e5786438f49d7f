"""What the same text costs in each language: the built-in sample, or a folder with one file a language."""

import dataclasses
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import regex

from tokviz.core.arrays import code_points, text_of
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.inputs import Inputs
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import corpus_of
from tokviz.features.compare.each_tokenizer import Failed, Sources, Step, for_each_tokenizer
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING, read_text
from tokviz.runtime.wording import Report, and_more, option, pluralize, silent

Paths = str | Path | Sequence[str | Path]

SAMPLE = Path(__file__).parent / "sample"

# FLORES-200's codes for the languages of the sample.
NAMES = {
    "amh_Ethi": "Amharic",
    "arb_Arab": "Arabic",
    "ben_Beng": "Bengali",
    "deu_Latn": "German",
    "ell_Grek": "Greek",
    "eng_Latn": "English",
    "fra_Latn": "French",
    "guj_Gujr": "Gujarati",
    "heb_Hebr": "Hebrew",
    "hin_Deva": "Hindi",
    "hye_Armn": "Armenian",
    "ind_Latn": "Indonesian",
    "ita_Latn": "Italian",
    "jpn_Jpan": "Japanese",
    "kat_Geor": "Georgian",
    "kor_Hang": "Korean",
    "mya_Mymr": "Burmese",
    "pes_Arab": "Persian",
    "pol_Latn": "Polish",
    "por_Latn": "Portuguese",
    "rus_Cyrl": "Russian",
    "spa_Latn": "Spanish",
    "swh_Latn": "Swahili",
    "tam_Taml": "Tamil",
    "tel_Telu": "Telugu",
    "tha_Thai": "Thai",
    "tur_Latn": "Turkish",
    "ukr_Cyrl": "Ukrainian",
    "urd_Arab": "Urdu",
    "vie_Latn": "Vietnamese",
    "zho_Hans": "Chinese",
}
_ENGLISH = ("eng_Latn", "eng", "en")
# Names that differ in one of these, as en.dev and en.devtest do, are of the same language.
_NO_CODE = frozenset(["txt", "md", "gz", "bak", "train", "dev", "devtest", "valid", "test", "jsonl", "csv"])
_NO_LANGUAGE = ("readme", "license", "licence")
# Parallel files may differ by a line, such as a title, or by this share of their lines.
_LINES_MAY_DIFFER = 0.01  # FLORES' dev and devtest, which share no sentence, differ by 1.5%.
# Compressed, translations are of a size whatever their script: FLORES' Burmese is 1.7 times its English.
_SIZES_MAY_DIFFER = 3
_SMALLEST_SIZE = 100  # Bytes. A few words tell nothing.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


@dataclass(frozen=True)
class Cost:
    """What one language's text costs under one tokenizer."""

    tokenizer: str
    language: str
    name: str  # The language's name, or else its code.
    tokens: int
    premium: float | None  # Tokens over those of the reference. None without one, or if not parallel.
    bytes_per_token: float | None
    unknown_ratio: float
    lost_ratio: float  # The share of the characters that became unknown or were dropped.
    lost_bytes: int  # Their size as UTF-8.
    flagged: bool  # There are some, so the count is not that of the whole text.
    cheapest: bool = False  # Not flagged, and no tokenizer is known to need fewer tokens.


@dataclass(frozen=True)
class Costs(Drawable):
    """The cost of each language under each tokenizer."""

    reference: str | None  # None if no file is English, and no other was named.
    model_translated: bool  # True for the built-in sample.
    texts: dict[str, str] = dataclasses.field(repr=False)  # By language, the reference first.
    by_tokenizer: list[list[Cost]]  # Each in the order of `texts`.
    failed: list[Failed]
    no_premium: dict[str, str]  # Why a language has none, by its code.
    notes: list[str]  # How the files were read.

    @property
    def rows(self) -> list[Cost | Failed]:
        return [*(cost for costs in self.by_tokenizer for cost in costs), *self.failed]

    @property
    def by_language(self) -> list[tuple[Cost, ...]]:
        return list(zip(*self.by_tokenizer, strict=True))

    def _blocks(self) -> Any:
        from tokviz.features.languages.report import languages_notebook_report

        return languages_notebook_report(self)


class _Translation(NamedTuple):
    text: str
    lines: int = 0  # Its rows, or those of its lines that are not blank.
    size: int = 0  # Its bytes when it is compressed.


def languages(
    sources: Sources,
    corpus: Paths | None = None,
    *,
    reference: str | None = None,
    field: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    plain: bool = False,
    access: Access | None = None,
    report: Report = silent,
) -> Costs:
    """Count the tokens of each file of a parallel corpus, or else of the model-translated built-in sample."""
    if corpus is None:
        found, notes = {code: _Translation(text) for code, text in sample_texts().items()}, list[str]()
    else:
        found, notes = _translations(corpus, ReadOptions(field=field, encoding=encoding, plain=plain))
    base = _reference_among(list(found), reference)
    codes = sorted(found, key=lambda code: (code != base, NAMES.get(code, code)))
    texts = {code: found[code].text for code in codes}
    no_premium = {code: reason for code in codes if (reason := _why_no_premium(code, base, found))}

    def costs(tokenizer: Tokenizer, step: Step) -> list[Cost]:
        counted: list[Cost] = []
        for code, text in texts.items():
            tokens = tokenizer.encode(text, add_special=False)
            reference_count = counted[0].tokens if counted else len(tokens)
            counted.append(_cost(code, tokens, 0 if code in no_premium else reference_count))
            step(len(counted) / len(texts))
        return counted

    rows = for_each_tokenizer(sources, access, costs, report)
    failed = [row for row in rows if isinstance(row, Failed)]
    ranked = _ranked([row for row in rows if isinstance(row, list)])
    return Costs(base, corpus is None, texts, ranked, failed, no_premium, notes)


def _why_no_premium(code: str, base: str | None, found: dict[str, _Translation]) -> str | None:
    if base is None:
        return (
            f"There is no premium, since no file is named {', '.join(_ENGLISH[:-1])} or {_ENGLISH[-1]}. "
            f"Name the language to measure against with {option('reference')}."
        )
    lines, expected = found[code].lines, found[base].lines
    smaller, larger = sorted([found[code].size, found[base].size])
    if abs(lines - expected) > max(1, _LINES_MAY_DIFFER * expected):
        cause = f"it has {pluralize(lines, 'line')} and {base} has {expected:,}"
    elif larger > _SIZES_MAY_DIFFER * max(smaller, _SMALLEST_SIZE):
        cause = f"it has far {'more' if found[code].size == larger else 'less'} text than {base}"
    else:
        return None
    return (
        f"{code} has no premium: {cause}, so they are not the same text. "
        "Give files that translate each other line by line."
    )


def _cost(code: str, tokens: Tokens, reference_count: int) -> Cost:
    lost = _lost_text(tokens)
    return Cost(
        tokenizer=tokens.tokenizer.source,
        language=code,
        name=NAMES.get(code, code),
        tokens=len(tokens),
        premium=len(tokens) / reference_count if reference_count else None,
        bytes_per_token=len(tokens.text.encode()) / len(tokens) if len(tokens) else None,
        unknown_ratio=tokens.unknown_ratio,
        lost_ratio=len(lost) / len(tokens.text),
        lost_bytes=len(lost.encode()),
        flagged=bool(lost),
    )


def _lost_text(tokens: Tokens) -> str:
    """Return the text that a reader would miss. Text in another case or form is not lost."""
    if tokens.exact:
        return ""
    lost = text_of(code_points(tokens.text)[tokens.losses.error_mask(len(tokens.text))])
    return _INVISIBLE.sub("", lost)


def _ranked(by_tokenizer: list[list[Cost]]) -> list[list[Cost]]:
    """Return the costs with `cheapest` set for each language.

    A tokenizer that loses a rare character cannot be cheapest, but it keeps a far dearer one from being
    called so: it competes with one more token for each byte that it lost, as byte fallback would take.
    """
    fewest = [
        min(cost.tokens + cost.lost_bytes for cost in costs) for costs in zip(*by_tokenizer, strict=True)
    ]
    return [
        [
            replace(cost, cheapest=not cost.flagged and cost.tokens == least)
            for cost, least in zip(costs, fewest, strict=True)
        ]
        for costs in by_tokenizer
    ]


def sample_texts() -> dict[str, str]:
    """Return the built-in sample's texts, by language code."""
    return {code: read_text(SAMPLE / f"{code}.txt").strip() for code in NAMES}


def _translations(paths: Paths, options: ReadOptions) -> tuple[dict[str, _Translation], list[str]]:
    """Return each file's text by its language's code, and notes on how they were read.

    The texts of rows are joined as lines, so that they cost what they would in a plain file.
    """
    named = [paths] if isinstance(paths, str | PathLike) else list(paths)
    if not all(isinstance(each, str | PathLike) for each in named):
        raise InputError("The corpus is not of paths. Save a file for each language, and name their folder.")
    translations = {}
    with corpus_of(Inputs(list(map(Path, named)), []), options) as corpus:
        for code, path in _by_code(corpus.files).items():
            numbered = list(corpus.texts_of(path))
            ending = "" if corpus.is_plain(path) else "\n"
            lines = len({number for number, text in numbered if text.strip()})
            if not lines:
                raise InputError(f"{path} holds no text. Put the translation in it, or remove it.")
            whole = "".join(text + ending for _, text in numbered)
            size = len(zlib.compress(whole.encode(errors="replace")))
            translations[code] = _Translation(whole, lines, size)
    return translations, corpus.notes


def _by_code(found: Sequence[Path]) -> dict[str, Path]:
    paths = [path for path in found if path.name.partition(".")[0].lower() not in _NO_LANGUAGE]
    if not paths:
        raise InputError("The corpus has no file for a language. Add one for each, named by its code.")
    files: dict[str, Path] = {}
    for code, path in zip(_codes([path.name for path in paths]), paths, strict=True):
        if code in files:
            raise InputError(
                f"{files[code]} and {path} are both named {code}. "
                "Keep one file per language, named by its code, as in deu_Latn.txt or test.de."
            )
        files[code] = path
    return files


def _codes(names: Sequence[str]) -> Sequence[str]:
    """Return each file's language code: the first part between dots in which the names differ.

    >>> list(_codes(["news.de-en.de.gz", "news.de-en.en.gz"]))
    ['de', 'en']
    """
    parts = [name.split(".") for name in names]
    differing = next((column for column in zip(*parts, strict=False) if len(set(column)) > 1), ())
    if differing and _NO_CODE.isdisjoint(part.lower() for part in differing):
        return differing
    return [each[0] for each in parts]


def _reference_among(codes: Sequence[str], wanted: str | None) -> str | None:
    """Return the code that the others are measured against, in any letter case. By default it is English."""
    by_lower = {code.lower(): code for code in codes}
    for candidate in [wanted] if wanted else _ENGLISH:
        if candidate.lower() in by_lower:
            return by_lower[candidate.lower()]
    if not wanted:
        return None
    raise InputError(
        f"There is no file for the reference language ({wanted}). "
        f"Add one, or name one of these with {option('reference')}: {and_more(codes[:12], len(codes))}."
    )
