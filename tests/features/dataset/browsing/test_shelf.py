import gzip
import json
import random

import pytest

from tests.features.dataset.test_dataset import FORMS
from tokviz.features.dataset import batches
from tokviz.features.dataset.browsing.shelf import Changed, Shelf, row_at


def shelved(path, encoding="utf-8-sig"):
    """Each record as it was read, with where the shelf has it."""
    with path.with_name("shelf").open("wb") as out:
        shelf = Shelf(out)
        blocks = [(batch, shelf.add(batch)) for batch in batches.batches_in([path], None, encoding)]
    return [
        (record, (path.with_name("shelf"), block, index))
        for batch, block in blocks
        for index, record in enumerate(batch.records)
    ]


ODD = {
    "lines.txt": b"one\r\n\n  one \none\n\xff bad\n" + b"\n" * 9_000 + b"far\nend",
    "broken.jsonl": b'{"text": "a"}\n{"text": "cut\n{"text": "\xff"}\n{"text": "\\ud83d"}\n',
    "one-column.csv": b'text\nplain\n"with ""quotes"""\n"never closed\nlast\n',
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FORMS | ODD)
def test_every_row_comes_back_as_it_was_read(tmp_path, monkeypatch, name, packed):
    monkeypatch.setattr(batches, "_BATCH_ROWS", 3)
    content = (FORMS | ODD)[name]
    content = content.encode() if isinstance(content, str) else content
    path = tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(content) if packed else content)
    rows = shelved(path)
    assert len(rows) >= 4
    assert [row_at(*where).records[0][:2] for _, where in rows] == [record[:2] for record, _ in rows]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_rows_in_another_encoding_come_back_too(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("tea\ncafé\nend\n", encoding)
    rows = shelved(tmp_path / "a.txt", encoding)
    assert [row_at(*where).records[0].value["text"] for _, where in rows] == ["tea", "café", "end"]


def test_jsonl_is_not_copied(tmp_path):
    noise, path = random.Random(0), tmp_path / "a.jsonl"
    path.write_text("".join(json.dumps({"text": noise.randbytes(500).hex()}) + "\n\n" for _ in range(1_000)))
    assert len(shelved(path)) == 1_000
    assert (tmp_path / "shelf").stat().st_size < path.stat().st_size / 50


def test_a_row_that_changed_in_its_file_is_not_given_out(tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    (_, first), (_, second) = shelved(tmp_path / "a.txt")
    (tmp_path / "a.txt").write_text("one\nten\n")
    assert row_at(*first).records[0].value == {"text": "one"}
    with pytest.raises(Changed):
        row_at(*second)
