"""A real `llama-server`, on a tiny model with random weights and a real vocabulary. `make llama` installs it.

The model talks nonsense, but its ids, prompts and probabilities are llama.cpp's own.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from tests.backends.gguf.gguf_files import bpe_keys, write_gguf
from tests.servers import CHECKOUT, wait_until

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
_WIDTH = 32


def smollm_keys():
    """SmolLM2's vocabulary, special tokens and chat template, as `write_gguf` takes them."""
    from huggingface_hub import hf_hub_download

    tokenizer, config = (Path(hf_hub_download(SMOLLM, f"tokenizer{end}.json")) for end in ("", "_config"))
    return bpe_keys(tokenizer, "smollm") | {
        "bos_token_id": 1,
        "eos_token_id": 2,
        "padding_token_id": 2,
        "add_bos_token": False,
        "tokenizer.chat_template": json.loads(config.read_bytes())["chat_template"],
    }


@contextmanager
def running_llama(keys, *flags):
    """Yield the address, without a slash at its end, of a server whose model has these tokenizer keys.

    `running_llama(smollm_keys() | {"pre": "llama-bpe"})` serves a faulty conversion.
    """
    program = shutil.which("llama-server") or shutil.which("llama-server", path=CHECKOUT / ".cache/llama/bin")
    assert program, "This test needs llama-server. Install it with: make llama"
    with tempfile.TemporaryDirectory() as folder:
        model, log, port = _write_model(Path(folder, "tiny.gguf"), keys), Path(folder, "log.txt"), free_port()
        command = [program, "-m", model, "--host", "127.0.0.1", "--port", port, "--jinja", "-t", 1, *flags]
        env = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)), env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        url = f"http://127.0.0.1:{port}"

        def is_ready():
            assert process.poll() is None, f"llama-server ended:\n{log.read_text(errors='replace')}"
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/health", trust_env=False).is_success

        try:
            wait_until(is_ready)
            yield url
        finally:
            process.kill()
            process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _write_model(path, keys):
    """One layer of the llama architecture."""
    sizes = {
        "llama.block_count": 1,
        "llama.context_length": 2048,
        "llama.embedding_length": _WIDTH,
        "llama.feed_forward_length": _WIDTH,
        "llama.attention.head_count": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
    }
    random = np.random.default_rng(0)
    norms = ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]
    squares = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    tensors = {name: np.ones(_WIDTH) for name in norms}
    tensors |= {f"blk.0.{name}": random.normal(0, 0.2, (_WIDTH, _WIDTH)) for name in squares}
    tensors |= {name: random.normal(0, 1, (len(keys["tokens"]), _WIDTH)) for name in ("token_embd", "output")}
    weights = {f"{name}.weight": values.astype(np.float32) for name, values in tensors.items()}
    return write_gguf(path, sizes | keys, tensors=weights)
