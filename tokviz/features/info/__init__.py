"""A tokenizer's details, and whether it fits the model that it came with."""
