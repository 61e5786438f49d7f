import io
import json
import os
import shutil

import pyarrow
import pyarrow.ipc
import pytest

import tokviz
from tests.chats import assistant, user
from tests.corpus.reading import WRITTEN, contents
from tests.features.dataset.test_dataset import FORMS, ROWS, TEXTS, jsonl, parquet
from tokviz.corpus.inputs import corpus_files
from tokviz.runtime.wording import silent
from tokviz.web.jobs.offload import check_unpacked_size


def arrow(table, writer=pyarrow.ipc.new_stream):
    out = io.BytesIO()
    with writer(out, table.schema) as opened:
        opened.write_table(table, 3)
    return out.getvalue()


TABLE = pyarrow.Table.from_pylist(ROWS)
COLUMNAR = {
    "a.arrow": arrow(TABLE),
    "a.feather": arrow(TABLE, pyarrow.ipc.new_file),
    "a.parquet": parquet(ROWS),
}


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
@pytest.mark.parametrize("name", COLUMNAR)
def test_columnar_files_are_read_compressed_or_not_and_refused_when_cut(save, name, ending):
    assert contents(save(name + ending, COLUMNAR[name])) == TEXTS
    with pytest.raises(tokviz.InputError, match=r"cannot be read as (Arrow|Parquet)"):
        contents(save(name + ending, COLUMNAR[name][:-30]))


def test_arrows_json_type_is_parsed_at_any_depth(save):
    said = pyarrow.array(['"Oak?"', "{cut"], pyarrow.json_())
    messages = pyarrow.StructArray.from_arrays([["user"] * 2, said], ["role", "content"])
    table = pyarrow.table({"messages": pyarrow.ListArray.from_arrays([0, 1, 2], messages)})
    assert contents(save("a.arrow", arrow(table))) == [
        {"messages": [user(each)]} for each in ("Oak?", "{cut")
    ]


@pytest.mark.parametrize("name", ["chats", "json-messages.parquet"])
def test_messages_of_mixed_shapes_are_read_as_datasets_was_given_them(name):
    first, second = contents(WRITTEN / "datasets" / name)
    assert first == {"messages": [user("Rain?"), assistant("Yes.")]}
    assert second["messages"][1]["tool_calls"][0]["function"]["arguments"] == {"city": "Oslo"}


def test_a_saved_dataset_is_its_shards_without_caches_or_older_splits(tmp_path):
    folder = shutil.copytree(WRITTEN / "datasets/splits", tmp_path / "saved")
    shutil.copytree(folder / "test", folder / "older")
    assert contents(folder / "train") == ["one", "two", "three"]
    assert contents(folder) == contents(tmp_path) == ["one", "one", "two", "three"]
    (folder / "train/data-00001-of-00002.arrow").unlink()
    with pytest.raises(tokviz.InputError, match=r"data-00001-of-00002\.arrow is missing"):
        contents(folder)


def test_another_programs_state_file_is_a_file_like_any_other(save, tmp_path):
    files = [save("dataset_dict.json", "{"), save("dataset_info.json", "{}"), save("state.json", "[1]")]
    assert corpus_files(tmp_path) == files


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_broken_first_lines_do_not_make_jsonl_one_value(save, name):
    assert contents(save(name, '{"text": "a\n{"text": "b"}\n{"text":\n{"text": "c"}\n')) == [1, "b", 3, "c"]


def test_one_value_with_a_row_on_a_line_of_its_own_is_not_jsonl(save):
    assert contents(save("a.json", '{"data": [\n{"text": "a"},\n{"text": "b"}\n]}\n')) == ["a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv", *COLUMNAR, "a.jsonl.zst"])
def test_the_three_commands_read_standard_input(run, save, tmp_path, name):
    data = save(name, (FORMS | COLUMNAR)[name.removesuffix(".zst")]).read_bytes()

    def report(*arguments):
        return json.loads(run(*arguments, "-", "--json", stdin=data).stdout)

    size = len("".join(TEXTS).encode())
    assert report("dataset", "-t", "bytes", "--no-special", "--rows", tmp_path / "rows.csv")["tokens"] == size
    assert report("train", "--recipe", "chars", "--out", tmp_path / "out")["corpus"]["bytes"] == size
    assert report("diff", "-t", "bytes", "-t", "bytes")["texts"] == len(TEXTS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "is_refused"),
    [
        (b"Q,Reply\nhi,there\nyo,you\n", True),
        (b"Q\tReply\nhi\tthere, you\n", True),
        (b"Well, yes\nNo, never\n", False),
        (b"one\ntwo\n", False),
    ],
)
def test_a_piped_table_with_no_known_column_is_refused(run, tmp_path, data, is_refused):
    train = ["train", "--recipe", "chars", "--out", tmp_path / "out"]
    for command in (["dataset", "-t", "bytes"], train, ["diff", *["-t", "bytes"] * 2]):
        report = run(*command, "-", "--json", stdin=data)
        assert (report.exit_code, "--plain" in report.stderr) == (2 * is_refused, is_refused)
        if is_refused:
            assert run(*command, "-", "--plain", stdin=data).exit_code == 0


@pytest.mark.parametrize("command", [["dataset", "-t", "bytes"], ["train"], ["diff", *["-t", "bytes"] * 2]])
def test_a_message_calls_standard_input_by_its_name(run, command):
    result = run(*command, "-", "--field", "body", stdin=jsonl(ROWS))
    assert (result.exit_code, " stdin has no column 'body'" in result.stderr) == (2, True)


def test_a_file_is_read_once_however_it_is_named(save, tmp_path):
    path = save("a.txt", "oak")
    assert corpus_files([path, tmp_path, tmp_path / ".." / tmp_path.name / "a.txt"]) == [path]


def test_a_broken_first_list_of_messages_is_one_bad_row(save):
    line = json.dumps([user("Oak?")])
    assert contents(save("a.jsonl", f"{line[:-3]}\n{line}\n")) == [1, {"messages": [user("Oak?")]}]


def test_standard_input_is_named_once():
    with pytest.raises(tokviz.InputError, match="only once"):
        corpus_files(["-", "-"])


@pytest.mark.linux
def test_a_pipe_loses_none_of_its_first_lines():
    out, into = os.pipe()
    os.write(into, b"a\n\nb\n")
    os.close(into)
    with os.fdopen(out):
        assert tokviz.diff("bytes", "bytes", f"/dev/fd/{out}").texts == 3


def test_a_zstandard_upload_is_unpacked_no_further_than_the_limit(save):
    path = save("a.zst", b"a" * 3_000_000)
    check_unpacked_size([path], 3_000_000, silent)
    with pytest.raises(tokviz.InputError, match="unpack to more than 2 MB"):
        check_unpacked_size([path], 2_000_000, silent)


@pytest.mark.parametrize("corpus", [iter([]), {}, pyarrow.array([], "string")])
def test_a_corpus_with_no_rows_is_not_replaced_by_the_probes(corpus):
    with pytest.raises(tokviz.InputError, match="no text"):
        tokviz.diff("bytes", "bytes", corpus)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "text,n\ntea,1"), ("a.jsonl", '{"text": "tea"}'), ("a.json", '["tea"]')]
)
def test_a_bom_is_left_out_when_utf8_is_named_too(save, name, content):
    assert contents(save(name, "\ufeff" + content), encoding="UTF8") == ["tea"]


def test_the_columns_that_pandas_writes_by_default_are_not_taken_for_one_row(save):
    with pytest.raises(tokviz.InputError, match="orient="):
        contents(save("a.json", '{"text":{"0":"a","1":"b"},"n":{"0":1,"1":2}}'))
