import json
import math
from types import SimpleNamespace

import httpx
import pytest

import tokviz
from tests.features.decode import responses
from tests.features.decode.responses import ENTRIES, IDS, LOGPROBS, TOKENS, chat, completion, entry, events
from tests.llama_server import SMOLLM
from tokviz import decode

pytestmark = pytest.mark.network

STREAM = events(responses.chat_chunks()) + "data: [DONE]\n\n"
AS_IDS = [f"token_id:{each}" for each in IDS]
TEA = [b" \xf0\x9f", b"\x8d", b"\xb5"]
TEA_IDS = [12520, 235, 113]
WITHOUT_IDS = {
    "chat": chat(),
    "indented, with a BOM": "\ufeff" + json.dumps(chat(), indent=2),
    "null bytes": chat([each | {"bytes": None} for each in ENTRIES]),
    "object": SimpleNamespace(model_dump=lambda **_: chat()),
    "chunks": responses.chat_chunks(),
    "stream": STREAM,
    "curl -i": ("HTTP/1.1 200 OK\nContent-Type: text/event-stream\n\n: ping\n\n" + STREAM).replace(
        "\n", "\r\n"
    ),
    "completions": completion(),
    "Responses API": json.dumps(responses.responses_api()),
    "its stream": events(responses.responses_events()),
    "Ollama": {"response": "Hello world!", "done": True, "done_reason": "length", "logprobs": ENTRIES},
    "Ollama's stream": "\n".join(map(json.dumps, responses.ollama_chunks())),
}
WITH_IDS = {
    "return_token_ids": chat(token_ids=IDS),
    "token_id:N": completion(AS_IDS),
    "llama.cpp": chat([entry(*each[:2], id=each[2]) for each in zip(TOKENS, LOGPROBS, IDS, strict=True)]),
}


def covered(row):
    return [row.shown[start:end] for start, end in zip(row.starts, row.ends, strict=True)]


@pytest.mark.parametrize("name", WITHOUT_IDS | WITH_IDS)
def test_every_format_gives_the_same_row(gpt2, name):
    decoded = decode(gpt2, (WITHOUT_IDS | WITH_IDS)[name])
    (row,) = decoded.rows
    assert (covered(row), row.logprobs, decoded.findings) == (TOKENS, LOGPROBS, [])
    assert row.ids.tolist() == (IDS if name in WITH_IDS else [None] * 3)
    assert [(each.token, each.logprob) for each in row.alternatives[1]] == [(" world", -3), (" there", -4)]
    assert row.perplexity == pytest.approx(math.exp(4.05 / 3))
    assert row.stop in ("length", "max_output_tokens")


def test_a_stream_is_read_from_an_iterator(gpt2):
    assert decode(gpt2, iter(responses.chat_chunks())).rows[0].logprobs == LOGPROBS


@pytest.mark.parametrize("stream", [STREAM, events(responses.responses_events())])
def test_a_stream_that_is_cut_off_gives_its_whole_chunks_and_no_stop(gpt2, stream):
    (row,) = decode(gpt2, stream[: stream.index('"!"')].rpartition("\n")[0]).rows
    assert (row.text, row.stop) == ("Hello world", None)


def test_choices_are_told_apart_in_a_stream_and_in_a_file_of_responses(gpt2):
    mixed = [
        each for pair in zip(responses.chat_chunks(1), responses.chat_chunks(0), strict=True) for each in pair
    ]
    del mixed[2]
    assert [row.text for row in decode(gpt2, mixed).rows] == ["Hello world!", " world!"]
    assert [row.text for row in decode(gpt2, f"{json.dumps(chat())}\n" * 2).rows] == ["Hello world!"] * 2


@pytest.mark.parametrize(
    "response",
    [
        chat(list(map(entry, TEA)), " 🍵"),
        chat([entry(each) | {"bytes": None} for each in TEA], " 🍵"),
        chat([entry(each.decode(errors="replace")) for each in TEA], " 🍵", token_ids=TEA_IDS),
        chat([entry(""), entry(""), entry(" 🍵")], token_ids=TEA_IDS),
        completion([r"bytes: \xf0\x9f", r"bytes:\x8d", r"bytes:\xb5"], text=" 🍵"),
    ],
)
def test_a_split_character_is_drawn_whole(gpt2, response):
    (row,) = decode(gpt2, response).rows
    assert (row.shown, row.segments.firsts.tolist(), row.drift) == (" 🍵", [0, 3], [])
    assert row.sampling.spelled


@pytest.mark.parametrize("source", ["openai-community/gpt2", "bytes"])
def test_ids_without_an_entry_get_no_probability(source):
    response = {"content": " 🍵", "tokens": TEA_IDS, "completion_probabilities": [entry(" 🍵", id=113)]}
    (row,) = decode(source, response).rows
    assert (row.ids.tolist(), row.logprobs) == (TEA_IDS, [None, None, -1])
    assert (row.shown, len(row.segments)) == (" 🍵", 1)


