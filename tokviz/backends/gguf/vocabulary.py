"""What a GGUF file's metadata says of its tokens, with llama.cpp's defaults and corrections."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tokviz.backends.sentencepiece import CONTROL, NORMAL, UNKNOWN, USER_DEFINED
from tokviz.core.backend import Layout, Profile

# "seperator" is the format's own spelling.
_ROLE_KEYS = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "sep": "seperator",
    "pad": "padding",
    "mask": "mask",
}
_DEFAULT_IDS = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "bert": {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
}
# Converters often mistype the tokens that end a turn or mark a gap in code, so their names decide.
_STOP_NAMES = {
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|endoftext|>", "<|end_of_text|>"),
    *("</s>", "<eos>", "[e~[", "<|ifm|im_end|>"),
    *("<end_of_turn>", "<end_of_utterance>", "<turn|>", "<|tool_response>", "<｜end▁of▁sentence｜>"),
    *("<|return|>", "<|call|>", "<|calls|>", "<|flush|>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "<|eot|>"),
}
# These count only in a file that has none of the keys, which name the token of that role.
_CONTROL_UNLESS_STATED = {
    ("fim_pre", "prefix"): "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|>",
    ("fim_suf", "suffix"): "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|>",
    ("fim_mid", "middle"): "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|>",
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|>",
}
_STOP_KEYS = ("eot", "eom", "fim_pad", "fim_rep", "fim_sep")
_HARMONY_MARKUP = {"<|start|>", "<|channel|>", "<|constrain|>", "<|message|>"}
_TEMPLATE = "tokenizer.chat_template"


@dataclass(frozen=True)
class Vocabulary:
    """The tokens of a GGUF file. `Vocabulary.of(metadata)` reads and checks them."""

    metadata: dict[str, Any]
    pieces: list[str]
    ids: dict[str, int]
    kinds: list[int]  # SentencePiece's, such as `NORMAL`, by id.
    role_ids: dict[str, int]  # As in `{"bos": 1}`.

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> "Vocabulary":
        pieces = metadata["tokenizer.ggml.tokens"]
        if not isinstance(pieces, list) or not pieces:
            raise ValueError("its tokens are not a list of strings")
        if "" in pieces:
            pieces = [piece or f"[EMPTY_{token_id}]" for token_id, piece in enumerate(pieces)]
        ids = dict(zip(pieces, range(len(pieces)), strict=True))
        if len(ids) < len(pieces):
            raise ValueError("it lists a token twice")
        kinds = column(metadata, "token_type", NORMAL)
        for name, kind in _corrected_kinds(metadata, ids).items():
            if kinds[ids[name]] != UNKNOWN:
                kinds[ids[name]] = kind
        stated = {role: metadata.get(f"tokenizer.ggml.{key}_token_id") for role, key in _ROLE_KEYS.items()}
        role_ids = {
            role: token_id
            for source in (_DEFAULT_IDS.get(metadata["tokenizer.ggml.model"], {}), stated)
            for role, token_id in source.items()
            if isinstance(token_id, int) and 0 <= token_id < len(pieces)
        }
        return cls(metadata, pieces, ids, kinds, role_ids)

    @property
    def pre(self) -> str:
        """The name of the rule by which a BPE vocabulary splits text."""
        return _pre_type(self.metadata)

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.metadata.get(f"tokenizer.ggml.{key}", default))

    def is_named(self, *names: str) -> bool:
        """Return whether the model's name holds one of `names`. llama.cpp knows some quirks only by that."""
        return any(name in str(self.metadata.get("general.name", "")).lower() for name in names)

    def typed_ids(self) -> list[int]:
        """Return the ids of the tokens that are looked for in a text before it is split."""
        return np.flatnonzero(np.isin(self.kinds, (UNKNOWN, CONTROL, USER_DEFINED))).tolist()

    def rstrip_ids(self) -> frozenset[int]:
        """Return the ids of the tokens that swallow the white space after them."""
        if not self.is_named("phi-3", "phi3"):
            return frozenset()
        return frozenset(self.typed_ids()) - {
            self.ids.get(each) for each in ("<unk>", "<s>", "<|endoftext|>")
        }

    def lstrip_ids(self) -> frozenset[int]:
        """Return the ids of the tokens that swallow the white space before them: at most the mask token."""
        architecture = str(self.metadata.get("general.architecture"))
        if self.pre.startswith(("jina-v2-", "mmbert")) or architecture in ("nomic-bert-moe", "jina-bert-v3"):
            mask = "<mask>"
        elif self.is_named("modern-bert"):
            mask = "[MASK]"
        else:
            return frozenset()
        return frozenset(self.typed_ids()) & {self.ids.get(mask)}

    def layout(self, adds_bos: bool, adds_eos: bool = False) -> Layout:
        """Return the ids that go around a text. The arguments hold where the file does not say."""
        before = [self.role_ids["bos"]] if self.flag("add_bos_token", adds_bos) else []
        after = [self.role_ids["eos"]] if self.flag("add_eos_token", adds_eos) else []
        return (*before, "A", *after)

    def stop_ids(self) -> tuple[int, ...]:
        """Return llama.cpp's end-of-generation ids: the stated ones, and those that it knows by name."""
        stated = {key: self.metadata.get(f"tokenizer.ggml.{key}_token_id") for key in _STOP_KEYS}
        names = _stop_names(self.metadata).union(
            *(_CONTROL_UNLESS_STATED.get((key,), "").split() for key in _STOP_KEYS if stated[key] is None)
        )
        found = [self.role_ids.get("eos"), *stated.values(), *map(self.ids.get, names)]
        ids = {each for each in found if type(each) is int and 0 <= each < len(self.pieces)}
        return tuple(sorted(ids - set(map(self.ids.get, _kinds_of_non_stops(self.ids)))))

    def profile(self) -> Profile:
        metadata = self.metadata
        architecture = metadata.get("general.architecture")
        length = metadata.get(f"{architecture}.context_length")
        rows, stop_ids = metadata.get(f"{architecture}.vocab_size"), self.stop_ids()
        return Profile(
            type=f"GGUF ({architecture})" if isinstance(architecture, str) else "GGUF",
            roles={f"{role}_token": self.pieces[token_id] for role, token_id in self.role_ids.items()},
            max_length=length if isinstance(length, int) and length > 0 else None,
            chat_templates={
                key[len(_TEMPLATE) + 1 :] or "default": template
                for key, template in metadata.items()
                if f"{key}.".startswith(f"{_TEMPLATE}.") and isinstance(template, str)
            },
            stop_ids=stop_ids,
            stops_stated_in="GGUF" if stop_ids else None,
            model_vocab_size=rows if isinstance(rows, int) and rows > 0 else None,
        )


