"""The facts about a tokenizer that `info` and the page show."""

from dataclasses import dataclass

from tokviz.core.backend import Backend, Layout
from tokviz.core.vocab import Vocab

# In the order in which transformers gives ids to tokens that a vocabulary lacks.
STANDARD_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
# These roles are shown first, in this order, and any others by the alphabet.
_SHOWN_FIRST = (
    *("pad_token", "eos_token", "bos_token", "sep_token", "cls_token", "unk_token", "mask_token"),
    *("image_token", "audio_token", "video_token"),
    *("vision_bos_token", "vision_eos_token", "audio_bos_token", "audio_eos_token"),
)


@dataclass(frozen=True)
class NamedToken:
    token: str
    id: int | None  # None when the configuration names a token that the vocabulary lacks.


@dataclass(frozen=True)
class Details:
    """A tokenizer's type, sizes, special tokens and templates."""

    tokenizer: str
    type: str
    algorithm: str
    library: str
    file: str | None
    vocab_size: int
    base_vocab_size: int
    highest_id: int  # Past `vocab_size - 1` where some ids are unused.
    byte_tokens: int
    max_length: int | None
    single: str  # What is put around one text, as in `[CLS] A [SEP]`.
    pair: str | None
    special_tokens: dict[str, NamedToken]  # By role.
    other_special_tokens: list[NamedToken]
    chat_templates: list[str]
    sentence_transformers_max_length: int | None = None  # It overrules `max_length` in that library.


def details_of(source: str, file: str | None, backend: Backend) -> Details:
    vocab, profile = backend.vocab, backend.profile
    roles = [role for role in _SHOWN_FIRST if role in profile.roles]
    roles += sorted(set(profile.roles) - set(_SHOWN_FIRST))
    by_role = {role: NamedToken(profile.roles[role], vocab.id_of(profile.roles[role])) for role in roles}
    others = sorted(vocab.special_ids - {token.id for token in by_role.values()})
    return Details(
        tokenizer=source,
        type=profile.type,
        algorithm=backend.algorithm,
        library=backend.library,
        file=file,
        vocab_size=len(vocab),
        base_vocab_size=vocab.base_size,
        highest_id=len(vocab.pieces) - 1,
        byte_tokens=len(vocab.byte_ids),
        max_length=profile.max_length,
        single=_layout_text(backend.layout, vocab),
        pair=_layout_text(backend.pair_layout, vocab) if backend.pair_layout else None,
        special_tokens=by_role,
        other_special_tokens=[NamedToken(vocab.piece(token_id), token_id) for token_id in others],
        chat_templates=list(profile.chat_templates),
        sentence_transformers_max_length=profile.sentence_transformers_max_length,
    )


def roles_by_name(special_pieces: set[str]) -> dict[str, str]:
    """Return the roles of a tokenizer without a configuration, from names such as `<bos>` and `[UNK]`."""
    words = {role: role.removesuffix("_token") for role in STANDARD_ROLES}
    return {
        role: name
        for role, word in words.items()
        for name in (f"<{word}>", f"[{word.upper()}]")
        if name in special_pieces
    }


def _layout_text(layout: Layout, vocab: Vocab) -> str:
    return " ".join(part if isinstance(part, str) else vocab.piece(part) for part in layout)
