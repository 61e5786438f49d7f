"""Several tokenizers side by side: compare, check, diff and languages."""
