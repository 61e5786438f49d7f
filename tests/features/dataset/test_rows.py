import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer as Engine

from tokviz.corpus.records import Record
from tokviz.corpus.shapes import TEXT
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.rows import Options, measured_rows


@pytest.mark.network
def test_a_long_row_reaches_the_library_in_chunks_and_keeps_its_count(gpt2, monkeypatch):
    text, lengths, encode = "Green tea is served hot. " * 20_000, [], gpt2.backend.encode
    monkeypatch.setattr(
        gpt2.backend, "encode", lambda texts, *rest: lengths.extend(map(len, texts)) or encode(texts, *rest)
    )
    records = [Record(number, {"text": each}, 0) for number, each in enumerate(["tea", text, "hot"], 1)]
    rows = measured_rows(gpt2, Batch("a", TEXT, records, 0, 0), Options(), 5)
    reference = Engine.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    assert [row.tokens.ids.tolist() for row in rows] == [
        reference.encode(each).ids for each in ("tea", text, "hot")
    ]
    assert max(lengths) < 10_000
