"""The results of compare, check, diff and languages: as records, words, terminal text and HTML."""
