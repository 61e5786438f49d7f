import pytest

import tokviz
from tests.folders import PNG, write_files


def test_a_notebook_draws_the_largest_files_and_sums_the_rest(tmp_path):
    write_files(tmp_path, {f"{size}.txt": "a" * size for size in range(1, 101)} | {"logo.png": PNG})
    html = tokviz.count(tmp_path, "bytes", limit=5000, add_special=False)._repr_html_()
    assert "51.txt" in html and "50.txt" not in html
    assert '50 smaller files</td><td class="tv-number">1,275<' in html
    assert "over the limit of 5,000 by 50 tokens" in html and "Skipped 1 (an image)" in html


@pytest.mark.linux
def test_a_files_name_stays_text(tmp_path):
    write_files(tmp_path, {"<img src=x>": "a", "<img src=y>": PNG})
    html = tokviz.count(tmp_path, "bytes")._repr_html_()
    assert "<img" not in html and html.count("&lt;img") == 2
