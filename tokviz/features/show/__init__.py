"""One text, a pair, or two texts against each other, as tokens."""
