"""Hypothesis strategies for text that troubles tokenizers."""

from hypothesis import strategies as st

FRAGMENTS = (
    *(" ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u2028", "\x85", "\u200b", "\u200d", "\ufeff"),
    *("\x00", "\x01", "\x04", "\x1b", "\ufffd", "\U00040000", "▁", "Ġ", "##", "<0x41>", "</w>"),
    *("a", "I", "the", "Hello", "don't", "'s", "1", "2026", ",", ".", "?", "(", "<", "``", "''", '"'),
    *("é", "e\u0301", "\u0301", "\u0323\u030a", "İ", "ß", "ΣΑΣ", "ﬁ", "½", "™", "¨", "ª", "ｶﾞ", "Ａ", "ﷺ"),
    *("中文", "龘", "。", "한국어", "\u1112\u1161", "がぎ", "नमस्ते", "क्षि", "น้ำ", "مرحبا", "שָׁלוֹם", "ሰላም"),
    *("🍵", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f", "👍🏽"),
    *("<|endoftext|>", "<|im_start|>", "<s>", "</s>", "<unk>", "<pad>", "<mask>", "[CLS]", "[UNK]", "[MASK]"),
)

any_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)
