"""What makes a result draw itself in a notebook."""

from typing import Any

_LONGEST_REPR = 5_000  # Characters.


class Drawable:
    """A result that a notebook shows as its report."""

    def _blocks(self) -> Any:
        """Return the report, a `Block`. A subclass imports its feature's `report.py` here, on first use."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from tokviz.report.html import notebook_html

        return notebook_html(self._blocks())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Return the drawing and a shortened `repr`. A notebook saves both, and a batch's is megabytes."""
        plain = repr(self)
        if len(plain) > _LONGEST_REPR:
            plain = plain[:_LONGEST_REPR] + "…"
        return {"text/html": self._repr_html_(), "text/plain": plain}
