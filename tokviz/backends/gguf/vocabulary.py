"""What a GGUF file's metadata says of its tokens, with llama.cpp's defaults and corrections."""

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


class Vocabulary:
    """The tokens in a GGUF file's metadata. It raises ValueError if they are damaged."""

    def __init__(self, metadata: dict[str, Any]) -> None:
        self.metadata = metadata
        model, pieces = metadata["tokenizer.ggml.model"], metadata["tokenizer.ggml.tokens"]
        if not isinstance(pieces, list) or not pieces:
            raise ValueError("its tokens are not a list of strings")
        if "" in pieces:
            pieces = [piece or f"[EMPTY_{token_id}]" for token_id, piece in enumerate(pieces)]
        self.pieces: list[str] = pieces
        self.ids: dict[str, int] = dict(zip(pieces, range(len(pieces)), strict=True))
        if len(self.ids) < len(pieces):
            raise ValueError("it lists a token twice")
        # The name of the rule by which a BPE vocabulary splits text.
        self.pre = "gemma4" if model == "gemma4" else str(self.get("pre", "")) or "default"
        self.kinds: list[int] = self.column("token_type", NORMAL)  # SentencePiece's, by id.
        for name, kind in self._corrected_kinds().items():
            if name in self.ids and self.kinds[self.ids[name]] != UNKNOWN:
                self.kinds[self.ids[name]] = kind
        stated = {role: self.get(f"{key}_token_id") for role, key in _ROLE_KEYS.items()}
        self.role_ids = {  # As in `{"bos": 1}`.
            role: token_id
            for source in (_DEFAULT_IDS.get(model, {}), stated)
            for role, token_id in source.items()
            if isinstance(token_id, int) and 0 <= token_id < len(pieces)
        }

    def get(self, key: str, default: Any = None) -> Any:
        return self.metadata.get(f"tokenizer.ggml.{key}", default)

    def column(self, key: str, default: float) -> list[Any]:
        """Return the number that `key` holds for each token."""
        count = len(self.pieces)
        numbers = self.get(key, np.full(count, default))
        if not isinstance(numbers, np.ndarray) or len(numbers) < count:
            raise ValueError(f"tokenizer.ggml.{key} does not hold a number for each token")
        return numbers[:count].tolist()

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.get(key, default))

    def is_named(self, *names: str) -> bool:
        """Return whether the model's name holds one of `names`. llama.cpp knows some quirks only by that."""
        return any(name in str(self.metadata.get("general.name", "")).lower() for name in names)

    def typed_ids(self) -> list[int]:
        """Return the ids of the tokens that are looked for in a text before it is split."""
        return np.flatnonzero(np.isin(self.kinds, (UNKNOWN, CONTROL, USER_DEFINED))).tolist()

    def user_defined(self) -> dict[str, int]:
        """Return the tokens that are looked for in a text even where special tokens are not."""
        return {self.pieces[each]: each for each in self.typed_ids() if self.kinds[each] == USER_DEFINED}

    def rstrip_ids(self) -> frozenset[int]:
        """Return the ids of the tokens that swallow the white space after them."""
        if not self.is_named("phi-3", "phi3"):
            return frozenset()
        return frozenset(self.typed_ids()) - set(map(self.ids.get, ("<unk>", "<s>", "<|endoftext|>")))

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
        stated = {key: self.get(f"{key}_token_id") for key in _STOP_KEYS}
        names = self._stop_names().union(
            *(_CONTROL_UNLESS_STATED.get((key,), "").split() for key in _STOP_KEYS if stated[key] is None)
        )
        found = [self.role_ids.get("eos"), *stated.values(), *map(self.ids.get, names)]
        ids = {each for each in found if type(each) is int and 0 <= each < len(self.pieces)}
        return tuple(sorted(ids - set(map(self.ids.get, self._kinds_of_non_stops()))))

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

    def _corrected_kinds(self) -> dict[str, int]:
        """Return, by name, the kinds that llama.cpp gives to some tokens whatever the file says."""
        kinds = dict.fromkeys(self._stop_names(), CONTROL) | dict.fromkeys(_HARMONY_MARKUP, USER_DEFINED)
        for keys, names in _CONTROL_UNLESS_STATED.items():
            if all(self.get(f"{key}_token_id") is None for key in keys):
                kinds |= dict.fromkeys(names.split(), CONTROL)
        return kinds | self._kinds_of_non_stops()

    def _stop_names(self) -> set[str]:
        return _STOP_NAMES | ({"<|user|>", "<|observation|>"} if self.pre == "flint" else set())

    def _kinds_of_non_stops(self) -> dict[str, int]:
        """Return the kinds of tokens that look like stops but are none in this vocabulary."""
        kinds, names = {}, self.ids.keys()
        if names & {"<|return|>", "<|flush|>"} and names & {"<|call|>", "<|calls|>"}:
            kinds["<|end|>"] = USER_DEFINED
        if names & {"<|tool_response>", '<rfl:parameter name="'}:  # In Gemma 4 and Beam it is HTML.
            kinds["</s>"] = NORMAL
        return kinds
