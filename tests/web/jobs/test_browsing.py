import html
import json
import re
import shutil

import pytest
from tokenizers import Tokenizer as Engine
from tokenizers import models, pre_tokenizers

from tests.chats import ENDLESS, PLAIN, SMOLLM, assistant, user
from tokviz.features.dataset.rows import Options
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.runtime import store
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import silent
from tokviz.web.jobs.browsing import Browsing


@pytest.fixture
def entries():
    with store.temporary_entries() as root:
        yield root


@pytest.fixture
def browse(tmp_path, entries):
    """Measures a file, and gives a function from what is asked to the table's HTML."""
    access = Access(Settings(max_template_seconds=1))

    def measure(name, content, source="bytes", add_special=False, **options):
        path, browsing = tmp_path / name, Browsing(lambda: access)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        own = browsing.measure({path: name}, source, Options(add_special=add_special, **options), silent).key
        return lambda key=own, **asked: browsing.html(key, asked, lambda: None)

    return measure


def chats(*conversations):
    return "".join(json.dumps({"messages": each}) + "\n" for each in conversations)


def drawn(table, marked=""):
    """The ids of the open row's tokens that have this class."""
    spans = re.findall(r'<span class="([^"]*)"[^>]* title="([\d ]+)"', table)
    return [int(each) for classes, ids in spans if marked in classes for each in ids.split()]


@pytest.mark.network
def test_a_chat_is_drawn_with_the_ids_of_transformers_and_its_mask(browse):
    from transformers import AutoTokenizer

    reference = AutoTokenizer.from_pretrained(SMOLLM)
    table = browse("a.jsonl", chats([user("Hi")], PLAIN), SMOLLM)(opened=1)
    assert drawn(table) == reference.apply_chat_template(PLAIN)["input_ids"]
    assert reference.decode(drawn(table, "tv-trained")) == "yes<|im_end|>Again: yes.<|im_end|>"
    assert re.findall('tv-heading"><b>(\\w+)', table) == ["system", *["user", "assistant"] * 2]


@pytest.mark.slow
def test_a_row_is_drawn_with_the_template_variables_and_limit_that_measured_it(browse):
    template = (
        "{{ mark }}{{ messages[0].content }}{% generation %}{{ messages[1].content }}{% endgeneration %}"
    )
    show = browse(
        "a.jsonl", chats([user("ab"), assistant("cde")]), limit=4, template=template, variables={"mark": "#"}
    )
    plain = load_with("bytes", None)
    marked = [plain.decode(drawn(show(opened=0), each)) for each in ("", "tv-trained", "tv-over", "tv-cut")]
    assert marked == ["#abcde", "cde", "de", "d"]
    assert "limit=4" in show(opened=0)


@pytest.mark.parametrize(("special", "count", "cut"), [(True, 6, "bcd"), (False, 4, "d")])
def test_added_special_tokens_are_drawn_if_they_were_counted_and_are_never_cut(browse, special, count, cut):
    table = browse("a.txt", "abcd\n", limit=3, add_special=special)(opened=0)
    assert (len(drawn(table)), load_with("bytes", None).decode(drawn(table, "tv-over"))) == (count, cut)


def test_a_note_on_the_header_is_shown_with_the_first_row_alone(browse):
    show = browse("a.csv", "Green\nBlack\nWhite\n")
    assert ['data-kind="assumed_header"' in show(opened=place) for place in (0, 1)] == [True, False]


def test_a_broken_row_shows_its_text_as_text_and_its_cause(browse):
    table = browse("a.jsonl", b'{"text": "a"}\n{"text": <img src=x> \xff\n')(row="2")
    assert "bytes that are not text" in table
    assert '{"text": <img src=x> \ufffd' in html.unescape(table.partition("dataset-broken")[2])
    assert "<img" not in table


@pytest.mark.slow
def test_a_row_on_which_the_template_ran_away_is_shown_as_broken(browse):
    template = f"{{% if messages[0].content == 'hang' %}}{ENDLESS}{{% endif %}}{{{{ messages[0].content }}}}"
    table = browse("a.jsonl", chats([user("ok")], [user("hang")]), template=template)(opened=1)
    assert "The template did not finish" in table
    assert "hang" in table.partition("dataset-broken")[2]


def test_a_changed_file_is_said_to_have_changed_and_its_row_is_drawn_as_it_was_measured(browse, tmp_path):
    show = browse("a.txt", "one\ntwo\n")
    assert "changed" not in show()
    (tmp_path / "a.txt").write_text("one\nten\nmore\n")
    table = show(opened=1)
    assert "a.txt changed or went away" in table
    assert load_with("bytes", None).decode(drawn(table)) == "two"


def test_the_rows_with_no_warning_are_written_when_asked_for_as_they_were_read(browse, entries):
    lines = ['{"text":  "a"}\n', '{"text": "too long"}\n', '{"text": \n', '{"text": "\\u00e9"}\r\n']
    show = browse("a.jsonl", "".join(lines), limit=3)
    assert "kept.jsonl" not in show()
    assert "kept.jsonl" in show(keep=True)
    assert next(entries.glob("*/kept.jsonl")).read_bytes().decode() == lines[0] + lines[3]


def test_a_row_is_not_drawn_by_a_tokenizer_that_was_replaced(browse, tmp_path):
    def save(*words):
        engine = Engine(models.WordLevel({word: at for at, word in enumerate(["[UNK]", *words])}, "[UNK]"))
        engine.pre_tokenizer = pre_tokenizers.Whitespace()
        engine.save(str(tmp_path / "words.json"))

    save("green", "tea")
    show = browse("a.txt", "green tea\n", str(tmp_path / "words.json"))
    assert drawn(show(opened=0)) == [1, 2]
    save("black", "tea", "green")
    assert "no longer gives the tokens that were measured" in show(opened=0)


def test_only_the_key_reaches_the_rows_and_only_while_they_are_kept(browse, entries):
    show = browse("a.txt", "secret\n")
    assert "secret" in show()
    folder = next(entries.glob("*/rows.parquet")).parent
    for other in ("", folder.name, str(folder)):
        assert "no longer kept" in show(other)
    shutil.rmtree(folder)
    assert "no longer kept" in show()


def test_what_no_control_asks_for_gets_a_message_and_the_first_page(browse):
    show = browse("a.txt", "one\n\nthree\n")
    wrong = [{"order": []}, {"flag": ["a", "b"]}, {"start": -1}, {"start": 10**30}, {"opened": "0"}]
    for asked in wrong:
        assert "no such page" in show(**asked)
    for asked in [{"row": "x"}, {"row": "-1"}, {"row": "9" * 5_000}, {"row": "1", "file": 1}]:
        assert "not the number of a row" in show(**asked)
    assert "There is no row 2, so row 1 is open" in show(row="2")
