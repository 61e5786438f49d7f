"""Continuing the training of an existing BPE."""
