"""“Did you mean”, as a button that the page's pickers answer to."""

from html import escape

from tokviz.picture.visible import visible


def suggestion_html(suggestion: str | None, mistyped: str | None) -> str:
    if not suggestion or not mistyped:
        return ""
    return (
        f' <button type="button" class="tv-link" data-pick="{escape(suggestion)}" '
        f'data-instead-of="{escape(mistyped)}">Use {escape(visible(suggestion))}</button>'
    )
