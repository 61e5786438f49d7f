"""Write GGUF files with the `gguf` package, from real tokenizers, as llama.cpp's converter lays them out."""

import json

import gguf
from gguf import TokenType
from sentencepiece.sentencepiece_model_pb2 import ModelProto


def write_gguf(path, keys, architecture="llama", endianess=gguf.GGUFEndian.LITTLE, tensors=None):
    """A key without a dot is under `tokenizer.ggml`."""
    writer = gguf.GGUFWriter(path, architecture, endianess=endianess)
    add = {str: writer.add_string, bool: writer.add_bool, int: writer.add_uint32, float: writer.add_float32}
    add |= dict.fromkeys((list, bytes), writer.add_array)
    for key, value in keys.items():
        add[type(value)](key if "." in key else f"tokenizer.ggml.{key}", value)
    for name, values in (tensors or {}).items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    if tensors:
        writer.write_tensors_to_file()
    writer.close()
    return path


def bpe_keys(tokenizer_json, pre):
    content = json.loads(tokenizer_json.read_bytes())
    merges = [each if isinstance(each, str) else " ".join(each) for each in content["model"]["merges"]]
    return {"model": "gpt2", "pre": pre, "merges": merges, **_tokens(content)}


def word_piece_keys(tokenizer_json):
    keys = _tokens(json.loads(tokenizer_json.read_bytes()))
    return {"model": "bert", **keys, "tokens": list(map(_with_word_marker, keys["tokens"]))}


def sentencepiece_keys(model_file):
    pieces = ModelProto.FromString(model_file.read_bytes()).pieces
    return {
        "model": "llama",
        "tokens": [each.piece for each in pieces],
        "scores": [each.score for each in pieces],
        "token_type": [each.type for each in pieces],
    }


def t5_keys(model_file):
    model = ModelProto.FromString(model_file.read_bytes())
    keys = sentencepiece_keys(model_file) | {
        "model": "t5",
        "add_space_prefix": model.normalizer_spec.add_dummy_prefix,
        "remove_extra_whitespaces": model.normalizer_spec.remove_extra_whitespaces,
        "precompiled_charsmap": model.normalizer_spec.precompiled_charsmap,
    }
    return _padded(keys, 128)


def xlm_roberta_keys(model_file):
    """fairseq's four special tokens stand in the place of SentencePiece's three."""
    keys = t5_keys(model_file)
    opening = {"tokens": ["<s>", "<pad>", "</s>", "<unk>"], "scores": [0.0] * 4, "token_type": [3, 3, 3, 2]}
    roles = {"bos_token_id": 0, "padding_token_id": 1, "eos_token_id": 2, "unknown_token_id": 3}
    columns = {key: first + keys[key][3:] for key, first in opening.items()}
    return keys | columns | roles | {"add_bos_token": True, "add_eos_token": True}


def _padded(keys, count):
    """A model has more rows than its tokenizer has pieces."""
    size = len(keys["tokens"])
    return keys | {
        "tokens": keys["tokens"] + [f"[PAD{token_id}]" for token_id in range(size, size + count)],
        "scores": keys["scores"] + [-10000.0] * count,
        "token_type": keys["token_type"] + [int(TokenType.UNUSED)] * count,
    }


def _tokens(content):
    added = {token["id"]: token for token in content["added_tokens"]}
    pieces = {token_id: piece for piece, token_id in content["model"]["vocab"].items()}
    pieces |= {token_id: token["content"] for token_id, token in added.items()}
    kinds = [TokenType.NORMAL] * len(pieces)
    for token_id, token in added.items():
        kinds[token_id] = TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
    return {"tokens": [pieces[each] for each in range(len(pieces))], "token_type": list(map(int, kinds))}


def _with_word_marker(piece):
    if piece.startswith("[") and piece.endswith("]"):
        return piece
    return piece[2:] if piece.startswith("##") else f"▁{piece}"
