"""Which of a tokenizer's ids start a text, stop it, pad it or hide a word; and so where padding is."""

import re
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.tokenizer import Tokenizer

# A configuration names one `eos_token`, but a chat model often ends a turn with another, and a trainer
# picks its pad token in memory. These are the usual names of both.
_STOP = re.compile(
    r"</s>|<turn\|>|<[|｜]?(eos|eo[tm](_id)?|im_end|end|return|call|end.?of.?(text|turn|sentence)(_token)?)[|｜]?>",
    re.IGNORECASE,
)
_MARKER = re.compile(r"<.+>|\[.+\]")  # Other added tokens are words or white space.
_PAD = re.compile(r"\W*(▁?pad▁?|padding|finetune_right_pad(_id)?)\W*", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"<\|?(image|img|video|audio)(_pad|_soft_token|_token|_context)?\|?>|\[IMG\]", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Roles:
    """The ids that play a part in a training row."""

    starts: frozenset[int]  # The BOS, and whatever is added in its place.
    frame: tuple[list[int], list[int]]  # The ids that are added before a text, and after it.
    eos: int | None
    stops: frozenset[int]
    is_stop: Flags  # By id.
    unknown_stops: frozenset[int]  # Those at which the model's files do not stop generation.
    pads: frozenset[int]
    placeholders: frozenset[int]  # The model puts an image, a sound or a video in their places.
    turn_markers: frozenset[int]  # The control tokens that a chat template writes, besides its stops.
    ends_turns: bool  # The template writes an end of turn. GLM's has none.
    mask: int | None
    model_rows: int  # How many ids the model has, if its configuration says so; else 0.
    masked_lm: bool  # Like BERT's.
    encoder: bool  # It closes every text itself, as BERT's and T5's do, and knows no chat.

    @property
    def added_start(self) -> int | None:
        """The first id that the tokenizer adds before a text, if it adds any."""
        return next(iter(self.frame[0]), None)


_CACHE: WeakKeyDictionary[Tokenizer, Roles] = WeakKeyDictionary()


def roles_of(tokenizer: Tokenizer) -> Roles:
    """Return a tokenizer's roles, cached for as long as it lives."""
    if tokenizer not in _CACHE:
        _CACHE[tokenizer] = _read_roles(tokenizer)
    return _CACHE[tokenizer]


def _read_roles(tokenizer: Tokenizer) -> Roles:
    vocab, profile = tokenizer.vocab, tokenizer.profile
    before, after = tokenizer.added_specials
    by_role = {role: vocab.id_of(piece) for role, piece in profile.roles.items()}
    control_ids = vocab.special_ids | vocab.added_ids

    def ids(role: str, names: re.Pattern[str] | None = None) -> frozenset[int]:
        """Return the role's configured id, and those of the control tokens with one of these names."""
        named = [n for n in control_ids if names and names.fullmatch(vocab.piece(n))]
        return frozenset(n for n in (by_role.get(role), *named) if n is not None)

    stops = ids("eos_token", _STOP) | control_ids.intersection(profile.stop_ids)
    is_stop = np.zeros(len(vocab.pieces), bool)
    is_stop[list(stops)] = True
    # A template that writes a stop id by name, as gpt-oss's does, keeps its other stops for other messages.
    templates = "".join(profile.chat_templates.values())
    settled = not profile.stop_ids or any(
        n in vocab and vocab.piece(n) in templates for n in profile.stop_ids
    )
    # Phi-4-mini's template builds `<|user|>` from the role.
    spelled = templates and f"{templates}<|user|><|assistant|>"
    written = frozenset(
        n for n in control_ids if _MARKER.fullmatch(vocab.piece(n)) and vocab.piece(n) in spelled
    )
    ends_turns = "eos_token" in templates or any(_STOP.fullmatch(vocab.piece(n)) for n in written)
    encoder = bool(after) and not profile.chat_templates
    mask = next((n for n in (by_role.get("mask_token"), vocab.id_of("[MASK]")) if n is not None), None)
    return Roles(
        starts=ids("bos_token") | frozenset(before[:1]),
        frame=(before, after),
        eos=by_role.get("eos_token"),
        stops=stops,
        is_stop=is_stop,
        unknown_stops=frozenset() if settled else stops - set(profile.stop_ids),
        pads=ids("pad_token", _PAD),
        placeholders=ids("image_token", _PLACEHOLDER) | ids("video_token") | ids("audio_token"),
        turn_markers=written - stops - set(before),
        ends_turns=ends_turns,
        mask=mask,
        model_rows=profile.model_vocab_size or 0,
        masked_lm=encoder and mask is not None,
        encoder=encoder,
    )


def padding_by_id(roles: Roles, ids: Ints, labelled: Flags) -> Flags:
    """Return which tokens are padding, for a row without an attention mask.

    That is a run of a pad or stop token at either end, but for the one that may be the text's own.
    With pad = EOS, `hi EOS EOS EOS` has two tokens of padding: the first EOS is the stop.
    """
    padding = np.zeros(len(ids), bool)
    if not len(ids):
        return padding
    first, last = int(ids[0]), int(ids[-1])
    if first in roles.pads or (first in roles.stops and first != roles.added_start):
        length = _first_run_length(ids)
        padding[: length - 1 if first in roles.starts else length] = True
    if last in roles.pads or last in roles.stops:
        start = len(ids) - _first_run_length(ids[::-1])
        # Qwen's <|endoftext|> is its pad token, and ends a document too: there the label tells which.
        stops = last in roles.stops and (last == roles.eos or last not in roles.pads or labelled[start])
        padding[start + 1 if stops else start :] = True
    return padding


def _first_run_length(ids: Ints) -> int:
    """Return how often the first id comes in a row."""
    return int((ids != ids[0]).argmax()) or len(ids)
