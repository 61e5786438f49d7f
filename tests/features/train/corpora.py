"""Small generated corpora."""

import random

ENGLISH = (
    "the a of and to in tea water river garden morning evening kettle window teacher painter reads walks "
    "carries watches quickly slowly bright quiet Café naïve London Paris don't 1984 7 well-known (really)"
)
CHINESE = "我们 他们 北京 上海 大学 学生 老师 喜欢 学习 研究 中文 历史 今天 明天 天气 的 在 和 很 ， Python"


def english(lines, seed=0):
    chance = random.Random(seed)
    endings = ["", "", "", "s", "ed", "ing", "ly", "ness", ","]
    words = [word + ending for word in ENGLISH.split() for ending in endings]
    return "".join(" ".join(chance.choices(words, k=chance.randint(4, 12))) + ".\n" for _ in range(lines))


def chinese(lines):
    chance = random.Random(0)
    return "".join("".join(chance.choices(CHINESE.split(), k=10)) + "。\n" for _ in range(lines))


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def hindi(lines, seed=0):
    """Made-up words with vowel signs, at which GPT-2's split cuts."""
    chance = random.Random(0)
    syllables = [letter + sign for letter in "कगतनमरलस" for sign in "ािीे"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(300)]
    chance.seed(seed)
    return "".join(" ".join(chance.choices(words, k=8)) + "।\n" for _ in range(lines))