def test_an_entry_for_several_tokens_is_no_drift(gpt2):
    decoded = decode(gpt2, chat([entry("Hello", id=15496), entry(" 🍵", id=113)]))
    assert (decoded.text, decoded.findings, decoded.rows[0].sampling.spelled) == ("Hello 🍵", [], True)
    assert not decoded.rows[0].sampling.has_all_ids
    assert "drift is not checked" in decoded.notes[0]
    assert "36.8% for its end" in decoded._repr_html_()


def test_stray_bytes_before_a_token_do_not_blame_the_tokenizer(gpt2):
    (row,) = decode(gpt2, chat([entry(TEA[0] + b"!", id=0)])).rows
    assert (row.shown, row.sampling.spelled) == (r" \xf0\x9f!", True)


@pytest.mark.parametrize("as_id", [False, True])
@pytest.mark.parametrize(
    ("first", "is_checked"),
    [({"content": "H"}, True), ({"reasoning": "H"}, False), ({"content": "H<"}, False)],
)
def test_a_stream_that_may_lack_tokens_says_that_drift_is_not_checked(gpt2, as_id, first, is_checked):
    def chunk(delta, token, at):
        listed = entry(token) | ({"token": f"token_id:{at}"} if as_id else {"id": at})
        return {"choices": [{"delta": delta, "logprobs": {"content": [listed]}}]}

    decoded = decode(gpt2, [chunk(first, "H", 39), chunk({"content": "ello"}, "ello", 11109)])
    assert bool(decoded.rows[0].drift) == is_checked
    assert any("drift is not checked" in note for note in decoded.notes) != is_checked


def test_a_streams_count_is_the_servers(gpt2):
    *chunks, last = responses.chat_chunks()
    assert decode(gpt2, [*chunks, last | {"timings": {"predicted_n": 5}}]).rows[0].sampling.count == 5


@pytest.mark.parametrize(
    "message", [{"reasoning": "Hello world!"}, {"tool_calls": [{"function": {"name": "Hello"}}]}]
)
def test_ids_of_a_reply_without_content_are_checked_against_the_tokenizer(gpt2, message):
    response = chat(message=message, logprobs=None, token_ids=IDS)
    rows = [decode(source, response).rows[0] for source in (gpt2, SMOLLM)]
    assert [(row.text[:5], row.sampling.spelled) for row in rows] == [("Hello", True), ("Hello", False)]


def test_a_stand_in_is_no_probability_and_the_summary_says_what_is_left(run):
    response = json.dumps(chat([entry("a", -2.0), entry("b", -9999.0)]))
    summary, least_likely = run("decode", "-t", "bytes", stdin=response).stdout.split("least likely")
    assert "perplexity 7.39 over the 1 " in summary
    assert least_likely.splitlines()[1].split()[:4] == ["“b”", "1", "very", "low"]
    (row,) = json.loads(run("decode", "-t", "bytes", "--json", stdin=response).stdout)["rows"]
    assert (row["ids"], row["logprobs"]) == ([None, None], [-2, None])
    assert row["alternatives"][1][0] == {"id": None, "token": "b", "logprob": None}


@pytest.mark.parametrize("name", ["return_token_ids", "token_id:N"])
def test_another_tokenizer_leaves_the_responses_text_as_it_is(name):
    decoded = decode(SMOLLM, WITH_IDS[name])
    (row,) = decoded.rows
    assert (row.shown, row.ids.tolist(), row.logprobs) == ("Hello world!", IDS, LOGPROBS)
    assert (decoded.error, decoded.findings) == (None, [])
    assert "does not spell" in decoded.notes[0]


def test_the_prompt_is_a_row_with_its_findings_and_drift_points_past_it(gpt2):
    response = chat([entry("H"), entry("ello")], token_ids=[39, 11109]) | {
        "prompt_token_ids": [50256, 50256, 40]
    }
    decoded = decode(gpt2, response)
    assert [row.logprobs for row in decoded.rows] == [[None] * 3, [-1, -1]]
    found = [(each.kind, each.tokens) for each in decoded.findings]
    assert found == [("double_bos", (0, 1)), ("retokenization_drift", (3, 4))]


@pytest.mark.parametrize("ids", [[15496, 995], None])
def test_prompt_logprobs_score_the_prompt(gpt2, ids):
    position = {
        "995": {"logprob": -3.0, "rank": 7, "decoded_token": " world"},
        "11": {"logprob": -0.5, "rank": 1, "decoded_token": ","},
    }
    decoded = decode(gpt2, chat() | {"prompt_token_ids": ids, "prompt_logprobs": [None, position]})
    prompt = decoded.rows[0]
    assert ("BOS is not checked" in decoded.notes[0]) == (ids is None)
    assert (prompt.ids.tolist(), prompt.logprobs) == (ids or [None, 995], [None, -3])
    assert [each.id for each in prompt.alternatives[1]] == [11, 995]


