"""What the viewer's script sends, checked."""

from dataclasses import dataclass
from typing import Any, TypeVar

from tokviz.core.losses import KINDS
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.web.viewer.patch import Edit, Totals

MOST_SIDES = 6
MODES = ("text", "chat", "ids")
_SIZES = range(2**30)  # The sum of two still fits in a column.

T = TypeVar("T")


@dataclass(frozen=True)
class DrawRequest:
    sources: list[str]
    mode: str
    content: str  # The text, the conversation's JSON or the pasted ids.
    add_special: bool
    parse_special: bool
    chips: bool
    limit: int | None
    second: str | None = None  # What the second box holds, if it is open.
    as_pair: bool = False


def draw_request(request: Any, settings: Settings) -> DrawRequest:
    has_second = isinstance(request, dict) and "second" in request
    asked = DrawRequest(
        sources=listed(request, "sources", str),
        mode=given(request, "mode", str),
        content=given(request, "content", str),
        add_special=given(request, "addSpecial", bool),
        parse_special=given(request, "parseSpecial", bool),
        chips=given(request, "chips", bool),
        limit=given(request, "limit", int) or None,
        second=given(request, "second", str) if has_second else None,
        as_pair=has_second and given(request, "asPair", bool),
    )
    if asked.mode not in MODES:
        raise _malformed("mode")
    if has_second and (asked.mode == "ids" or (asked.as_pair and asked.mode != "text")):
        raise _malformed("second")
    if not 1 <= len(asked.sources) <= MOST_SIDES:
        raise InputError(f"From 1 to {MOST_SIDES} tokenizers fit side by side. Choose that many.")
    settings.check_text_size(asked.content)
    settings.check_text_size(asked.second or "")
    return asked


def edit_request(request: Any, settings: Settings) -> tuple[DrawRequest, Edit, list[Totals]]:
    """The switches are a `DrawRequest`'s, whose content is the excerpt."""
    texts = {name: given(request, name, str) for name in ("before", "removed", "typed", "after")}
    edit = Edit(**texts, skipped=_size(request, "skipped"), remaining=_size(request, "remaining"))
    settings.check_text_size(edit.old)
    asked = draw_request(request | {"mode": "text", "content": edit.new}, settings)
    return asked, edit, list(map(_totals, listed(request, "totals", dict)))


def _totals(sent: Any) -> Totals:
    losses = listed(sent, "losses", int)
    if len(losses) != len(KINDS) or not all(count in _SIZES for count in losses):
        raise _malformed("losses")
    sizes = {name: _size(sent, name) for name in ("bytes", "count", "added_before", "added_after")}
    return Totals(key=given(sent, "key", str), losses=losses, **sizes)


def _size(request: Any, name: str) -> int:
    if (size := given(request, name, int)) not in _SIZES:
        raise _malformed(name)
    return size


def given(request: Any, name: str, kind: type[T]) -> T:
    value = request.get(name) if isinstance(request, dict) else None
    if type(value) is not kind:
        raise _malformed(name)
    return value


def listed(request: Any, name: str, kind: type[T]) -> list[T]:
    values = given(request, name, list)
    if any(type(value) is not kind for value in values):
        raise _malformed(name)
    return values


def _malformed(name: str) -> InputError:
    return InputError(f"The request has no usable `{name}`. Reload the page.")
