"""Lengths, trained tokens and findings over many rows."""
