import gzip

import pyarrow
import pytest

from tokviz import InputError
from tokviz.runtime.text_files import binary_kind, files_in, is_compressed, read_lines, read_text


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_bom_goes_and_line_ends_stay(saved, pack):
    assert list(read_lines(saved(pack("\ufeffa\r\nb\nc".encode())))) == ["a\r\n", "b\n", "c"]


def test_another_encoding_is_named_with_its_line_and_can_be_given(saved):
    path = saved("a\nb\ncafé\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 3, is not UTF-8"):
        read_text(path)
    assert read_text(path, "cp1252") == "a\nb\ncafé\n"


def test_an_encoding_that_does_not_exist_is_refused(saved):
    with pytest.raises(InputError, match="no text encoding"):
        read_text(saved(b"a"), "rot13")


def test_a_cut_off_gzip_file_is_named(saved):
    with pytest.raises(InputError, match="cut-off gzip"):
        read_text(saved(gzip.compress(b"abc" * 100)[:-9]))


def test_a_folder_gives_its_visible_files_in_order(tmp_path):
    for name in ("b.txt", "a/c.txt", ".git/config", ".DS_Store", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert files_in([tmp_path]) == [tmp_path / "a/c.txt", tmp_path / "b.txt"]
    with pytest.raises(InputError, match="does not exist"):
        files_in([tmp_path / "missing"])


def zstd(data):
    return pyarrow.compress(data, "zstd", asbytes=True)


def test_zstandard_is_told_by_its_bytes_and_read_through_all_frames(saved):
    assert not is_compressed(saved(b"a\n"))
    path = saved(zstd(b"a\n") + zstd(b"b"))
    assert (is_compressed(path), list(read_lines(path))) == (True, ["a\n", "b"])


def test_a_cut_off_zstandard_file_is_named(saved):
    with pytest.raises(InputError, match="cut-off Zstandard"):
        read_text(saved(zstd(b"abc" * 100)[:-3]))


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF document"),
        (b"%PDF-1.4\r1 0 obj", "a PDF document"),
        (b"%PDF-1.4 is how such a file begins.\n", None),
    ],
)
def test_prose_that_begins_with_a_signature_is_text(head, kind):
    assert binary_kind("notes.txt", head) == kind
