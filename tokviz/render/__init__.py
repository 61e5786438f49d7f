"""Results as terminal text, HTML and tables."""
