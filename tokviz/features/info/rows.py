"""Has the model a row for every id?"""

import re

import numpy as np

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.info.outcome import Check, Outcome, lacking_files, not_run

ROWS = "ids_beyond_model"
_MEDIA = re.compile(r"image|img|audio|video", re.IGNORECASE)
_LISTED = 3


def check_rows(tokenizer: Tokenizer) -> Outcome:
    """Spare rows are normal: models round their size up."""
    rows, vocab = tokenizer.profile.model_vocab_size, tokenizer.vocab
    if rows is None:
        return not_run([ROWS], lacking_files(tokenizer, "no config.json or GGUF metadata states vocab_size"))
    check = Check(ROWS, True, f"{rows:,}, for ids up to {len(vocab.pieces) - 1:,}")
    beyond = (np.flatnonzero(vocab.used[rows:]) + min(rows, len(vocab.pieces))).tolist()
    if not beyond:
        return Outcome([check])
    listed = ", ".join(f"{vocab.piece(each)[:40]} ({each})" for each in beyond[:_LISTED])
    more = f" and {len(beyond) - _LISTED:,} more" * (len(beyond) > _LISTED)
    harmless = all(_is_placeholder(tokenizer, each) for each in beyond)
    resize = f"call model.resize_token_embeddings({len(vocab.pieces)}) and save the model"
    remedy = (
        f"Some models are published so, with a placeholder that plain text never needs. To use it, {resize}."
        if harmless
        else f"Such an id is an index error in the model: {resize}, or use the tokenizer that came with it."
    )
    message = f"The model's vocab_size is {rows:,}, so it has no row for {listed}{more}. {remedy}"
    return Outcome([check], [Finding.of(ROWS, message, harmless=harmless)])


def _is_placeholder(tokenizer: Tokenizer, token_id: int) -> bool:
    """As Gemma 3 1B's `<image_soft_token>`, and the `<mask>` of BART's summarizers."""
    piece, roles = tokenizer.vocab.piece(token_id), tokenizer.profile.roles
    is_media = token_id in tokenizer.vocab.added_ids and bool(_MEDIA.search(piece))
    return is_media or piece == roles.get("mask_token")
