"""What each example says is true of what it opens."""

import json
import math
from urllib.parse import parse_qs, urlsplit

import pytest

import tokviz
from tokviz.runtime.trust import WELL_KNOWN
from tokviz.web.viewer.lessons import LESSONS


def opened(title):
    """The lesson's tokenizers, and what its link puts in the boxes."""
    link = urlsplit(next(lesson.link for lesson in LESSONS if lesson.title == title))
    query, content = parse_qs(link.query), parse_qs(link.fragment)
    return query["tokenizer"] + query.get("compare", []), {key: value for key, (value,) in content.items()}


def cuts(title, box="text"):
    """For each tokenizer, the text of each token."""
    sources, content = opened(title)
    text = content[box]
    encoded = [tokviz.load(source).encode(text) for source in sources]
    return [[text[start:end] for start, end in zip(each.starts, each.ends, strict=True)] for each in encoded]


def test_every_lesson_opens_tokenizers_that_any_visitor_may_use():
    assert {source for lesson in LESSONS for source in opened(lesson.title)[0]} <= set(WELL_KNOWN)


@pytest.mark.network
@pytest.mark.slow
def test_the_texts_are_cut_as_the_lessons_say():
    assert " strawberry" in cuts("Letters in a word")[0]
    assert ["|".join(each).partition("| +")[0] for each in cuts("Digits")] == [
        "123|45|67",
        "123|456|7",
        "1|2|3|4|5|6|7",
    ]
    assert (cuts("A trailing space")[0][-1], cuts("A trailing space", "against")[0][-1]) == (" ", " Paris")
    gpt2, o200k = cuts("What Hindi costs")
    assert len(gpt2) > 3 * len(o200k)
    assert sum("🍵" in each for each in cuts("Inside an emoji")[0]) > 1
    (bert,), content = opened("What BERT loses")
    losses = tokviz.load(bert).encode(content["text"]).losses.counts()
    assert set(losses) == {"case", "normalized", "whitespace", "unknown"}


@pytest.mark.network
def test_the_response_has_its_tokenizers_ids():
    (source,), content = opened("A response's probabilities")
    (choice,) = json.loads(content["ids"])["choices"]
    ids = tokviz.load(source).encode("The" + choice["text"]).ids.tolist()
    assert ids == choice["prompt_token_ids"] + choice["token_ids"]
    logprobs = choice["logprobs"]
    assert math.exp(logprobs["token_logprobs"][logprobs["tokens"].index(" Rome")]) < 0.01
