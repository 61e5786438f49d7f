"""How llama.cpp cuts a text into words for each `tokenizer.ggml.pre`, which a GGUF file only names.

Where llama.cpp departs from a model's original pattern, so do these: it is what runs the file.
No pattern may look past the letters on either side of a separator, for long texts are cut there.
"""

from dataclasses import dataclass

from tokviz.backends.split_patterns import CONTRACTION, GPT2, WHITE_SPACE, camel_case


@dataclass(frozen=True)
class SplitRule:
    """How the vocabularies of one `pre` type cut a text into words."""

    patterns: tuple[str, ...]  # Each cuts the parts that the one before it left.
    whole_words: bool = False  # A word that is in the vocabulary is not merged from its bytes.
    adds_bos: bool = False  # Unless the file says otherwise.
    nfc: bool = False
    replacements: tuple[tuple[str, str], ...] = ()  # Made before the text is cut.


_DIGIT, _THREE_DIGITS, _NUMBER = r"\p{N}", r"\p{N}{1,3}", r"\p{N}+"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"
_LETTERS, _MARKED_LETTERS = rf"{_BEFORE_WORD}\p{{L}}+", rf"{_BEFORE_WORD}[\p{{L}}\p{{M}}]+"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_CONTRACTION = "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])"  # With `(?i)`, a long s (U+017F) would pass too.


def _either(*alternatives: str) -> str:
    return "|".join(alternatives)


_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_SIGNS_AND_SPACE = rf"{_SIGNS}[\r\n]*|{WHITE_SPACE}"
_LLAMA3 = _either(_CONTRACTION, _LETTERS, _THREE_DIGITS, _SIGNS_AND_SPACE)
_QWEN = _either(_CONTRACTION, _LETTERS, _DIGIT, _SIGNS_AND_SPACE)
_QWEN35 = _either(_CONTRACTION, _MARKED_LETTERS, _DIGIT, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", WHITE_SPACE)
_SEED = _either(_CONTRACTION, _LETTERS, _DIGIT, _SIGNS, WHITE_SPACE)
_K2_HORIZON = _either(
    CONTRACTION, rf"{_BEFORE_WORD}[\p{{L}}\p{{M}}\u200c\u200d]+", _THREE_DIGITS, _SIGNS_AND_SPACE
)
_PHRASE = rf"{_BEFORE_WORD}\p{{L}}(?:\p{{M}}| ?\p{{L}})*"
_EXAONE_MOE = _either(_CONTRACTION, _PHRASE, _DIGIT, rf"{_SIGNS}[\r\n/]?", WHITE_SPACE)
_HAN = r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\x{20000}-\x{2a6df}\x{2a700}-\x{2ebef}\x{2f800}-\x{2fa1f}]"
_KIMI = _either(
    f"{_HAN}+", rf"{_BEFORE_WORD}[\p{{L}}&&[^{_HAN}]]+(?:{_CONTRACTION})?", _THREE_DIGITS, _SIGNS_AND_SPACE
)

# llama.cpp tells capitals from small letters in ASCII only; any other letter is both, as is a mark.
_UPPER, _LOWER = r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]"
_GPT4O = camel_case(_THREE_DIGITS, f"(?:{_CONTRACTION})?", _UPPER, _LOWER)
_TEKKEN = camel_case(_DIGIT, "", _UPPER, _LOWER)
# Where its pattern says \p{Lu} or \p{Ll}, it takes any letter, so these types' words do not end at a capital.
_ANY_CASE = f"{_MARKED_LETTERS}(?:{_CONTRACTION})?"
_SLASHED_SIGNS_AND_SPACE = rf"{_SIGNS}[\r\n/]*|{WHITE_SPACE}"

_HAN_AND_KANA = r"[\u4e00-\u9fa5\u3040-\u30ff]+"
_HAN_AND_HANGUL = r"[\u0800-\u9fa5\uac00-\ud7ff&&\S]+"
_SYMBOLS = r" ?[\p{P}\p{S}]+"
_DEEPSEEK3_WORD = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
_DEEPSEEK3 = _either(_DEEPSEEK3_WORD, rf"{_SYMBOLS}[\r\n]*", WHITE_SPACE)
_SPARK = _either(_DEEPSEEK3_WORD, _SYMBOLS, r"[\r\n]|\s+(?!\S)|\s+")
_FLINT = _either(_ANY_CASE, rf"{_SYMBOLS}[\r\n]*", WHITE_SPACE)
# The letters with a case, but for Georgian's small ones, mathematical ones and those of later Unicodes.
_CASED = (
    r"[[\p{Lu}\p{Ll}\p{Lt}]&&[A-\u0556\u10a0-\u10c5\u13a0-\u13fd\u1c90-\u2c2e\u2c30-\u2c5e\u2c60-\u2cf3"
    r"\ua640-\ua78e\uab70-\uff5a\x{10400}-\x{104fb}\x{10c80}-\x{10cf2}\x{118a0}-\x{118df}\x{1e900}-\x{1e943}]]"
)
_DEEPSEEK_LLM = (
    r"[\r\n]",
    rf"\s?{_CASED}+",
    r"\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+",
    r"(?<!\s)\s++\z",
    _HAN_AND_HANGUL,
    _NUMBER,
)
_YOUTU_SCRIPTS = _either(
    r"[\uac00-\ud7a3\u3131-\u318e]+",
    r"[\uff01\uff0c\uff1a\uff1b\u2014\u2018\u2019\u201c\u201d\u2026\u3001-\u303f\ufe30-\ufe4f]+",
    r"[\u3105-\u312f]+",
    _HAN_AND_KANA,
)
_ASIAN_SCRIPTS = (
    r"[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    r"\u4e00-\ufaff\uff65-\uff9f]+"
)
_RAON_LETTER = rf"[\p{{L}}&&[^{_HAN_AND_KANA.removesuffix('+')}]]"
_RAON_WORD = rf"{_RAON_LETTER}[{_RAON_LETTER}\p{{M}}]*+"
_RAON = _either(f" ?{_HAN_AND_KANA}", f" ?{_RAON_WORD}(?: {_RAON_WORD})*+", _NUMBER, _SLASHED_SIGNS_AND_SPACE)
_CHAMELEON = (
    *("<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]| {4}| {2}"),
    *(_DIGIT, r"[\p{P}!-/:-@\[-`{-~]", GPT2),
)

