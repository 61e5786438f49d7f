"""Many visitors making mixed requests at once, bad ones among them. Every answer is checked."""

import random
from concurrent.futures import ThreadPoolExecutor

import psutil
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer as Engine

from tests.visitor import Visitor, refusal

SOURCE = "FacebookAI/roberta-base"  # Both switches change its ids.
_WORDS = ["tea", " green", " 🍵", "\r\n", "  ", "茶", "é", "<s>", "</s>", " 1234", "<b>"]
_VISITORS = 8


class Crowd:
    def __init__(self, server):
        self._server = server
        path = hf_hub_download(SOURCE, "tokenizer.json")
        (server.models / "crowd.json").write_bytes(Engine.from_file(path).to_str().encode())
        self._engines = {parse: Engine.from_file(path) for parse in (True, False)}
        self._engines[False].encode_special_tokens = True
        self._seeds = random.Random(0)

    def send(self, requests):
        """Each visitor has switches of their own."""
        with ThreadPoolExecutor(_VISITORS) as pool:
            visits = [
                pool.submit(
                    self._visit, requests // _VISITORS, number % 2 == 0, number % 4 < 2, self._seeds.random()
                )
                for number in range(_VISITORS)
            ]
            for visit in visits:
                visit.result()

    def server_megabytes(self):
        return psutil.Process(self._server.process.pid).memory_info().rss / 1e6

    def _visit(self, requests, add_special, parse_special, seed):
        chance = random.Random(seed)
        with Visitor(self._server) as visitor:
            for _ in range(requests):
                text = "</s>" + "".join(chance.choices(_WORDS, k=chance.choice([1, 30, 2_000])))
                arguments = ("crowd.json", text, add_special, parse_special)
                ids = self._engines[parse_special].encode(text, add_special_tokens=add_special).ids
                kind = chance.random()
                if kind < 0.6:
                    assert visitor.draw(*arguments)["ids"].tolist() == ids
                elif kind < 0.75:
                    assert visitor.tokenize(*arguments)["ids"] == ids
                elif kind < 0.8:
                    visitor.session = f"s{chance.getrandbits(48)}"
                    assert visitor.get("").is_success
                else:
                    chance.choice(_BAD_REQUESTS)(visitor, text)


def _lone_surrogate(visitor, text):
    assert "lone surrogate" in refusal(visitor.draw, "crowd.json", text + "\ud83c")


def _path_as_source(visitor, text):
    assert "reads no paths" in refusal(visitor.tokenize, f"./{len(text)}", text)


def _long_text(visitor, text):
    assert "over the limit" in refusal(visitor.draw, "crowd.json", text + "a" * 1_000_000)


def _no_tokenizer(visitor, text):
    assert "notes.txt" in refusal(visitor.upload_tokenizer, "notes.txt", b"")


def _cut_off_json(visitor, text):
    headers = {"Content-Type": "application/json"}
    assert (
        visitor.post("gradio_api/queue/join", content=f'{{"data": ["{text}', headers=headers).status_code
        == 400
    )


def _closed_route(visitor, text):
    assert visitor.get(f"gradio_api/deep_link?session_hash={visitor.session}").status_code == 404


_BAD_REQUESTS = (_lone_surrogate, _path_as_source, _long_text, _no_tokenizer, _cut_off_json, _closed_route)
