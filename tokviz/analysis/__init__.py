"""Questions about tokenizers, each a plain function."""
