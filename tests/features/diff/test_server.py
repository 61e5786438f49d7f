"""`diff` against mocks of llama.cpp and vLLM."""

import json
import time
from contextlib import ExitStack
from itertools import chain, repeat

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import tokviz
from tests.chats import chatml
from tests.loading.small import access
from tests.mock_inference import MockLlamaCpp, MockOldVllm, MockServer, MockVllm, error
from tests.model_folders import MARKERS, model_folder
from tokviz.features.diff.report import diff_csv, diff_report
from tokviz.report.html import page_html

BOS = MARKERS[0]
TEXTS = ["tea at 12", "é 🍵\r\n", ""]
KEY = "sk-not-for-any-message"
both_kinds = pytest.mark.parametrize("kind", [MockLlamaCpp, MockVllm])


@pytest.fixture
def model(tmp_path):
    return with_merges(model_folder(tmp_path / "model", bos_token=BOS))


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield stack.enter_context


def with_merges(folder, change=lambda engine: None, order=sorted):
    """Give the folder a tokenizer that has the token `12`."""
    engine = Tokenizer.from_file(str(folder / "tokenizer.json"))
    pieces = [*order(pre_tokenizers.ByteLevel.alphabet()), *MARKERS, "12"]
    engine.model = models.BPE({piece: at for at, piece in enumerate(pieces)}, [("1", "2")])
    change(engine)
    engine.save(str(folder / "tokenizer.json"))
    return folder


def split_digits(engine):
    engine.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), engine.pre_tokenizer])


def decompose(engine):
    engine.normalizer = normalizers.NFD()


def kinds(result):
    return [cause.kind for cause in result.causes]


@pytest.mark.parametrize("kind", [MockLlamaCpp, MockVllm, MockOldVllm])
def test_a_sound_server_passes_the_gate_and_what_it_cannot_tell_is_null(kind, model, serve, run):
    server = serve(kind(model, chatml()))
    ran = run("diff", "-t", model, "-t", server.source, "--strict", "--json")
    found, local = json.loads(ran.stdout), json.loads(run("diff", "-t", model, "-t", model, "--json").stdout)
    assert (ran.exit_code, found["same"], found["chats_differ"], found["causes"]) == (0, True, False, [])
    assert found.keys() == local.keys()
    assert {found[key] for key in ("vocabulary", "shared_tokens", "special_tokens", "unreachable")} == {None}


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/#/"])
@pytest.mark.slow
def test_the_address_is_taken_as_people_have_it(end, model, serve):
    server = serve(MockVllm(model, chatml(), prefix="/v1/models/llm"))
    address = f"{server.url}/v1/models/llm{end}".removeprefix("" if end else "http://")
    assert tokviz.diff(f"server:{address}", model, texts=TEXTS).strictly_same


@both_kinds
@pytest.mark.parametrize("is_first", [False, True])
def test_another_pre_tokenizer_is_shown_on_the_servers_side(kind, is_first, model, tmp_path, serve):
    served = with_merges(model_folder(tmp_path / "served"), split_digits)
    sources, order = [model, serve(kind(served, chatml())).source], -1 if is_first else 1
    result = tokviz.diff(*sources[::order], texts=TEXTS)
    (example,) = result.examples
    assert (result.same, result.differing, example.text, kinds(result)) == (
        False,
        1,
        "12",
        ["other_pre_tokenizer"],
    )
    assert [example.first_tokens.pieces, example.second_tokens.pieces][::order] == [["12"], ["1", "2"]]
    assert "Likely cause" in page_html(diff_report(result)) and "False" in diff_csv(result)


@both_kinds
@pytest.mark.slow
def test_a_corpus_gives_the_counts_of_the_same_tokenizer_in_a_folder(kind, model, tmp_path, serve):
    served = with_merges(model_folder(tmp_path / "served"), split_digits)
    (corpus := tmp_path / "corpus.txt").write_text("a line of 🍵\nat 12\n" * 400, encoding="utf-8")
    result, local = (
        tokviz.diff(model, each, corpus) for each in (serve(kind(served, chatml())).source, served)
    )
    assert (result.texts, result.differing) == (local.texts, local.differing) == (800, 400)


