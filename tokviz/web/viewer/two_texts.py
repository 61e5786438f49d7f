"""Two pictures for one tokenizer: the first one's drawing holds the `second`, and what is said of `both`."""

from tokviz.core.tokens import Pair
from tokviz.features.show.against import Against, difference_rows, shared_words
from tokviz.features.show.report import pair_summary, type_words
from tokviz.web.viewer.drawing import Drawing, text_drawing


def against_drawing(result: Against, first: Drawing, second: Drawing) -> Drawing:
    shared = {"shared": result.shared_prefix}
    both = {"words": shared_words(result), "differences": difference_rows(result)}
    return first | shared | {"second": second | shared, "both": both}


def pair_drawing(pair: Pair, chips: bool, limit: int | None) -> Drawing:
    """Each text is drawn with the added specials next to it. `part` is its place in the whole."""
    words = pair_summary(pair)
    limits: tuple[int | None, ...] = (None, None)
    if limit and len(pair) > limit:
        limits = pair.limits_at(limit)
        words += f" · {len(pair) - limit:,} over the limit, cut from the longer text first"
    drawings = []
    for part, place, kept in zip(pair.parts, pair.slices, limits, strict=True):
        types = pair.type_ids[place]
        placed = {"from": place.start, "of": len(pair), "typeIds": types, "types": type_words(types)}
        drawings.append(text_drawing(part, chips, kept) | {"part": placed})
    return drawings[0] | {"second": drawings[1], "both": {"words": words, "differences": [], "ids": pair.ids}}
