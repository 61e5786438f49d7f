from types import SimpleNamespace

from tokenizers import Tokenizer as Engine
from tokenizers import models

import tokviz
from tokviz.corpus.records import ReadOptions
from tokviz.features.vocab.usage import count_corpus
from tokviz.loading.access import Access
from tokviz.runtime import store
from tokviz.web.tabs.vocabulary import TokenCounts


@store.temporary_entries()
def test_counts_do_not_outlive_a_change_of_the_merges(tmp_path):
    access, file, corpus = Access.local(), tmp_path / "tokenizer.json", tmp_path / "corpus.txt"
    counts = TokenCounts(SimpleNamespace(settings=access.settings, access=access))
    corpus.write_text("abab")
    pieces = {"a": 0, "b": 1, "ab": 2}
    Engine(models.BPE(pieces, [])).save(str(file))
    key = counts.add(count_corpus(tokviz.load(file), corpus, ReadOptions()), tokviz.load(file), [corpus])
    assert counts.find(key, tokviz.load(file))[0].counts.tolist() == [2, 2, 0]
    assert counts.find("a guess", tokviz.load(file)) == (None, [])
    Engine(models.BPE(pieces, [("a", "b")])).save(str(file))
    assert counts.find(key, tokviz.load(file)) == (None, [])