@both_kinds
def test_a_normalizer_is_not_taken_for_a_pre_tokenizer(kind, model, tmp_path, serve):
    served = with_merges(model_folder(tmp_path / "served"), decompose)
    assert kinds(tokviz.diff(model, serve(kind(served, chatml())).source, texts=TEXTS)) == [
        "other_normalizer"
    ]


@pytest.mark.parametrize("composes", [False, True])
def test_text_in_nfc_is_advised_only_where_it_helps(composes, model, tmp_path, serve):
    def normalize(engine):
        engine.normalizer = normalizers.NFC() if composes else normalizers.Lowercase()

    local, server = (
        with_merges(model_folder(tmp_path / "local"), normalize),
        serve(MockLlamaCpp(model, chatml())),
    )
    (cause,) = tokviz.diff(local, server.source, texts="E\u0301").causes
    assert (cause.kind, "NFC" in cause.message) == ("other_normalizer", composes)
    assert tokviz.diff(local, server.source, texts="É").strictly_same == composes


@both_kinds
@pytest.mark.parametrize("order", [1, -1])
def test_another_vocabulary_is_drawn_as_the_server_spells_it(kind, order, model, tmp_path, serve):
    served = with_merges(model_folder(tmp_path / "served"), order=lambda each: sorted(each, reverse=True))
    result = tokviz.diff(*[model, serve(kind(served, chatml())).source][::order], texts=TEXTS)
    (example,) = result.examples
    assert (result.differing, result.only_numbers, kinds(result)) == (2, 2, ["other_vocabulary"])
    assert example.first_tokens.decoded == example.second_tokens.decoded == example.text
    assert all(each.only_ids for each in result.chats)


@pytest.mark.parametrize(
    ("kind", "piece", "causes"),
    [
        (MockLlamaCpp, "12", ["other_vocabulary"]),
        (MockVllm, "12", ["other_vocabulary"]),
        (MockOldVllm, "token_id:259", []),
    ],
)
def test_an_id_past_the_local_vocabulary_is_named_only_by_the_server(
    kind, piece, causes, model, tmp_path, serve
):
    result = tokviz.diff(model_folder(tmp_path / "small"), serve(kind(model, chatml())).source, texts=["12"])
    assert (result.examples[0].second_piece, kinds(result)) == (piece, causes)
    assert piece in page_html(diff_report(result))


@pytest.mark.parametrize(
    ("kind", "template", "bos", "cause"),
    [
        (MockLlamaCpp, chatml(start=BOS), BOS, None),  # It takes the template's off, and adds its own.
        (MockLlamaCpp, chatml(), BOS, None),
        (MockVllm, chatml(start=BOS), BOS, None),
        (MockVllm, chatml(), BOS, "other_bos_or_eos"),  # It adds none to a chat.
        (MockLlamaCpp, chatml(start=BOS * 2), BOS, "doubled_bos"),
        (MockVllm, chatml(start=BOS * 2), None, "doubled_bos"),
        (MockLlamaCpp, chatml("{{ m.content | trim }}", start=BOS), None, "other_template"),
        (MockLlamaCpp, chatml(start=BOS + "{% if tools %}Tools{% endif %}"), None, "other_template"),
        (MockVllm, chatml(start=BOS + "{% if tools %}Tools{% endif %}"), None, "other_prompt"),
    ],
)
def test_prompts_are_compared_as_the_server_builds_them(kind, template, bos, cause, tmp_path, serve, run):
    model = model_folder(tmp_path, bos_token=BOS, chat_template=chatml(start=BOS))
    source = serve(kind(model, template, bos)).source
    ran = run("diff", "-t", model, "-t", source, "--no-special", "--strict", "--json", stdin="tea")
    found = json.loads(ran.stdout)
    assert (found["same"], found["chats_differ"], ran.exit_code) == (True, bool(cause), int(bool(cause)))
    assert [each["kind"] for each in found["causes"]] == ([cause] if cause else [])