# llama.cpp's own patterns for these look to the end of a run at every step, which takes quadratic time.
# Digits in threes from the right. The first group keeps what is before it: `a1234567` is `a1 234 567`.
_THOUSANDS = r"\A\P{N}*+\p{N}{1,3}(?=(?:\p{N}{3})*+\z)|\p{N}{3}"
_AFTER_NUMBERS = r"\P{N}+\p{N}*"
# The same for ASCII digits alone; other numerals stay with the group before them.
_FULL_GROUPS = "(?:[0-9]{3})++(?![0-9])"
_SUPERBPE = (_NUMBER, f"{_FULL_GROUPS}(?:(?!{_FULL_GROUPS}).)*", "[0-9]{3}(?=[0-9]{3})")
# A word that is all spaces, in lengths of 512, 256 and so on down to 1.
_HALVING_SPACES = r"(?:\A(?=[^\S\r\n]++\z)|\G(?!\A))(?:{})".format(
    _either(*(rf"\s{{{512 >> step}}}" for step in range(10)))
)

# A key lists the types that share a rule.
_SPLITS = {
    "default": SplitRule((r"[\p{P}$+<=>^~|]+", GPT2, _NUMBER, "[0-9]{3}")),
    "falcon": SplitRule((r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}")),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum modern-bert "
    "roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": SplitRule((GPT2,)),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": SplitRule((_DIGIT, GPT2)),
    "chameleon": SplitRule(_CHAMELEON, adds_bos=True),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": SplitRule(
        (_LLAMA3,), whole_words=True, adds_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": SplitRule((_LLAMA3,)),
    "glm4 glm5": SplitRule((_LLAMA3,), whole_words=True),
    "minicpm5": SplitRule((_THREE_DIGITS, _LLAMA3), whole_words=True),
    "jais-2": SplitRule((_LLAMA3, _HALVING_SPACES)),
    "k2-horizon": SplitRule((_K2_HORIZON,)),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez kormo solar-open grok-2 f2llmv2 domyn-edge "
    "bailingmoe bailingmoe2 llada-moe": SplitRule((_QWEN,)),
    "laguna": SplitRule((r"\n+", _QWEN)),
    "ufakzeka": SplitRule((_either(_LETTERS, _DIGIT, _SIGNS_AND_SPACE),)),
    "qwen35": SplitRule((_QWEN35,)),
    "seed-coder": SplitRule((_SEED,)),
    "exaone-moe": SplitRule((_EXAONE_MOE,)),
    "deepseek-llm": SplitRule(_DEEPSEEK_LLM),
    "deepseek-coder": SplitRule((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _HAN_AND_HANGUL, _DIGIT)),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": SplitRule((_THREE_DIGITS, _HAN_AND_KANA, _DEEPSEEK3)),
    "spark2_5": SplitRule((_THREE_DIGITS, _HAN_AND_KANA, _SPARK, _DIGIT)),
    "flint": SplitRule((_THREE_DIGITS, _HAN_AND_KANA, _FLINT)),
    "afmoe": SplitRule((_AFTER_NUMBERS, _THOUSANDS, _ASIAN_SCRIPTS, _DEEPSEEK3)),
    "gpt-4o llama4 kanana2 minimax-m2 talkie": SplitRule((_GPT4O,)),
    "inkling2 granite-embed-multi-97m": SplitRule((_GPT4O,), whole_words=True),
    "tekken pixtral": SplitRule((_TEKKEN,), whole_words=True, adds_bos=True),
    "tekken-num3": SplitRule(
        (camel_case(_NUMBER, "", _UPPER, _LOWER), _THOUSANDS), whole_words=True, adds_bos=True
    ),
    "nemotron-3.5-embed": SplitRule(
        (_TEKKEN,), whole_words=True, adds_bos=True, replacements=(("[\u200c", "["), ("<\u200c", "<"))
    ),
    "youtu": SplitRule(
        (_YOUTU_SCRIPTS, _either(_ANY_CASE, _DIGIT, _SLASHED_SIGNS_AND_SPACE)), whole_words=True
    ),
    "tiny_aya cohere2moe": SplitRule(
        (_AFTER_NUMBERS, _THOUSANDS, _either(_ANY_CASE, _THREE_DIGITS, _SLASHED_SIGNS_AND_SPACE))
    ),
    "raon": SplitRule((_RAON, _THOUSANDS), nfc=True),  # From ports of llama.cpp, and not run against it.
    "kimi-k2": SplitRule((_KIMI,)),
    "superbpe": SplitRule(_SUPERBPE),
    "zonos3": SplitRule((r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)",)),
    "bloom poro-chat gpt3-finnish": SplitRule((_BLOOM,)),
    "viking": SplitRule((_BLOOM, _DIGIT)),
}
SPLITS = {name: split for names, split in _SPLITS.items() for name in names.split()}
