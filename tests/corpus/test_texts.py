import json

import pytest

import tokviz
from tests.chats import assistant, user
from tests.features.dataset.test_dataset import FORMS, ROWS, TEXTS, jsonl, parquet, table
from tokviz.corpus.texts import Corpus

PACKAGE = {"name": "tea", "version": "1.0.0", "license": "MIT"}


def read(path, field=None, encoding="utf-8-sig"):
    corpus = Corpus([path], field, encoding)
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


def test_a_field_needs_some_file_with_columns(save):
    path = save("a.txt", "tea\n")
    for command in (tokviz.train, lambda path, field: tokviz.diff("bytes", "bytes", path, field=field)):
        with pytest.raises(tokviz.InputError, match="plain text, so it has no column 'text'"):
            command([path, save("b.txt", "")], field="text")
    corpus = Corpus([path, save("c.jsonl", jsonl(ROWS))], "text", "utf-8")
    assert list(corpus.texts_of(path)) == [(1, "tea\n")]
    assert corpus.notes == ["a.txt was read as plain lines. It has no columns."]


def test_plain_text_has_no_other_column_than_text(save):
    path = save("a.txt", "tea\n")
    for command in (read, lambda path, field: tokviz.dataset(path, "bytes", field=field)):
        with pytest.raises(tokviz.InputError, match="plain text, so it has no column 'body'"):
            command(path, "body")


@pytest.mark.parametrize("content", ['{"text": "a"}\r\n\n b', "\n \n", "", "PAR1 is a gene\n"])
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
        ("server.log", '{"event": "start"}\nlistening\nstopped\n'),
    ],
)
def test_a_file_with_no_clear_column_is_plain_lines_and_is_named(save, tmp_path, name, content):
    texts, corpus = read(save(name, content))
    (note,) = corpus.notes
    assert (texts, corpus.columns) == (content.splitlines(keepends=True), [])
    assert note.startswith(f"{name} was read as plain lines.")
    assert str(tmp_path) not in note


@pytest.mark.parametrize(
    ("row", "field", "columns"),
    [
        ({"messages": [user([{"type": "image"}, {"text": "a"}]), assistant(None), user("b")]}, None, None),
        ({"conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}, None, None),
        ({"messages": json.dumps([user("a"), assistant("b")])}, "messages", None),
        ({"instruction": "a", "input": "", "output": "b"}, None, ["instruction", "output"]),
        ({"messages": [user("b")], "system": "a"}, None, None),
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


def test_a_number_under_a_like_name_hides_the_text_of_no_row(save):
    rows = [{"text": None}, {"text": "a", "Text": 1}, {"text": "b", "Text": 2}]
    assert read(save("a.jsonl", jsonl(rows[1:] + rows)))[0] == ["a", "b", '{"text": null}\n', "a", "b"]
    assert read(save("a.jsonl", jsonl(rows)))[0] == ['{"text": null}\n', "a", "b"]


def test_jsonl_rows_are_numbered_without_empty_lines(save):
    path = save("a.jsonl", '{"text": "a"}\r\n\r\n{"text": " b"}')
    assert list(Corpus([path], "text", "utf-8").texts_of(path)) == [(1, "a"), (2, " b")]


BROKEN = [
    ("a.jsonl", '{"text": "a"}\n\n{"te', "text", '{"te', "line 3: The row is not JSON"),
    ("a.jsonl", '{"text": "a"}\n{"text": null}\n', "text", '{"text": null}\n', "line 2: The row has no"),
    ("a.csv", 'id,text\n1,a\n2,"b\nc",d\n', "text", '2,"b\nc",d\n', "line 3: The row's cells number 3"),
    ("a.csv", f"id,text\n1,a\n2,,{'b' * 9000}", "text", f"2,,{'b' * 9000}", "line 3: The row's cells"),
    ("a.json", '[{"text": "a"}, {"text": 7}]', "text", '{"text": 7}', "row 2: 'text' is not a string"),
    *(
        ("a.jsonl", jsonl([{"messages": [user("a")]}, row]), "messages", jsonl([row]), f"line 2: {cause}")
        for row, cause in [
            ({"messages": [{"said": "b"}]}, "Message 1 has no role"),
            ({"messages": [user(7)]}, "The content of message 1"),
        ]
    ),
]


@pytest.mark.parametrize(("name", "content", "field", "row", "cause"), BROKEN, ids=range(len(BROKEN)))
def test_a_broken_row_is_plain_text_unless_a_field_is_named(save, name, content, field, row, cause):
    texts, corpus = read(save(name, content))
    assert texts == ["a", row]
    assert corpus.notes[-1].startswith(f"{name} has 1 broken row, which was read as plain text. See {cause}")
    with pytest.raises(tokviz.InputError, match=f"{name}, {cause}"):
        read(save(name, content), field)


@pytest.mark.slow
def test_training_counts_broken_rows_once_however_often_it_reads_them(save, tmp_path):
    path = save("a.jsonl", jsonl([{"body": "ab"}] * 200) + '{"body": "\\ud83d"}\n{"body": "cut')
    training = tokviz.train(path, "chars", out=tmp_path / "out")
    assert training.corpus.bytes == 400 + 19 + 13
    assert training.notes[-1].startswith("a.jsonl has 2 broken rows, which were read as plain text.")


def test_a_string_in_the_named_column_is_never_refused(save):
    cut = '[{"role": "user", "content": "a'
    assert read(save("a.jsonl", jsonl([{"body": cut}])), "body")[0] == [cut]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n{"id": "\xe9", "text": "b"}', "a.jsonl, line 2, is not UTF-8"),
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
        ({"body": {"messages": [user("a")], "model": "b", "system": "c"}}, "body.messages", "body.model"),
    ],
)
def test_columns_with_text_that_were_left_out_are_named(save, row, field, left_out):
    early = {name: None if name == "title" else each for name, each in row.items()}
    _, corpus = read(save("a.jsonl", jsonl([early] * 150 + [row])), field)
    assert corpus.notes[1:] == [f"Columns with text that were not read: {left_out}. Name one with field=."]


def test_a_header_that_may_be_a_row_is_named(save):
    texts, corpus = read(save("a.csv", "\nOak is hard.\nPine is soft.\n"))
    assert texts == ["Pine is soft."]
    assert corpus.notes[1].startswith("Line 2 of a.csv, 'Oak is hard.', was taken for the header")
