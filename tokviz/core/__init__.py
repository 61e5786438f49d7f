"""Tokenizers, tokens, spans and losses, whatever the library."""
