import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.corpus.reading import WRITTEN, contents
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.tables import header_of, table_rows
from tokviz.features.dataset.batches import batches_in

TREES = ["Oak, ash; elm.", '"Pine," she said.', "Birch\nand beech", "Érable, oui"]


@pytest.mark.parametrize("path", sorted((WRITTEN / "libreoffice").iterdir()), ids=lambda path: path.name)
def test_what_libreoffice_saves_gives_its_cells(path):
    assert contents(path, "tree (name)", "utf-16" if path.suffix == ".txt" else "utf-8") == TREES


@pytest.mark.parametrize(
    ("name", "content", "field", "rows"),
    [
        ("a.csv", "Tree,Kind,\nOak,a,x\nElm,b,text\nAsh,c,z\nFir,d,e,f\n", "Tree", ["Oak", "Elm", "Ash", 5]),
        ("a.csv", "Tree,Kind,\nOak,a,\nElm,b,x\n", "Unnamed: 2", [2, "x"]),
        ("a.csv", 'n,"Tree\n(name)",Kind\n1,Oak,a\n', "Kind", ["a"]),
        ("a.csv", "text\nJa, gut.\nNein, nie, danke.\n", None, ["Ja, gut.", "Nein, nie, danke."]),
        ("a.csv", "Satz\nJa, text\nNein\nDoch\n", None, ["Ja, text", "Nein", "Doch"]),
        ("a.csv", 'Mail\n"Hi,\nso, and\nyes, bye"\n', None, ["Hi,\nso, and\nyes, bye"]),
        ("a.csv", 'text\n"Oak," I said.\nElm\n"cut\n', None, ['"Oak," I said.', "Elm", 4]),
        ("a.csv", "Trees, by kind\nn;text\n1;Oak, old\n2;Elm\n", None, ["Oak, old", "Elm"]),
        ("a.csv", "Trees\n\ntext\nOak, old\n", "text", ["Oak, old"]),
        ("a.csv", "sep=;\n# May\ntext\nOak, old\n", None, ["Oak, old"]),
        ("a.csv", ",,\n,,\n", None, []),
        ("a.txt", "Trees\n\nTree\tKind\nOak\ta\n", "Tree", ["Oak"]),
        ("a.txt", "Tree\nOak, old\n", "Tree", ["Oak, old"]),
        (
            "a.tsv",
            'n\ttext\n1\t"Oak," I said.\n2\t"a\tb"\n3\t"open\n4\tElm\n',
            None,
            ['"Oak," I said.', "a\tb", '"open', "Elm"],
        ),
        ("a.tsv", 'n\ttext\n1\t"Oak\n2\tElm\n3\tAsh, 5"\n', None, ['"Oak', "Elm", 'Ash, 5"']),
        ("Makefile", "all:\n\tcc a\n\tcc b\n", None, ["all:", "\tcc a", "\tcc b"]),
        ("piped", "n,text\n1,Oak\n", None, ["Oak"]),
        ("piped", "Oak, text, elm\nAsh\n", None, ["Oak, text, elm", "Ash"]),
    ],
)
def test_a_table_gives_the_cells_under_its_header(save, name, content, field, rows):
    assert contents(save(name, content), field) == rows


@pytest.mark.slow
@given(
    st.sampled_from(",;\t|"),
    st.integers(1, 3),
    st.lists(st.lists(st.text('a ,;|"\n', min_size=1).filter(str.strip), min_size=3, max_size=3), max_size=6),
    st.sampled_from(["text", "long\ntext"]),
)
def test_whatever_csv_writes_is_read_back(delimiter, width, rows, name):
    names, rows, out = [name, "b", "c"][:width], [row[:width] for row in rows], io.StringIO(newline="")
    csv.writer(out, delimiter=delimiter).writerows([names, *rows])
    out.seek(0)
    lines, known = list(out), {"text", "long text"}
    read = table_rows("a", iter(lines), header_of(lines, ".csv", known), known)
    assert [row for _, row, _ in read] == [dict(zip(names, row, strict=True)) for row in rows]


def test_a_dataset_names_a_header_that_may_be_a_row(save):
    path = save("a.csv", "Oak\nPine\nElm\n")
    summary = tokviz.dataset(path, "bytes")
    (note,) = summary.findings
    assert (summary.rows, summary.warned, note.kind, note.count) == (2, False, "assumed_header", 1)
    assert not tokviz.dataset(path, "bytes", field="Oak").findings


@pytest.mark.parametrize(
    ("content", "field", "rows"),
    [
        ("Oak is hard.\nPine is soft.\n", "Oak is hard.", ["Pine is soft."]),
        ("word\noak\n\ntext\nelm\n", "word", ["oak", "text", "elm"]),
        ("#,kind,body\n1,text,oak\n2,image,elm\n", "body", ["oak", "elm"]),
        ("# Export, May\nid,text\n1,a\n", "text", ["a"]),
        ("Export,May\n,\nid,text\n1,a\n", "text", ["a"]),
    ],
)
def test_a_header_with_two_readings_takes_a_field(save, content, field, rows):
    with pytest.raises(tokviz.InputError, match=r"Line \d of .*field="):
        contents(save("a.csv", content))
    assert contents(save("a.csv", content), field) == rows


def test_bytes_outside_the_encoding_spoil_their_row_in_any_column_or_else_the_header(save):
    path = save("a.csv", "by,text\nZoë,a\nAl,b\n".encode("cp1252"))
    assert (contents(path), contents(path, encoding="cp1252")) == ([2, "b"], ["a", "b"])
    with pytest.raises(tokviz.InputError, match="encoding="):
        contents(save("a.csv", "text,durée\na,1\n".encode("cp1252")))


def test_a_long_cell_is_read_and_the_callers_csv_keeps_its_limit(save):
    limit = csv.field_size_limit()
    assert contents(save("a.csv", "text\n" + "a" * 200_000)) == ["a" * 200_000]
    assert csv.field_size_limit() == limit < 200_000


def test_a_broken_row_keeps_its_text_as_it_stood(save):
    path = save("a.csv", b'n,text\n0,a\n1,"a\nb",c\n2,"d"\xe9\n3,"e",' + b"f" * 9000 + b'\n4,"\xe9"\n')
    (batch,) = batches_in([path], ReadOptions())
    _, ragged, quoted, long, undecoded = (record.text for record in batch.records)
    assert (ragged, quoted, undecoded) == ('1,"a\nb",c', '2,"d"\ufffd', '4,"\ufffd"')
    assert (len(long), long[:7], long[-1]) == (2001, '3,"e",f', "…")
