import csv
import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer as Engine

import tokviz
from tests.chats import ENDLESS, PLAIN, SMOLLM, SYSTEM, assistant, chatml, user
from tokviz.features.dataset.dataset import dataset
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings

TEXTS = ["007", 'She said "no", twice;\tloudly.', "two\r\nlines ", "é🍵"]
ROWS = [{"id": str(number), "text": text} for number, text in enumerate(TEXTS)]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(delimiter=",", header=("id", "text")):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([header, *(row.values() for row in ROWS)])
    return out.getvalue()


def parquet(rows):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out)
    return out.getvalue()


def opened(summary):
    """What each row was read as."""
    return [example.content for example in sorted(summary.longest)]


def flagged(summary):
    return {tally.kind: [example.row for example in tally.examples] for tally in summary.findings}


FORMS = {
    "a.jsonl": jsonl(ROWS),
    "windows.JSONL": "\ufeff" + jsonl(ROWS).replace("\n", "\r\n\r\n"),
    "lines.json": jsonl(ROWS),
    "array.jsonl": json.dumps(ROWS, indent=1),
    "a.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}, indent=1),
    "strings.json": json.dumps(TEXTS),
    "no-extension": jsonl(ROWS),
    "a.csv": table(),
    "excel.csv": "\ufeffsep=;\r\n" + table(";", ("ID", " Text ")) + ";\r\n",
    "title.csv": "Export of May\n\n" + table(),
    "a.tsv": table("\t"),
    "a.parquet": parquet(ROWS),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_file_gives_the_same_texts(save, name, packed):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    summary = dataset(save(f"{name}.gz", gzip.compress(content)) if packed else save(name, content), "bytes")
    assert opened(summary) == [{"text": text} for text in TEXTS]
    assert (summary.tokens, summary.bad_rows) == (sum(len(text.encode()) + 2 for text in TEXTS), 0)


def test_plain_text_has_a_row_for_each_line_that_is_not_blank(save):
    summary = dataset(save("a.txt", '{"text": 1}\r\n\n  two \n'), "bytes", plain=True)
    assert opened(summary) == [{"text": '{"text": 1}'}, {"text": "  two "}]


@pytest.mark.network
def test_messy_chat_rows_are_all_accounted_for(save):
    turns = [("system", "Be brief."), ("human", "Name a tree."), ("gpt", "Oak.")]
    lines = [
        json.dumps({"messages": PLAIN}),
        "",
        json.dumps({"messages": [{"from": speaker, "value": words} for speaker, words in turns]}),
        json.dumps(
            {"messages": [SYSTEM, user([{"type": "text", "text": "Name a tree."}]), assistant("Oak.")]}
        ),
        '{"messages": [{"role": "user", "content": "cut off',
        json.dumps({"messages": [SYSTEM, user("Anyone there?")]}),
    ]
    rows = []
    summary = dataset(save("a.jsonl", "\ufeff" + "\r\n".join(lines)), SMOLLM, limit=36, take_rows=rows.extend)
    assert [(row.row, row.tokens, row.trained) for row in rows] == [
        (1, 39, 7),
        (3, 26, 4),
        (4, 26, 4),
        (5, None, None),
        (6, 16, 0),
    ]
    assert (summary.rows, summary.tokens, summary.trained, summary.bad_rows) == (4, 107, 15, 1)
    assert (summary.over_limit, summary.tokens_cut, summary.trained_cut) == (1, 3, 2)
    assert flagged(summary) == {
        "adapted_input": [4],
        "bad_row": [5],
        "no_assistant_tokens": [6],
        "over_limit": [1],
        "pad_is_eos": [1, 3, 4, 6],
    }


@pytest.mark.network
@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"instruction": "Name", "input": "a tree.", "output": "Oak."}, None),
        (
            {"instruction": "Name\na tree.", "input": "", "output": "Oak.", "text": "x"},
            "instruction+output",
        ),
        ({"prompt": [user("Name\na tree.")], "completion": [assistant("Oak.")]}, None),
        ({"Q": "Name\na tree.", "A": "Oak."}, "Q+A"),
        ({"chosen": [user("Name\na tree."), assistant("Oak.")], "rejected": [user("x")]}, "chosen"),
        ({"messages": json.dumps([user("Name\na tree."), assistant("Oak.")])}, None),
    ],
)
def test_each_shape_of_row_becomes_the_same_conversation(save, row, field):
    (content,) = opened(dataset(save("a.jsonl", jsonl([row])), SMOLLM, field=field))
    assert json.loads(content["chat"]) == {"messages": [user("Name\na tree."), assistant("Oak.")]}