def test_the_same_template_is_not_called_another(tmp_path, serve):
    template = chatml(start="{{ eos_token }}")  # The mock leaves that undefined.
    model = model_folder(tmp_path, chat_template=template)
    assert kinds(tokviz.diff(model, serve(MockLlamaCpp(model, template)).source, texts="a")) == [
        "other_prompt"
    ]


@both_kinds
def test_a_marker_that_the_server_splits_is_named(kind, tmp_path, serve):
    model, served = model_folder(tmp_path / "a"), model_folder(tmp_path / "b", special=MARKERS[:2])
    result = tokviz.diff(model, serve(kind(served, chatml())).source, texts="a")
    assert (result.same, result.chats[0].only_ids, kinds(result)) == (True, True, ["added_token"])


@both_kinds
def test_a_bos_that_only_the_server_adds_is_a_difference(kind, model, serve):
    result = tokviz.diff(model, serve(kind(model, chatml(), BOS)).source, texts="a")
    assert (result.same, [(each.first, each.second[0].id) for each in result.added_tokens]) == (
        False,
        [([], 256)],
    )


def test_another_eos_fails_the_gate(model, serve):
    server = serve(MockLlamaCpp(model, chatml()))
    server.eos = MARKERS[2]
    result = tokviz.diff(model, server.source, texts="a")
    assert (result.same, result.strictly_same, result.special_tokens[0].second[0].id) == (True, False, 258)


@both_kinds
def test_a_server_that_renders_no_chat_fails_the_gate_with_its_reason(kind, model, serve):
    result = tokviz.diff(model, serve(kind(model)).source, texts="a")
    assert (result.strictly_same, result.has_template) == (False, (True, False))
    assert "no chat template" in result.notes[0]


def test_typed_specials_are_plain_text_only_where_the_server_can_do_that(model, serve):
    assert tokviz.diff(model, serve(MockLlamaCpp(model)).source, texts=BOS, parse_special=False).same
    with pytest.raises(tokviz.Unsupported):
        tokviz.diff(model, serve(MockVllm(model)).source, texts=BOS, parse_special=False)


# What is sent.


@pytest.mark.slow
def test_only_the_key_is_sent_and_only_to_the_server(model, tmp_path, serve, monkeypatch):
    server, proxy = serve(MockLlamaCpp(model, chatml())), serve(MockServer())
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    variables = {
        "NETRC": netrc,
        "HF_TOKEN": "hf_secret",
        "OPENAI_API_KEY": "secret",
        "no_proxy": "",
        "NO_PROXY": "",
    }
    for name, value in (
        variables | dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], proxy.url)
    ).items():
        monkeypatch.setenv(name, str(value))
    for key, sent in (("", None), (f"{KEY}\n", f"Bearer {KEY}")):
        monkeypatch.setenv("TOKVIZ_SERVER_KEY", key)
        server.requests.clear()
        assert tokviz.diff(model, server.source, texts="a").same
        assert {each.headers["Authorization"] for each in server.requests} == {sent}
        names = {name.lower() for each in server.requests for name in each.headers} - {"authorization"}
        assert names == {"host", "accept-encoding", "content-length", "content-type"}
    assert not proxy.requests


def test_a_redirect_is_not_followed(model, serve):
    server, elsewhere = serve(MockServer()), serve(MockVllm(model))
    server.answer = lambda request: (307, {}, {"Location": elsewhere.url + request.path})
    with pytest.raises(tokviz.LoadError, match=elsewhere.url):
        tokviz.diff(model, server.source)
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("address", "key"),
    [
        *((each, "") for each in ("", "http://", "ftp://{}", "http://[", "http://127.0.0.1:99999")),
        (f"http://me:{KEY}@{{}}", ""),
        (f"http://{{}}/?key={KEY}", ""),
        ("http://{}", f"{KEY}\nX: 1"),
        ("http://{}", f"{KEY}é"),
    ],
)
def test_a_bad_address_or_key_is_refused_unsent_and_unrepeated(address, key, serve, run):
    server = serve(MockServer())
    source = "server:" + address.format(server.url.removeprefix("http://"))
    ran = run("diff", "-t", "bytes", "-t", source, env={"TOKVIZ_SERVER_KEY": key})
    assert (ran.exit_code, server.requests) == (2, []) and KEY not in ran.output