def test_an_echo_is_the_prompts_row(gpt2):
    rows = decode(gpt2, completion(TOKENS, [None, -3.0, -1.0], prompt_token_ids=IDS[:2], token_ids=[0])).rows
    assert [(row.text, row.logprobs) for row in rows] == [("Hello world", [None, -3]), ("!", [-1])]


@pytest.mark.parametrize(
    ("response", "option"),
    [
        (chat(logprobs=None), '"logprobs": true'),
        (chat(logprobs=None, token_ids=IDS), '"logprobs": true'),
        ({"choices": [{"text": "Hello world!"}]}, '"logprobs": 5'),
        ({"content": "Hello world!", "tokens": [], "tokens_predicted": 3}, '"n_probs"'),
    ],
)
def test_a_response_without_probabilities_names_the_option(gpt2, response, option):
    decoded = decode(gpt2, response)
    assert (decoded.text, decoded.rows[0].perplexity) == ("Hello world!", None)
    assert option in decoded.notes[0]
    assert "world" in decoded._repr_html_()


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (json.dumps(chat())[:-30], "cut off"),
        (STREAM[: STREAM.index('"!"')], "cut off"),
        (STREAM.replace('"Hello"', "Hello"), "line 3"),
        (str(chat()), "as Python prints it"),
        ('HTTP/2 429\r\na: b\r\n\r\n{"error": {"message": "Slow down"}}', "Slow down"),
        (chat([entry("a", 7.5)]), "logits"),
        (chat([entry("a") | {"bytes": [300]}]), "as the server sent it"),
        (chat(token_ids=["a", "b", "c"]), "as the server sent it"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(gpt2, pasted, cause):
    with pytest.raises(tokviz.InputError, match=cause):
        decode(gpt2, pasted)


def test_a_tokenized_row_with_choices_is_no_response(gpt2):
    assert decode(gpt2, '{"input_ids": [15496], "choices": [{"text": "a"}]}').text == "Hello"


def test_a_responses_text_stays_text(run):
    odd = '"><b id=x>\x1b[2J'
    response = chat([entry(odd), entry("")], finish_reason=odd)
    assert "<b id=x>" not in decode("bytes", response)._repr_html_()
    result = run("decode", "-t", "bytes", stdin=json.dumps(response))
    assert result.exit_code == 0 and "\x1b" not in result.output


@pytest.mark.exhaustive
@pytest.mark.parametrize("stream", [False, True])
class TestLlamaServer:
    def ask(self, url, **body):
        # The grammar makes a model with random weights write a character that no one token holds.
        body |= {"temperature": 0, "grammar": 'root ::= "a 🍵 b😟"', "max_tokens": 20}
        return httpx.post(url, json=body, trust_env=False, timeout=30).raise_for_status().text

    @pytest.mark.parametrize(
        ("path", "body"),
        [
            ("v1/chat/completions", {"messages": [{"role": "user", "content": "hi"}], "logprobs": True}),
            ("v1/completions", {"prompt": "hi", "logprobs": 2, "n": 2}),
            ("completion", {"prompt": "hi", "n_probs": 2, "stop": ["a x"]}),
            ("completion", {"prompt": "hi", "n_probs": 2, "post_sampling_probs": True}),
        ],
    )
    def test_its_answers_are_spelled_and_scored(self, llama_url, stream, path, body):
        rows = decode(SMOLLM, self.ask(f"{llama_url}/{path}", stream=stream, **body)).rows
        assert [row.text for row in rows] == ["a 🍵 b😟"] * body.get("n", 1)
        for row in rows:
            assert row.sampling.spelled and row.stop in ("stop", "eos")
            assert None not in row.logprobs and all(row.alternatives)
            assert "n" in body or row.sampling.count > len(row.ids)

    def test_its_listed_ids_are_kept_with_their_probabilities(self, llama_url, stream):
        body = {"prompt": "hi", "n_probs": 1, "return_tokens": True}
        whole = json.loads(self.ask(f"{llama_url}/completion", **body))
        (row,) = decode(SMOLLM, self.ask(f"{llama_url}/completion", stream=stream, **body)).rows
        scored = [pair for pair in zip(row.ids.tolist(), row.logprobs, strict=True) if pair[1] is not None]
        entries = whole["completion_probabilities"]
        assert scored == [(each["id"], pytest.approx(each["logprob"], abs=0.01)) for each in entries]
        assert row.sampling.count == len(whole["tokens"]) > len(entries)
        assert stream or row.ids.tolist() == whole["tokens"]
