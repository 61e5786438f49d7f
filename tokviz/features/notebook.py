"""Each result's drawing, with the styles that it needs."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from tokviz.core.tokens import Pair, Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.check.check import RoundTrips
from tokviz.features.compare.compare import Comparison
from tokviz.features.compare.notebook import check_view, compare_view, diff_view, languages_view
from tokviz.features.count.count import Counts
from tokviz.features.count.html import count_html
from tokviz.features.dataset.html import dataset_html
from tokviz.features.dataset.summary import Dataset
from tokviz.features.decode.decode import Decoded
from tokviz.features.diff.diff import Difference
from tokviz.features.explain.report import explanation_view
from tokviz.features.explain.steps import Explanation
from tokviz.features.info.info import Info
from tokviz.features.info.report import info_view
from tokviz.features.languages.languages import Costs
from tokviz.features.show.against import Against
from tokviz.features.show.notebook import against_view, chat_view, decoded_view, pair_view, tokens_view
from tokviz.report.styles import SHARED_SHEETS

_VIEWS: dict[type, Callable[[Any], str]] = {
    Tokens: tokens_view,
    Pair: pair_view,
    Against: against_view,
    Chat: chat_view,
    Decoded: decoded_view,
    Comparison: compare_view,
    RoundTrips: check_view,
    Difference: diff_view,
    Costs: languages_view,
    Counts: count_html,
    Dataset: lambda summary: dataset_html(summary, live=False),
    Explanation: explanation_view,
    Info: info_view,
}
# Or Jupyter would typeset what lies between two dollar signs in the user's text.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def notebook_view(result: object) -> str:
    view = next(view for kind, view in _VIEWS.items() if isinstance(result, kind))
    return f'<style>{_styles()}</style><div class="tv-notebook {_NO_MATH}">{view(result)}</div>'


@cache
def _styles() -> str:
    """Nested, the rules reach nothing else in the notebook. The class is repeated to outweigh its rules."""
    frame, own = (SHARED_SHEETS[-1].with_name(name) for name in ("frame.css", "views.css"))
    rules = "".join(sheet.read_text("utf-8") for sheet in (frame, *SHARED_SHEETS, own))
    rules = " ".join(re.sub(r"(?s)/\*.*?\*/", "", rules).replace(":root", "&").split())
    return f"{'.tv-notebook' * 3} {{ {rules} }}"