def test_no_other_command_calls_a_server(serve, run):
    source = (server := serve(MockServer())).source
    commands = [("show", "a"), ("info",), ("vocab",), ("check",), ("diff", "-t", source)]
    for ran in (run(*command, "-t", source) for command in commands):
        assert ran.exit_code == 2 and "server" in ran.output
    for settings in ({"public": True}, {"guest": True}):
        with pytest.raises(tokviz.LoadError, match="command line"):
            tokviz.diff("bytes", source, access=access(**settings))
    assert not server.requests


# Servers that fail.


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (error(503, "Loading model"), "Loading model"),
        (error(401, f"Invalid API Key {KEY}"), "TOKVIZ_SERVER_KEY"),
        (error(500, f"\x1b[2J[bold]{KEY}\x9b"), r"\x1b[2J[bold]"),
        ((400, {"object": "error", "message": "model is required"}), "model is required"),
        ((502, b"<html>Bad Gateway</html>"), "502"),
        ((404, b"404 page not found"), "llama.cpp or vLLM"),
        ((200, b"<html></html>"), "llama.cpp or vLLM"),
        ((200, b"[" * 100_000), "llama.cpp or vLLM"),
        ((200, {}), "llama.cpp or vLLM"),
        ((200, {"tokens": []}), "steady"),
        *(
            ((200, {"tokens": [{"id": at, "piece": "a"}]}), "llama.cpp or vLLM")
            for at in (-1, 2**40, "1", True)
        ),
        ((200, {"tokens": [{"id": 1, "piece": 10**12}]}), "llama.cpp or vLLM"),
        ([f"SSH-2.0 {KEY}\r\n\r\n".encode()], "cannot be reached"),
        ([], "cannot be reached"),
        (chain([b"HTTP/1.1 200 OK\r\n\r\n"], repeat(b" " * 100_000)), "llama.cpp or vLLM"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_failing_server_gets_one_safe_error_and_no_verdict(answer, said, serve, run):
    server = serve(MockServer())
    server.answer = lambda request: answer
    ran = run("diff", "-t", "bytes", "-t", server.source, env={"TOKVIZ_SERVER_KEY": KEY})
    assert (ran.exit_code, ran.stdout) == (2, "") and said in " ".join(ran.stderr.split())
    assert KEY not in ran.stderr and ran.stderr.replace("\n", "").isprintable()


def test_a_server_that_is_down_is_an_error():
    with MockServer() as server:
        pass
    with pytest.raises(tokviz.LoadError, match="cannot be reached"):
        tokviz.diff("bytes", server.source)


@pytest.mark.parametrize("status", [404, 503])
def test_a_server_that_fails_only_on_chats_is_an_error(status, model, serve):
    server = serve(MockLlamaCpp(model, chatml()))
    usual = server.answer
    server.answer = lambda request: error(status, "No") if "template" in request.path else usual(request)
    with pytest.raises(tokviz.LoadError):
        tokviz.diff(model, server.source, texts="a")


@pytest.mark.slow
@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nSlow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_server_that_drips_bytes_is_given_up(start, serve):
    def drip(request):
        yield start
        for _ in range(600):
            time.sleep(0.05)
            yield b" "

    server = serve(MockServer())
    server.answer = drip
    with pytest.raises(tokviz.LoadError, match="TOKVIZ_MAX_SERVER_SECONDS"):
        tokviz.diff("bytes", server.source, access=access(max_server_seconds=1))


@both_kinds
def test_a_servers_prompt_stays_text_in_the_terminal(kind, model, serve, run):
    server = serve(kind(model, chatml(start="\x1b]0;[red]x\x07\u202e")))
    shown = run("diff", "-t", model, "-t", server.source, stdin="a").stdout
    assert r"\x1b]0;[red]x" in shown and shown.replace("\n", "").isprintable()
