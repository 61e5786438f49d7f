import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.network

# The job, its tab and question, the example's number, and words of its result.
EXAMPLES = [
    ("check", "compare", "Round trip", 0, "Exact: 1 of 3"),
    ("diff", "compare", "Same ids?", 0, "only the numbers differ"),
    ("dataset", "dataset", "", 1, "over the limit"),
    ("train", "train", "", 2, "50,457 in all"),
]
OTHERS = [
    ("check", "compare", "Round trip", 1, "Exact: 1 of 3"),
    ("diff", "compare", "Same ids?", 1, "Ids differ"),
    ("languages", "compare", "Cost by language", 0, "Hindi"),
    ("languages", "compare", "Cost by language", 1, "Hindi"),
    ("dataset", "dataset", "", 0, "special_in_content"),
    ("dataset", "dataset", "", 2, "boundary_merge"),
    ("train", "train", "", 0, "byte-bpe"),
    ("train", "train", "", 1, "wordpiece"),
]


@pytest.mark.parametrize(
    ("job", "tab", "question", "number", "words"),
    [*EXAMPLES, *(pytest.param(*each, marks=pytest.mark.exhaustive) for each in OTHERS)],
)
def test_an_example_ends_in_a_result(page, server, job, tab, question, number, words):
    page.goto(f"{server.url}?tab={tab}")
    if question:
        page.get_by_role("tab", name=question).click()
    examples = page.locator(".lay-examples button:visible")
    examples.nth(number).click()
    expect(page.locator(f"#{job}-result")).to_contain_text(words)
    expect(page.locator(f"#{job}-heading .job-old")).to_be_hidden()
    expect(examples).to_have_count(0)


def test_no_example_is_offered_that_would_replace_a_text(page, server):
    page.goto(f"{server.url}?tab=compare")
    examples = page.locator(".lay-examples button:visible")
    expect(examples).to_have_count(2)
    page.fill("#check-text textarea", "mine")
    expect(examples).to_have_count(0)
