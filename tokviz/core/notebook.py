"""What makes a result draw itself in a notebook."""

_MOST_PLAIN = 5_000  # Characters.


class Drawable:
    """`features/notebook.py` has a drawing for each subclass."""

    def _repr_html_(self) -> str:
        from tokviz.features.notebook import notebook_view

        return notebook_view(self)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook saves the `repr` beside the drawing, and that of a large batch runs to megabytes."""
        plain = repr(self)
        return {
            "text/html": self._repr_html_(),
            "text/plain": plain[:_MOST_PLAIN] + "…" * (len(plain) > _MOST_PLAIN),
        }
