import subprocess
import sys

import pytest

from tests.loading.small import write

# The race is in the first import, so it needs a process that has not imported transformers.
TOGETHER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import tokviz
from tokviz.features.chat.template import transformers_renderer
from tokviz.backends.transformers import auto_tokenizer

def hi(source):
    return tokviz.load(source).encode("hi", add_special=False).ids.tolist()

def run(job):
    together.wait()
    return job()

assert "transformers" not in sys.modules
jobs = [*(partial(hi, source) for source in sys.argv[1:]), lambda: callable(transformers_renderer())]
together = threading.Barrier(len(jobs))
with ThreadPoolExecutor(len(jobs)) as pool:
    print(*pool.map(run, jobs))
"""


@pytest.mark.slow
def test_threads_may_all_be_the_first_to_need_transformers(tmp_path):
    folders = [
        write(tmp_path / name, {"tokenizer_config.json": {"tokenizer_class": name}})
        for name in ("ByT5Tokenizer", "PerceiverTokenizer")
    ]
    printed = subprocess.check_output([sys.executable, "-c", TOGETHER, *folders], text=True)
    assert printed == "[107, 108] [110, 111] True\n"  # The bytes of `hi`, after 3 and 6 special tokens.
