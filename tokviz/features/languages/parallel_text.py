"""The same text in many languages: the built-in sample, or a folder with one file per language."""

from collections.abc import Sequence
from pathlib import Path

from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import files_in, read_text
from tokviz.runtime.wording import option

Corpus = str | Path | Sequence[str | Path]

SAMPLE = Path(__file__).parent / "sample"
SAMPLE_NOTE = "The built-in sample is one model-translated passage, so its premiums are only a rough guide."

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
# With these, as in en.dev and en.devtest, one language is there twice.
_NO_CODE = frozenset(["txt", "md", "gz", "bak", "train", "dev", "devtest", "valid", "test"])
_NO_LANGUAGE = ("readme", "license", "licence")


def sample_texts() -> dict[str, str]:
    return {code: read_text(SAMPLE / f"{code}.txt").strip() for code in NAMES}


def corpus_texts(corpus: Corpus, encoding: str) -> dict[str, str]:
    """Each file's whole text, by its language's code."""
    found = files_in([corpus] if isinstance(corpus, str | Path) else corpus)
    paths = [path for path in found if path.name.partition(".")[0].lower() not in _NO_LANGUAGE]
    files: dict[str, Path] = {}
    for code, path in zip(_codes([path.name for path in paths]), paths, strict=True):
        if code in files:
            raise InputError(
                f"{files[code]} and {path} are both named {code}. "
                "Keep one file per language, named by its code, as in deu_Latn.txt or test.de."
            )
        files[code] = path
    texts = {code: read_text(path, encoding) for code, path in files.items()}
    for code, text in texts.items():
        if not text.strip():
            raise InputError(f"{files[code]} holds no text. Put the translation in it, or remove it.")
    return texts


def _codes(names: Sequence[str]) -> Sequence[str]:
    """The first part between dots in which the names differ: `en` in en.txt, test.en and news.de-en.en.gz."""
    parts = [name.split(".") for name in names]
    differing = next((column for column in zip(*parts, strict=False) if len(set(column)) > 1), ())
    if differing and _NO_CODE.isdisjoint(part.lower() for part in differing):
        return differing
    return [each[0] for each in parts]


def reference_among(codes: Sequence[str], wanted: str | None) -> str:
    """The code that the others are measured against, in any letter case."""
    by_lower = {code.lower(): code for code in codes}
    for candidate in [wanted] if wanted else _ENGLISH:
        if candidate.lower() in by_lower:
            return by_lower[candidate.lower()]
    listed = ", ".join(codes[:12]) + (", …" if len(codes) > 12 else "")
    raise InputError(
        f"There is no file for the reference language ({wanted or ', '.join(_ENGLISH)}). "
        + (f"Add one, or name one of these with {option('reference')}: {listed}." if codes else "Add one.")
    )
