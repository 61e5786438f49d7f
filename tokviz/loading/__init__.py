"""From a source string to a Tokenizer."""
