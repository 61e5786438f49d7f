"""A corpus that is always at hand: the language reference that comes with Python."""

EXAMPLE_NAME = "python-docs"


def example_text() -> str:
    from pydoc_data.topics import topics

    # The topics quote each other, and a repeated line would be both trained on and held out.
    lines = dict.fromkeys(" ".join(line.split()) for line in "\n".join(topics.values()).splitlines())
    return "".join(f"{line}\n" for line in lines if line[:1].isalpha())
