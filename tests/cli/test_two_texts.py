import json

import pytest

import tokviz
from tests.backends.subjects import BERT

TEMPLATE = "{% for message in messages %}[{{ message.role }}]{{ message.content }}{% endfor %}"
SHOW = ("show", "-t", "bytes", "--no-special")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="second.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.network
def test_a_pairs_json_has_the_keys_of_one_text_and_says_which_text_a_span_is_in(run):
    alone = json.loads(run("show", "-t", BERT, "--json", "hi").stdout)
    shown = json.loads(run("show", "-t", BERT, "--json", "hi", "--pair", "a B").stdout)
    assert shown.keys() == alone.keys() | {"type_ids", "text_of"}
    assert shown["pieces"] == ["[CLS]", "hi", "[SEP]", "a", "b", "[SEP]"]
    assert shown["type_ids"] == shown["text_of"] == [0, 0, 0, 1, 1, 1]
    assert shown["spans"] == [[0, 0], [0, 2], [2, 2], [0, 1], [2, 3], [3, 3]]
    assert shown["losses"] == [{"start": 2, "end": 3, "kind": "case", "came_back": "b", "text_of": 1}]


def test_a_pair_is_drawn_with_its_type_ids_in_a_terminal_a_file_and_a_notebook(run, tmp_path):
    printed = run("show", "-t", "bytes", "a", "--pair", "<\x1b").stdout
    assert "Second text · type id 1\n⟨<bos>⟩│<│\\x1b│⟨<eos>⟩" in printed
    assert "type_ids  0 0 0 1 1 1 1" in printed
    assert (
        "7 tokens as a pair"
        in run("show", "-t", "bytes", "a", "--pair", "<\x1b", "--html", tmp_path / "p.html").stdout
    )
    in_notebook = tokviz.load("bytes").encode("a", pair="<\x1b")._repr_html_()
    for page in ((tmp_path / "p.html").read_text("utf-8"), in_notebook):
        assert "<b>type_ids</b>  0 0 0 1 1 1 1" in page
        assert 'title="64">&lt;</span>' in page


def test_an_empty_second_text_is_a_pair_and_a_file_keeps_its_line_ends(run, saved):
    assert run("show", "-t", "bytes", "a", "--pair", "", "--ids").stdout == "1 101 2 1 2\n"
    assert run(*SHOW, "a", "--pair-file", saved("\ufeffb\r\n"), "--count").stdout == "4\n"


def test_against_adds_the_shared_prefix_and_the_other_text_to_the_json(run, saved):
    alone, other = (json.loads(run(*SHOW, "--json", text).stdout) for text in ("tea", "tens"))
    shown = json.loads(run(*SHOW, "--json", "tea", "--against", saved("tens")).stdout)
    assert shown.items() >= (alone | {"shared_prefix": 2, "against": other}).items()
    assert [(each["before"], each["text"]) for each in shown["first_difference"]] == [
        ("te", "a"),
        ("te", "n"),
    ]
    assert run(*SHOW, "--count", "tea", "--against", "-", stdin="tens").stdout == "3\n4\n"


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("a\nbc", "a\nb\x1b", ["Shared prefix: 3 tokens.", "b⟦\\x1b⟧  (id 31, line 2, column 2)", "as many"]),
        ("ab", "abc", ["first is a prefix of the second", "a│b  (ends here)", "1 token more (+50.0%)"]),
        ("ab", "a", ["second is a prefix of the first", "1 token fewer (-50.0%)"]),
        ("a", "b", ["differ from the first token"]),
        ("", "b", ["The first has no tokens."]),
        ("ab", "ab", ["Shared prefix: 2 tokens. The ids are the same."]),
    ],
)
def test_against_says_where_the_two_part(run, saved, first, second, said):
    result = run(*SHOW, first, "--against", saved(second))
    assert result.exit_code == 0
    assert [words for words in said if words not in result.stdout] == []


@pytest.mark.network
def test_the_same_ids_are_not_called_the_same_text(run, saved):
    assert "though the texts differ" in run("show", "-t", BERT, "Hi", "--against", saved("hi")).stdout


def test_chats_are_compared_under_the_same_options(run, saved):
    first, second = (
        saved(json.dumps([{"role": "user", "content": asked}]), f"{asked}.json") for asked in ("ab", "acd")
    )
    arguments = ("chat", first, "--against", second, "-t", "bytes", "--template", TEMPLATE)
    shown = json.loads(run(*arguments, "--json").stdout)
    assert (shown["count"], shown["against"]["count"], shown["shared_prefix"]) == (8, 9, 7)
    assert "a⟦c⟧d  (id 103, in message 1 (user))" in run(*arguments).stdout
    second.write_text("{")
    assert f"--against {second}: " in run(*arguments).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("show", "a", "--pair", "b", "--against", "-"), "each give the second text"),
        (("show", "--against", "-"), "only one of the two"),
        (("chat", "-", "--against", "-"), "only one of the two"),
        (("show", "a", "--against", "missing.txt"), "missing.txt"),
    ],
)
def test_a_second_text_that_cannot_be_had_gets_one_message(run, arguments, cause):
    result = run(*arguments, "-t", "bytes", stdin="a")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_page_is_never_written_over_the_second_text(run, saved):
    second = saved("kept")
    assert run(*SHOW, "a", "--against", second, "--html", second).exit_code == 2
    assert second.read_text() == "kept"


@pytest.mark.parametrize(("opening", "is_said"), [("Look.", True), ("See.", False)])
def test_two_images_in_the_shared_prefix_are_not_taken_for_the_same(run, saved, opening, is_said):
    def chat(system, url):
        parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What?"}]
        messages = [{"role": "system", "content": system}, {"role": "user", "content": parts}]
        return saved(json.dumps(messages), f"{url}.json")

    template = saved(
        "{% for m in messages %}[{{ m.role }}]{% if m.content is string %}{{ m.content }}{% else %}"
        "{% for part in m.content %}{{ part.text or '<image>' }}{% endfor %}{% endif %}{% endfor %}"
    )
    first, second = chat("Look.", "cat"), chat(opening, "dog")
    shown = run("chat", first, "-t", "bytes", "--template", template, "--against", second).stdout
    assert "Shared prefix" in shown
    assert ("are not compared" in " ".join(shown.split())) == is_said