@pytest.mark.network
def test_parquets_null_filled_messages_read_as_the_plain_ones(save):
    rows = [{"messages": PLAIN}, {"messages": [SYSTEM, user("a"), assistant(None, name="x")]}]
    summary = dataset(save("a.parquet", parquet(rows)), SMOLLM)
    assert (summary.rows, summary.longest[0].tokens, summary.trained) == (2, 39, 8)


def test_a_base_model_trains_on_the_completion_and_the_end_token(gpt2):
    summary = dataset([{"q": "The sky is", "a": " blue"}], gpt2, field="q+a")
    assert (summary.tokens, summary.trained, flagged(summary)) == (5, 2, {"no_template": [1]})
    assert opened(summary) == [{"text": "The sky is blue<|endoftext|>"}]


def test_a_space_that_ends_the_prompt_merges_into_the_completion(gpt2):
    summary = dataset([{"prompt": "The sky is ", "completion": "blue"}], gpt2)
    assert flagged(summary)["boundary_merge"] == [1]


@pytest.mark.parametrize(
    ("name", "content", "field", "message"),
    [
        ("a.csv", "title,body\na,b\n", None, "title, body.*field="),
        ("a.jsonl", jsonl([{"text": "a", "messages": PLAIN}]), None, 'field="text" or field="messages"'),
        ("a.jsonl", jsonl(ROWS), "body", "no column 'body'.*id, text"),
        ("a.csv", "body,type\na,image\nb,text\nc,image\n", None, "body, type.*field="),
        ("a.jsonl", jsonl([{"id": "a1", "turns": [["a", "b"]]}]), None, "id, turns.*field="),
        ("a.xlsx", "PK", None, "does not read.*CSV"),
        ("a.csv", "text,Text\na,b\n", None, "2 columns named"),
        ("a.jsonl", "\n", None, "no rows"),
        ("a.json", '[{"text": "a"},\n{', None, "not JSON.*line 2"),
        ("a.parquet", "text", None, "as Parquet"),
        ("a.txt", "hello".encode("utf-16"), None, "encoding="),
        ("a.jsonl.gz", gzip.compress(jsonl(ROWS).encode(), mtime=0)[:-9], None, "cut-off"),
        ("a.jsonl", jsonl([{"messages": PLAIN}]), None, "no chat template"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_gives_the_cause(save, name, content, field, message):
    with pytest.raises(tokviz.TokvizError, match=message):
        dataset(save(name, content), "bytes", field=field)


@pytest.mark.parametrize(
    "broken",
    [
        b"{",
        b"3",
        b'{"text": null}',
        b'{"text": 7}',
        b'{"text": ["a"]}',
        b'{"id": "a"}',
        b'{"text": "\\ud800"}',
        b'{"text": "\xe9"}',
        b"[" * 9999,
    ],
    ids=lambda value: ascii(value[:18]),
)
@pytest.mark.parametrize("line", [1, 2])
def test_a_broken_line_is_named_and_skipped(save, broken, line):
    lines = [b'{"text": "ab"}'] * 2
    lines.insert(line - 1, broken)
    summary = dataset(save("a.jsonl", b"\n".join(lines)), "bytes")
    assert (summary.rows, summary.tokens, flagged(summary)) == (2, 8, {"bad_row": [line]})


def test_a_broken_csv_row_is_named_by_the_line_where_it_starts(save):
    summary = dataset(save("a.csv", 'id,text\n1,"a\nb"\n2,c,d\n3\n4,"e"f\n5,g\n6,"open\n7,h\n'), "bytes")
    assert (summary.rows, flagged(summary)) == (3, {"bad_row": [4, 5, 6, 8]})


def test_a_quote_that_is_never_closed_costs_only_its_own_row(save):
    summary = dataset(save("a.csv", 'text,n\n"open,1\na,2\nb "c",3\n"again,4\nd,5\n'), "bytes")
    assert opened(summary) == [{"text": "a"}, {"text": 'b "c"'}, {"text": "d"}]
    assert flagged(summary) == {"bad_row": [2, 5]}


@pytest.mark.parametrize(
    ("content", "field", "texts"),
    [
        ("word\napple\ntext\nplum\n", None, ["apple", "text", "plum"]),
        ("body,type\na,image\nb,text\nc,image\n", "body", ["a", "b", "c"]),
        (",review\n0,a\n1,b\n", None, ["a", "b"]),
    ],
)
def test_a_row_is_not_taken_for_the_header(save, content, field, texts):
    assert opened(dataset(save("a.csv", content), "bytes", field=field)) == [{"text": text} for text in texts]


@pytest.mark.network
def test_no_part_of_an_alpaca_row_is_passed_over(save):
    row = {"instruction": "c", "input": "d", "output": "e", "history": [["a", "b"]]}
    summary = dataset(save("a.jsonl", jsonl([row, row | {"input": 5}, row | {"history": ["a"]}])), SMOLLM)
    (read,) = opened(summary)
    assert json.loads(read["chat"])["messages"] == [user("a"), assistant("b"), user("c\nd"), assistant("e")]
    assert flagged(summary)["bad_row"] == [2, 3]


@pytest.mark.network
def test_unknowns_and_losses_are_counted_with_the_added_specials(save):
    path = save("a.txt", "Tea\ntea 🍵\ntea\n")
    summary = dataset(path, "google-bert/bert-base-uncased")
    assert (summary.tokens, summary.unknown, summary.losses) == (10, 1, {"case": 1, "unknown": 1})
    assert flagged(summary) == {"inexact": [1, 2], "unknown_tokens": [2]}
    assert dataset(path, "google-bert/bert-base-uncased", add_special=False).tokens == 4


def test_many_batches_and_files_give_the_librarys_counts_in_order(save, gpt2):
    texts = [f"row {number} " + "and so on " * (number % 7) for number in range(9_000)]
    paths = [save("a.txt", "\n".join(texts[:8_500])), save("b.txt", "\n".join(texts[8_500:]))]
    rows = []
    summary = dataset(paths, gpt2, take_rows=rows.extend)
    engine = Engine.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    assert [row.tokens for row in rows] == list(map(len, engine.encode_batch_fast(texts)))
    assert summary == dataset(paths[1], gpt2) + dataset(paths[0], gpt2)


@pytest.mark.network
def test_a_row_that_the_template_refuses_or_hangs_on_is_skipped(save):
    start = (
        "{{ raise_exception('Not that.') if messages[0].content == 'no' }}"
        f"{{% if messages[0].content == 'hang' %}}{ENDLESS}{{% endif %}}"
    )
    path = save("a.jsonl", jsonl({"messages": [user(word), assistant("b")]} for word in ("no", "hang", "a")))
    summary = dataset(
        path, SMOLLM, template=chatml(start=start), access=Access(Settings(max_template_seconds=2))
    )
    refused, hung = summary.findings[0].examples
    assert (summary.rows, "Not that." in refused.message, "did not finish" in hung.message) == (1, True, True)


@pytest.mark.network
@pytest.mark.parametrize(("template", "message"), [(ENDLESS, "did not finish"), ("{% if %}", "mistake")])
def test_a_template_that_fails_on_everything_ends_the_run(save, template, message):
    path = save("a.jsonl", jsonl([{"messages": PLAIN}] * 50))
    with pytest.raises(tokviz.InputError, match=message):
        dataset(path, SMOLLM, template=template, access=Access(Settings(max_template_seconds=1)))


def test_a_printed_result_is_the_commands_report(run, save):
    path = save("a.jsonl", jsonl([{"text": "[bold]tea :tea:"}, {"text": ""}]))
    assert f"{tokviz.dataset(path, 'bytes')}\n" == run("dataset", path, "-t", "bytes").stdout
