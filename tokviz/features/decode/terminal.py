"""A batch with labels in a terminal."""

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.features.chat.terminal import finding_line, masked_text, token_ranges
from tokviz.features.decode.decode import Decoded, Row
from tokviz.features.decode.wording import about_rows
from tokviz.picture.visible import visible


def labelled_text(decoded: Decoded, colored: bool) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in ("row", "ids", "padding", "trained"):
        table.add_column(name, justify="right")
    table.add_column("⟦trained⟧" + "; special tokens are in italics" * colored, overflow="fold")
    for number, row in enumerate(decoded.rows, 1):
        trained = "–" if row.mask is None else f"{row.mask.sum():,}"
        table.add_row(f"{number:,}", f"{len(row.ids):,}", f"{row.padding:,}", trained, _drawn(row, colored))
    # A batch's findings name their rows; tokens counted through all of them would help nobody here.
    alone = len(decoded.rows) == 1
    findings = [
        finding_line(each.severity, each.kind, token_ranges(each.tokens) if alone else "", each.message)
        for each in decoded.findings
    ]
    summary = Text(f"{about_rows(decoded.rows)} · {visible(decoded.tokenizer)}")
    return Group(table, Text(), summary, *findings)


def _drawn(row: Row, colored: bool) -> Text:
    # WordPiece's joining space is in no token's span, so it is drawn with the next.
    starts = np.minimum(row.starts, np.append(0, row.ends[:-1])[: len(row.ids)])
    return masked_text(row.shown, starts, row.ends, range(len(row.ids)), row.mask, ~row.special, colored)
