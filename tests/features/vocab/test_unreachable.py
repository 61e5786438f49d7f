import json
from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, models, normalizers, pre_tokenizers, trainers
from tokenizers import Tokenizer as Engine

import tokviz
from tests.backends import subjects
from tokviz.backends.byte_level import piece_of
from tokviz.core.probes import PROBES
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.diff import vocab as difference
from tokviz.features.languages.languages import SAMPLE
from tokviz.runtime.workers import pool


def listed(source, **choices):
    page = tokviz.vocab(source, kind="unreachable", limit=None, **choices)
    return {each.piece: each.cause for each in page.tokens}


def numbered(pieces):
    return {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}


def byte_bpe(merges, more=(), **options):
    merges = [(piece_of(left), piece_of(right)) for left, right in merges]
    pieces = [*piece_of(bytes(range(256))), *map("".join, merges), *map(piece_of, more)]
    engine = Engine(models.BPE(numbered(pieces), merges, **options))
    engine.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    return engine


def test_each_stage_that_keeps_a_token_from_its_text_is_named():
    shadowed = [(b"a", b"b"), (b"b", b"c"), (b"a", b"bc")]
    engine = byte_bpe(
        [*shadowed, (b"x", b"1"), (b"Q", b"z"), (b" ", b" "), (b"\xe0", b"\xa4")], [b"\xe0\xa5"]
    )
    engine.normalizer = normalizers.Lowercase()
    engine.add_tokens(["Two Words"])
    engine.add_special_tokens(["<END>"])
    assert listed(engine) == {"abc": "model", "x1": "split", "Qz": "normalizer", "à¥": "model"}


def test_a_lookup_reaches_only_whole_words():
    engine = byte_bpe([(b"\xe0", b"\xa4")], [b" cat", b"a b", b"\xe0\xa5"], ignore_merges=True)
    assert listed(engine).keys() == {"aĠb", "à¥"}


def test_a_token_that_is_cut_alone_but_not_among_neighbors_is_not_listed():
    engine = byte_bpe([(b"\n", b"/"), (b"i", b"'")])
    split = pre_tokenizers.Split(Regex(r"\p{L}+(?:'ll)?|[^\s\p{L}]+[\n/]*|\s"), "isolated")
    engine.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    assert {"Ċ/", "i'"} <= set(engine.encode("i'll;\n/").tokens)
    assert listed(engine) == {}


def test_word_pieces_are_judged_in_their_place():
    pieces = ["[UNK]", "a", "##b", "##ing", ".", "##.", "中", "##中", "Up", "[unused0]"]
    engine = Engine(models.WordPiece(numbered(pieces)))
    engine.normalizer, engine.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    assert listed(engine) == {"##.": "split", "##中": "split", "Up": "normalizer", "[unused0]": "split"}


def test_fallback_bytes_and_their_merges_are_not_listed():
    pieces = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a", "aa", "<0xE0><0xA4>"]
    engine = Engine(models.BPE(numbered(pieces), [("▁", "a"), ("<0xE0>", "<0xA4>")], byte_fallback=True))
    engine.pre_tokenizer = pre_tokenizers.Metaspace()
    assert listed(engine) == {"aa": "model"}


def test_a_unigram_piece_that_its_parts_outscore_is_listed():
    engine = Engine(
        models.Unigram([("<unk>", 0), ("▁", -1), ("a", -1), ("b", -1), ("ab", -3), ("ba", -1)], 0)
    )
    engine.pre_tokenizer = pre_tokenizers.Metaspace()
    assert listed(engine) == {"ab": "model"}


@pytest.mark.slow
@given(data=st.data(), prefix=st.sampled_from(["", "##"]), suffix=st.sampled_from(["", "</w>"]))
def test_any_bpe_lists_exactly_what_no_word_produces(data, prefix, suffix):
    pieces = list(
        numbered(start + letter + end for start in ("", prefix) for letter in "ab" for end in ("", suffix))
    )
    merges = {}
    for _ in range(7):
        left = data.draw(st.sampled_from([each for each in pieces if not each.endswith("</w>")]))
        right = data.draw(st.sampled_from([each for each in pieces if each.startswith(prefix)]))
        made = left + right.removeprefix(prefix)
        if made.count("a") + made.count("b") <= 4 and made not in pieces:
            merges[left, right] = pieces.append(made)
    marks = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    vocabulary = numbered([*pieces, "<unk>"])
    engine = Engine(models.BPE(vocabulary, list(merges), unk_token="<unk>", **marks))
    engine.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    texts = [f"{number:b}"[1:].replace("0", "a").replace("1", "b") for number in range(2, 32)]
    produced = engine.encode(" ".join(f"{each} ?{each} {each}? ?{each}?" for each in texts)).tokens
    assert listed(engine).keys() == set(pieces) - set(produced)


