import pytest

import tokviz
from tests.chats import SMOLLM


@pytest.fixture(scope="module")
def smollm():
    return tokviz.load(SMOLLM)


@pytest.fixture(scope="module")
def reference():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOLLM)
