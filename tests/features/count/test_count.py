from pathlib import Path

import pytest

import tokviz
from tests.folders import write_files
from tokviz.backends.raw_bytes import BytesBackend


@pytest.mark.network
@pytest.mark.parametrize("add_special", [True, False])
def test_counts_are_the_librarys_for_short_and_long_files(tmp_path, add_special):
    from tokenizers import Tokenizer

    library = Tokenizer.from_pretrained("google-bert/bert-base-uncased")
    texts = {"empty": "", "short": "Hello [SEP] café\r\n", "long": "A word or two.\n" * 40_000, "z": "z"}
    (row,) = tokviz.count(write_files(tmp_path, texts), library, add_special=add_special)
    expected = {
        name: len(library.encode(text, add_special_tokens=add_special)) for name, text in texts.items()
    }
    assert {Path(each.path).name: each.tokens for each in row.files} == expected
    assert [Path(each.path).name for each in row.files] == ["long", "short", "z", "empty"]
    assert row.total == sum(expected.values())


def test_a_file_that_a_tokenizer_fails_on_is_skipped_for_that_one_alone(tmp_path):
    class Fussy(BytesBackend):
        def encode(self, texts, parse_special):
            if "bad" in texts:
                raise ValueError("no")
            return super().encode(texts, parse_special)

    write_files(tmp_path, {"a": "bad", "b": "fine"})
    fussy, plain = tokviz.count(
        tmp_path, [tokviz.Tokenizer("fussy", Fussy()), "bytes"], limit=7, add_special=False
    )
    assert (fussy.total, fussy.over_limit, plain.total, plain.over_limit) == (4, None, 7, False)
    assert [Path(each.path).name for each in fussy.skipped] == ["a"] and plain.skipped == []


@pytest.mark.parametrize("paths", [[], "", None, [1], b"a"])
def test_it_takes_only_paths(paths):
    with pytest.raises(tokviz.InputError, match="paths of files and folders"):
        tokviz.count(paths, "bytes")
