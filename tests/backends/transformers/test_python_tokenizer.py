import pickle

import pytest
from hypothesis import given
from transformers import AddedToken, AutoTokenizer

import tokviz
from tests.backends import subjects
from tests.loading.small import OWN_CODE, write
from tests.samples import sample
from tests.texts import any_text

WAV2VEC2 = "facebook/wav2vec2-base-960h"
# The conformance suite holds these to AutoTokenizer, and Canine takes seconds to load.
SUBJECTS = {WAV2VEC2: "wav2vec2", "ByT5Tokenizer": "byt5", "CanineTokenizer": "canine"}
FILES = {
    "PerceiverTokenizer": {},
    "CTRLTokenizer": {
        "vocab.json": {"<unk>": 0, "te@@": 1, "a": 2, "t@@": 3},
        "merges.txt": "#version\nt e\n",
    },
    "ProphetNetTokenizer": {"prophetnet.tokenizer": "[PAD]\n[SEP]\n[UNK]\n[X_SEP]\n[MASK]\nte\n##a\na\n"},
    "BertGenerationTokenizer": {},  # `source_of` adds its model, so that collecting downloads nothing.
}

pytestmark = pytest.mark.network


@pytest.fixture(scope="module")
def source_of(tmp_path_factory):
    root = tmp_path_factory.mktemp("python")
    for name, files in FILES.items():
        write(root / name, files | {"tokenizer_config.json": {"tokenizer_class": name}})
    model = sample("mistral-v1/tokenizer.model").read_bytes()
    write(root / "BertGenerationTokenizer", {"spiece.model": model})
    return lambda name: root / name if name in FILES else subjects.source(SUBJECTS[name])


@pytest.fixture(scope="module", params=FILES)
def pair(request, source_of):
    return tokviz.load(source_of(request.param)), AutoTokenizer.from_pretrained(source_of(request.param))


@given(text=any_text)
def test_ids_equal_autotokenizers_and_the_losses_rebuild_the_decoded_text(pair, text):
    tokenizer, reference = pair
    for parse_special in (False, True):
        tokens = tokenizer.encode(text, add_special=False, parse_special=parse_special)
        expected = reference.encode(text, add_special_tokens=False, split_special_tokens=not parse_special)
        assert tokens.ids.tolist() == expected
        assert tokens.starts.tolist() == sorted(tokens.starts)
        assert all(0 <= token.start <= token.end <= len(text) for token in tokens)
        rebuilt = text
        for loss in reversed(list(tokens.losses)):
            rebuilt = rebuilt[: loss.start] + loss.came_back + rebuilt[loss.end :]
        assert rebuilt == tokens.decoded


def test_added_specials_and_the_type_are_the_classes_own(pair):
    tokenizer, reference = pair
    assert tokenizer.encode("tea").ids.tolist() == reference.encode("tea")
    assert (tokenizer.details.type, tokenizer.backend.spans_known) == (type(reference).__name__, True)


@pytest.mark.parametrize(
    ("name", "text", "ends", "algorithm"),
    [
        (WAV2VEC2, "GOOD BEER", [1, 2, 3, 4, 5, 6, 7, 8, 9], "characters"),
        ("ByT5Tokenizer", "é a", [1, 1, 2, 3], "bytes"),
        pytest.param("CanineTokenizer", "é 🍵", [1, 2, 3], "characters", marks=pytest.mark.exhaustive),
        ("CTRLTokenizer", "tea a", [2, 3, 5], "BPE"),
        ("ProphetNetTokenizer", "tea a", [2, 3, 5], "WordPiece"),
        ("BertGenerationTokenizer", "green tea", [5, 9], "BPE"),
    ],
)
def test_spans_are_worked_out_where_the_library_gives_none(source_of, name, text, ends, algorithm):
    tokens = tokviz.load(source_of(name)).encode(text, add_special=False)
    assert (tokens.ends.tolist(), tokens.exact, tokens.tokenizer.backend.algorithm) == (ends, True, algorithm)
    assert tokens.spans_known
    assert tokens.tokenizer.profile.type == name.replace(WAV2VEC2, "Wav2Vec2CTCTokenizer")


def test_wav2vec2_keeps_double_letters_and_shows_what_it_lacks():
    tokenizer = pickle.loads(pickle.dumps(tokviz.load(WAV2VEC2)))
    assert tokenizer.encode("GOOD BEER").ids.tolist() == [21, 8, 8, 14, 4, 24, 5, 5, 13]
    assert [(loss.start, loss.end, loss.kind) for loss in tokenizer.encode("A é!").losses] == [
        (2, 4, "unknown")
    ]


def test_an_unknown_word_of_a_python_wordpiece_is_an_unknown_loss(source_of):
    tokens = tokviz.load(source_of("ProphetNetTokenizer")).encode("tea xyz a")
    assert [(loss.start, loss.end, loss.kind) for loss in tokens.losses] == [(4, 7, "unknown")]


def test_spans_are_not_claimed_when_the_pieces_are_sounds(tmp_path):
    code = (
        OWN_CODE["letters.py"]
        .replace('"a", "b"', '"ð", "ə"')
        .replace("list(text)", 'list(text.replace("the", "ðə"))')
    )
    tokens = tokviz.load(write(tmp_path, OWN_CODE | {"letters.py": code}), trust_remote_code=True).encode(
        "the"
    )
    assert (tokens.ids.tolist(), tokens.spans_known) == ([2, 3], False)


def test_spans_are_not_claimed_when_blanks_are_put_between_the_letters(tmp_path):
    config = {"tokenizer_class": "VitsTokenizer", "phonemize": False, "pad_token": "_"}
    write(tmp_path, {"vocab.json": {"_": 0, " ": 1, "t": 2, "e": 3}, "tokenizer_config.json": config})
    tokens = tokviz.load(tmp_path).encode("te")
    assert (tokens.ids.tolist(), tokens.spans_known) == ([0, 2, 0, 3, 0], False)


@pytest.mark.parametrize(
    ("side", "text", "spans"),
    [("rstrip", "<x> \n tea", [(0, 3), (6, 9)]), ("lstrip", "tea \n <x>", [(0, 3), (6, 9)])],
)
def test_white_space_that_a_token_strips_is_in_no_span(source_of, side, text, spans):
    reference = AutoTokenizer.from_pretrained(source_of("BertGenerationTokenizer"))
    reference.add_tokens([AddedToken("<x>", special=True, **{side: True})])
    tokenizer = tokviz.load(reference)
    tokens = tokenizer.encode(text, add_special=False)
    assert tokens.ids.tolist() == reference.encode(text, add_special_tokens=False)
    assert list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)) == spans
    assert tokenizer.backend.stripping(parse_special=False) is None
