"""Training new tokenizers."""
