import pytest
from playwright.sync_api import expect

import tokviz
from tests.chats import SMOLLM, TREE

# As a notebook's own rules do, these reach into every output.
HOST = "<style>.output div span { border: 0; }</style><p class='tv-notice' id='outside'>Other output</p>"


def test_a_views_own_rules_reach_its_marks(page):
    page.goto("about:blank")
    page.set_content(tokviz.explain("bytes", "a")._repr_html_())
    expect(page.locator("mark").first).to_have_css("border-radius", "3px")


@pytest.mark.parametrize(("light", "green"), [("true", "rgb(26, 138, 69)"), ("false", "rgb(79, 209, 127)")])
def test_a_view_follows_the_theme_and_neither_takes_nor_gives_styles(page, light, green):
    view = tokviz.chat(TREE, SMOLLM)._repr_html_()
    page.goto("about:blank")
    page.set_content(f'<body data-jp-theme-light="{light}"><div class="output">{view}</div>{HOST}</body>')
    expect(page.locator(".tv-rows .tv-trained").first).to_have_css("border-bottom", f"3px solid {green}")
    expect(page.locator("#outside")).to_have_css("padding", "0px")
