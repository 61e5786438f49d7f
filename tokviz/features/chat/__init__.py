"""A conversation's text, training mask and findings."""