@pytest.mark.network
@pytest.mark.parametrize(
    "name",
    [
        *(subjects.GPT2, subjects.BERT, "google-t5/t5-small", "mistral-v1"),
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("gpt-4o", "gguf-t5", "wav2vec2")),
    ],
)
def test_no_token_of_a_real_text_is_listed(name):
    tokenizer = subjects.tokenizer(name)
    texts = [*PROBES.values(), " I'M, I'LL", *(path.read_text("utf-8") for path in SAMPLE.glob("*.txt"))]
    produced = {tokenizer.vocab.piece(each) for row in tokenizer.batch_ids(texts) for each in row}
    assert not produced & listed(tokenizer).keys()


@pytest.mark.network
def test_merges_of_a_separate_training_are_caught_and_diff_says_so(run, tmp_path):
    base = subjects.hub_file(subjects.GPT2)
    apart = Engine(models.BPE())
    apart.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    apart.train([str(SAMPLE / "deu_Latn.txt")], trainers.BpeTrainer(vocab_size=400, show_progress=False))
    content = json.loads(Engine.from_file(str(base)).to_str())
    vocabulary, new = content["model"]["vocab"], []
    for left, right in json.loads(apart.to_str())["model"]["merges"]:
        if left + right not in vocabulary:
            vocabulary[left + right] = len(vocabulary)
            content["model"]["merges"].append([left, right])
            new.append(left + right)
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(content))
    model = Engine.from_file(str(path)).model
    expected = {piece for piece in new if len(model.tokenize(piece)) > 1}
    assert len(expected) > 10
    assert listed(path).keys() == expected

    result = run("diff", "-t", base, "-t", path, stdin="the cat\n")
    assert result.exit_code == 0
    assert f"The second has at least {len(expected)} more unreachable tokens" in result.stdout


def test_diff_leaves_out_what_both_sides_cannot_reach_and_calls_a_sample_a_bound(monkeypatch):
    merges = [(b"a", letter.encode()) for letter in ascii_lowercase]
    whole, bare = byte_bpe(merges, [b"zz"]), byte_bpe([], [b"zz", *map(b"".join, merges)])
    result = tokviz.diff(bare, whole)
    assert (result.unreachable.first.count, result.unreachable.second.count) == (26, 0)
    assert "The first has 26 more" in result._repr_html_()
    monkeypatch.setattr(difference, "_MOST_SHARED", 283 // 2)
    assert "The first has at least 12 more" in tokviz.diff(bare, whole)._repr_html_()
    assert "more unreachable" not in tokviz.diff(whole, byte_bpe(merges[::-1], [b"zz"]))._repr_html_()


def test_diff_does_not_check_unrelated_vocabularies(monkeypatch):
    monkeypatch.setattr(difference, "unreachable_among", lambda *_: pytest.fail("It was checked."))
    first, second = (byte_bpe([], [f"{side}{n}".encode() for n in range(30)]) for side in "ab")
    assert tokviz.diff(first, second).unreachable is None
    assert tokviz.diff("bytes", byte_bpe([], [b"a%d" % n for n in range(3_000)])).unreachable is None


def test_a_tokenizer_that_hides_its_steps_is_not_called_clean(monkeypatch):
    tokenizer = tokviz.load(byte_bpe([], [b"lost"]))
    monkeypatch.setattr(type(tokenizer.backend), "pipeline", lambda _: None)
    with pytest.raises(tokviz.InputError, match="was not checked"):
        listed(tokenizer)
    assert tokviz.diff("bytes", tokenizer).unreachable is None
    assert listed("bytes") == {}


def test_it_is_worked_out_once_when_asked_for_and_in_a_worker_if_untrusted(monkeypatch):
    jobs, run = [], pool.run
    monkeypatch.setattr(pool, "run", lambda *args, **more: jobs.append(args) or run(*args, **more))
    tokenizer = Tokenizer("upload", tokviz.load(byte_bpe([], [b"gone"])).backend, trusted=False)
    tokviz.vocab(tokenizer, "gone")
    assert not jobs
    assert listed(tokenizer) == listed(tokenizer) == {"gone": "model"}
    assert len(jobs) == 1