def _pre_type(metadata: dict[str, Any]) -> str:
    if metadata["tokenizer.ggml.model"] == "gemma4":
        return "gemma4"
    return str(metadata.get("tokenizer.ggml.pre", "")) or "default"


def column(metadata: dict[str, Any], key: str, default: float) -> list[Any]:
    """Return the number that `tokenizer.ggml.KEY` holds for each token."""
    count = len(metadata["tokenizer.ggml.tokens"])
    numbers = metadata.get(f"tokenizer.ggml.{key}", np.full(count, default))
    if not isinstance(numbers, np.ndarray) or len(numbers) < count:
        raise ValueError(f"tokenizer.ggml.{key} does not hold a number for each token")
    return numbers[:count].tolist()


def _corrected_kinds(metadata: dict[str, Any], ids: dict[str, int]) -> dict[str, int]:
    """Return, by name, the kinds that llama.cpp gives to some tokens whatever the file says."""
    kinds = dict.fromkeys(_stop_names(metadata), CONTROL) | dict.fromkeys(_HARMONY_MARKUP, USER_DEFINED)
    for keys, names in _CONTROL_UNLESS_STATED.items():
        if not any(f"tokenizer.ggml.{key}_token_id" in metadata for key in keys):
            kinds |= dict.fromkeys(names.split(), CONTROL)
    return {name: kind for name, kind in (kinds | _kinds_of_non_stops(ids)).items() if name in ids}


def _stop_names(metadata: dict[str, Any]) -> set[str]:
    return _STOP_NAMES | ({"<|user|>", "<|observation|>"} if _pre_type(metadata) == "flint" else set())


def _kinds_of_non_stops(ids: dict[str, int]) -> dict[str, int]:
    """Return the kinds of tokens that look like stops but are none in this vocabulary."""
    kinds = {}
    if ids.keys() & {"<|return|>", "<|flush|>"} and ids.keys() & {"<|call|>", "<|calls|>"}:
        kinds["<|end|>"] = USER_DEFINED
    if ids.keys() & {"<|tool_response>", '<rfl:parameter name="'}:  # In Gemma 4 and Beam it is HTML.
        kinds["</s>"] = NORMAL
    return kinds
