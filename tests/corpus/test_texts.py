import json

import pytest

import tokviz
from tests.chats import assistant, user
from tests.features.dataset.test_dataset import FORMS, ROWS, TEXTS, jsonl, parquet, table
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import Corpus

PACKAGE = {"name": "tea", "version": "1.0.0", "license": "MIT"}


def read(path, field=None, encoding="utf-8-sig", plain=False):
    corpus = Corpus([path], ReadOptions(field=field, encoding=encoding, plain=plain))
    return [text for _, text in corpus.texts_of(path)], corpus


@pytest.mark.parametrize("field", [None, "TEXT"])
@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_file_gives_the_same_texts(save, name, ending, field):
    texts, corpus = read(save(name + ending, FORMS[name]), field)
    assert (texts, corpus.notes) == (TEXTS, ["Column read: text."])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [("a.parquet", parquet(ROWS), "utf-8"), ("a.csv", table().encode("utf-16"), "utf-16")],
    ids=["parquet", "csv"],
)
def test_the_three_commands_read_the_same(save, tmp_path, name, content, encoding):
    path, size = save(name, content), len("".join(TEXTS).encode())
    training = tokviz.train(path, "chars", encoding=encoding, out=tmp_path / "out")
    difference = tokviz.diff("bytes", "bytes", path, encoding=encoding)
    assert tokviz.dataset(path, "bytes", add_special=False, encoding=encoding).tokens == size
    assert (training.corpus.bytes, difference.texts) == (size, len(TEXTS))
    assert training.columns == difference.columns == ["text"]
    assert training.notes[-1] == difference.notes[-1] == "Column read: text."


@pytest.mark.parametrize("content", [jsonl(ROWS), json.dumps(ROWS, indent=1), table(), table("\t")])
def test_a_field_finds_rows_under_any_name(save, content):
    path = save("a.txt", content)
    assert read(path, "text")[0] == TEXTS
    assert tokviz.dataset(path, "bytes", field="id", add_special=False).tokens == len(ROWS)


def test_plain_text_has_no_other_column_than_text(save):
    path = save("a.txt", "tea\n")
    for command in (read, lambda path, field: tokviz.dataset(path, "bytes", field=field)):
        with pytest.raises(tokviz.InputError, match="plain text, so it has no column 'body'"):
            command(path, "body")


@pytest.mark.parametrize("content", ['a {"text": "a"}\r\n\n b', "\n \n", "", "PAR1 is a gene\n"])
def test_plain_text_keeps_every_line_and_line_end(save, content):
    texts, corpus = read(save("a.txt" if "{" in content else "a", content))
    assert (texts, corpus.notes) == (content.splitlines(keepends=True), [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", json.dumps(PACKAGE, indent=2)),
        ("package.json", json.dumps(PACKAGE | {"keywords": ["leaf"]}, indent=2)),
        ("package.json", json.dumps(PACKAGE | {"contributors": [{"name": "Ada"}]}, indent=2)),
        ("tsconfig.json", "{\n  // strict\n}\n"),
        ("numbers.json", "[1, 2]\n"),
        ("data.csv", "city,river\r\n\r\nParis,Seine\r\n"),
        ("both.jsonl", jsonl([{"text": "a", "messages": [user("b")]}])),
        ("rows.jsonl.txt", jsonl(ROWS)),
        ("pairs.jsonl", jsonl([{"en": "tea", "zh": "茶"}])),
    ],
)
def test_a_file_with_no_clear_column_is_plain_text_only_if_that_is_asked_for(save, name, content):
    with pytest.raises(tokviz.InputError, match=f"{name}.*plain=True"):
        read(save(name, content))
    texts, corpus = read(save(name, content), plain=True)
    assert (texts, corpus.notes) == (content.splitlines(keepends=True), [])


@pytest.mark.slow
def test_every_command_takes_a_folder_of_source_code_as_plain_text(run, save, tmp_path_factory):
    folder = save("en.json", json.dumps(PACKAGE, indent=2)).parent
    train = ["train", "--recipe", "chars", "--out", tmp_path_factory.mktemp("any") / "out"]
    others = [
        "dataset -t bytes",
        "diff -t bytes -t bytes",
        "vocab -t bytes --corpus",
        "languages -t bytes --corpus",
    ]
    for command in (train, *map(str.split, others)):
        refused = run(*command, folder)
        assert (refused.exit_code, "--plain" in refused.stderr) == (2, True)
        assert run(*command, folder, "--plain").exit_code == 0


