"""Find where each token lies in a text, when the tokens do not spell that text exactly.

Read it in this order:

- `placement.py` is the entry: from a text and its ids to spans and losses.
- `ink.py` reduces both the text and what is spelled to what no normalizer changes.
- `align.py` pairs that ink, and returns the edits between the two texts.
- `anchors.py` pairs ink that differs after all, because a normalizer replaced whole runs.
- `stripping.py` takes the white space that an added token swallows out of its neighbors' spans.
"""
