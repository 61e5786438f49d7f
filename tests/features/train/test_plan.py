import pytest

from tokviz.features.train.plan import tokens_in


@pytest.mark.parametrize(
    "written",
    [
        "<|user|> [BOT]",
        "<|user|>, [BOT]",
        " <|user|>,[BOT], ",
        "<|user|>; [BOT]",
        '"<|user|>", "[BOT]"',
        "“<|user|>” “[BOT]”",
        '["<|user|>", "[BOT]"]',
        "['<|user|>','[BOT]']",
    ],
)
def test_special_tokens_are_read_as_people_list_them(written):
    assert tokens_in(written) == ["<|user|>", "[BOT]"]


def test_a_separator_in_brackets_or_quotes_belongs_to_the_token():
    assert tokens_in('<a,b> <|end of text|> "x, y" ###') == ["<a,b>", "<|end of text|>", "x, y", "###"]