@pytest.mark.parametrize(
    ("row", "field", "columns"),
    [
        ({"messages": [user([{"type": "image"}, {"text": "a"}]), assistant(None), user("b")]}, None, None),
        ({"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}, None, None),
        ({"messages": json.dumps([user("a"), assistant("b")])}, "messages", None),
        ({"instruction": "a", "input": "", "output": "b"}, None, ["instruction", "output"]),
        ({"messages": [user("b")], "system": "a"}, None, None),
        ({"messages": [user("a"), assistant("b")], "continue_final_message": "content"}, None, None),
        ({"Q": "a", "A": "b", "id": "c"}, "q+A", ["q", "a"]),
    ],
)
def test_a_conversation_gives_the_texts_of_its_messages(save, row, field, columns):
    texts, corpus = read(save("a.jsonl", jsonl([row])), field)
    assert (texts, corpus.columns) == (["a", "b"], columns or list(row))


def test_a_field_takes_the_key_that_is_spelled_like_it(save):
    path = save("a.jsonl", jsonl([{"Text": "a", "text": "bb", "conversation": "[laughs]"}]))
    assert [read(path, field)[0] for field in ("Text", "text", "conversation")] == [
        ["a"],
        ["bb"],
        ["[laughs]"],
    ]
    assert tokviz.dataset(path, "bytes", field="Text", add_special=False).tokens == 1


def test_a_row_of_jsonl_goes_by_its_line(save):
    path = save("a.jsonl", '{"text": "a"}\r\n\r\n{"text": " b"}')
    assert list(Corpus([path], ReadOptions()).texts_of(path)) == [(1, "a"), (3, " b")]


BROKEN = [
    ("a.jsonl", '{"text": "a"}\n\n{"te', "line 3: The row is not JSON"),
    ("a.jsonl", '{"text": "a"}\n{"text": null}\n', "line 2: The row has nothing"),
    ("a.csv", 'id,text\n1,a\n2,"b\nc",d\n', "line 3: The row's cells number 3"),
    ("a.json", '[{"text": "a"}, {"text": 7}]', "row 2: 'text' is not a string"),
    (
        "a.jsonl",
        jsonl([{"messages": [user("a")]}, {"messages": [{"said": "b"}]}]),
        "line 2: Message 1 has no",
    ),
    ("a.jsonl", jsonl([{"messages": [user("a")]}, {"messages": [user(7)]}]), "line 2: The content of"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BROKEN, ids=range(len(BROKEN)))
def test_a_bad_row_stops_the_reading_and_is_named(save, name, content, cause):
    with pytest.raises(tokviz.InputError, match=f"{name}, {cause}"):
        read(save(name, content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n{"id": "\xe9", "text": "b"}', "a.jsonl, line 2: .*encoding="),
        ("a.parquet", parquet([{"city": "a", "river": "b"}]), "unclear.*city, river"),
        ("a.xlsx", "PK", "does not read"),
    ],
    ids=["encoding", "parquet", "xlsx"],
)
def test_what_cannot_be_read_stops_the_reading(save, name, content, message):
    with pytest.raises(tokviz.InputError, match=message):
        read(save(name, content))


def call(arguments):
    return {"type": "function", "function": {"name": "look", "arguments": arguments}}


@pytest.mark.parametrize(
    ("reply", "beside", "seen"),
    [
        ({"reasoning_content": "hm", "content": "b"}, {}, ["hm", "b"]),
        ({"content": [{"type": "thinking", "thinking": "hm", "signature": "x"}]}, {}, ["hm"]),
        ({"content": [{"type": "image_url", "image_url": {"url": "data:"}}]}, {}, []),
        ({"role": "Narrator", "name": "Ada"}, {}, ["Narrator", "Ada"]),
        ({"tool_calls": [call({"où": 12})]}, {}, ["look", '{"où": 12}']),
        ({"tool_calls": [call({"a": "b\nc"})]}, {}, ["look", '{"a": "b\\nc"}', "b\nc"]),
        ({"tool_calls": [call('{"a":"\\u00e9"}')]}, {}, ["look", '{"a":"\\u00e9"}', "é"]),
        ({}, {"tools": [{"name": "look"}]}, ['{"name": "look"}']),
        ({}, {"tools": '[{"name": "look"}]'}, ['{"name": "look"}']),
        ({}, {"documents": [{"title": "Tea", "text": "Hot."}]}, ["Tea", "Hot."]),
    ],
)
def test_a_conversation_gives_every_string_that_a_model_would_see(save, reply, beside, seen):
    texts, corpus = read(save("a.jsonl", jsonl([{"messages": [{"role": "assistant"} | reply]} | beside])))
    assert (texts, corpus.columns, corpus.notes[1:]) == (seen, ["messages", *beside], [])


@pytest.mark.parametrize(
    ("row", "field", "left_out"),
    [
        ({"text": "a", "title": "b", "id": "12", "score": "0.5", "n": 1, "tags": []}, None, "title"),
        ({"body": "a", "Meta": {"source": "b"}}, "body", "meta"),
        ({"prompt": "a", "completion": "b", "input": "c"}, None, "input"),
        ({"messages": [{"role": "system", "content": "a"}], "system": "b"}, None, "system"),
        ({"body": {"messages": [user("a")], "user": "b", "system": "c"}}, "body.messages", "body.user"),
    ],
)
def test_columns_with_text_that_were_left_out_are_named(save, row, field, left_out):
    early = {name: None if name == "title" else each for name, each in row.items()}
    _, corpus = read(save("a.jsonl", jsonl([early] * 150 + [row])), field)
    assert corpus.notes[1:] == [f"Columns with text that were not read: {left_out}. Name one with field=."]


def test_a_header_that_may_be_a_row_is_named(save):
    texts, corpus = read(save("a.csv", "\nOak\nPine\n"))
    assert texts == ["Pine"]
    assert corpus.notes[1].startswith("Line 2 of a.csv, 'Oak', was taken for the header")
