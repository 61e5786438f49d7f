"""The stages of a tokenizer and its model's own data, from which a cut is explained."""


class Pipeline:
    """What a backend shows of its inner steps."""
