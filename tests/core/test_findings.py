import re
from pathlib import Path

import pytest

import tokviz
from tokviz.core import losses
from tokviz.core.findings import KINDS, Finding
from tokviz.web.viewer.drawing import text_drawing

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("kind", "harmless", "severity"),
    [
        ("over_limit", False, "warning"),
        ("over_limit", True, "note"),
        ("dropped_content", True, "warning"),
        ("pad_is_eos", False, "note"),
    ],
)
def test_a_case_changes_the_severity_only_where_the_table_lets_it(kind, harmless, severity):
    assert Finding.of(kind, "", harmless=harmless).severity == severity


def test_the_docs_give_each_finding_the_severity_of_the_table():
    page = "".join(
        (ROOT / f"docs/{name}.md").read_text("utf-8")
        for name in ("explain", "chat", "dataset", "corpus", "tokenizers")
    )
    rows = re.findall(r"(?m)^\| `(\w+)` \| (warning|note) \|(.*)", page)
    documented = {kind: (severity, "A note" in meaning) for kind, severity, meaning in rows}
    assert documented
    assert documented == {kind: (KINDS[kind].severity, KINDS[kind].note_if_harmless) for kind in documented}
    assert [kind for kind in KINDS if kind not in losses.KINDS and f"`{kind}`" not in page] == []


@pytest.mark.network
@pytest.mark.parametrize(
    ("text", "kind", "tone"),
    [
        ("a 🍵", "unknown", "bad"),
        ("a\u200bb", "dropped", "bad"),
        ("café", "normalized", "warn"),
        ("a  b", "whitespace", "warn"),
        ("Tea", "case", "warn"),
    ],
)
def test_a_loss_is_as_severe_in_the_viewer_as_in_compare_the_terminal_and_a_saved_page(text, kind, tone):
    tokenizer = tokviz.load("google-bert/bert-base-uncased")
    tokens = tokenizer.encode(text)
    drawing = text_drawing(tokens)
    assert tokens.losses.counts() == {kind: 1}
    assert drawing["verdict"]["tone"] == tone
    assert drawing["marks"]["names"][drawing["marks"]["kinds"][0]][2] == tone
    assert f'class="tv-badge tv-{tone}"' in tokviz.check([tokenizer], text=text)._repr_html_()
    assert tokens.losses.error_mask(len(text)).any() == (tone == "bad")
    assert f'<u class="tv-{kind}" data-tone="{tone}"' in tokens._repr_html_()
