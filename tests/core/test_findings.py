import pytest

import tokviz
from tokviz.core.findings import Finding
from tokviz.web.viewer.drawing import text_drawing


@pytest.mark.parametrize(
    ("kind", "harmless", "severity"),
    [
        ("over_limit", False, "warning"),
        ("over_limit", True, "note"),
        ("bad_row", True, "warning"),
        ("pad_is_eos", False, "note"),
    ],
)
def test_a_case_changes_the_severity_only_where_the_table_lets_it(kind, harmless, severity):
    assert Finding.of(kind, "", harmless=harmless).severity == severity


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
