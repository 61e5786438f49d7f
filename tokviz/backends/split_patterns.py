"""The regular expressions with which well-known byte-level tokenizers cut a text into words."""

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
WHITE_SPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"


def caseless(digits: str) -> str:
    """Return a pattern in which a word is a run of letters, and `digits` matches a number."""
    return rf"{CONTRACTION}|{_BEFORE_WORD}\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{WHITE_SPACE}"


def camel_case(digits: str, ending: str = "", upper: str = UPPER, lower: str = LOWER) -> str:
    """Return a pattern in which a word also ends before a capital that follows a small letter."""
    words = f"{_BEFORE_WORD}{upper}*{lower}+{ending}|{_BEFORE_WORD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{WHITE_SPACE}"


GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = camel_case(r"\p{N}{1,3}", f"{CONTRACTION}?")
LLAMA3 = caseless(r"\p{N}{1,3}")
QWEN = caseless(r"\p{N}")
TEKKEN = camel_case(r"\p{N}")

BY_NAME = {
    "gpt2": R50K,
    "cl100k_base": CL100K,
    "o200k_base": O200K,
    "llama3": LLAMA3,
    "qwen": QWEN,
    "tekken": TEKKEN,
}
