"""The labels that a trainer made: what they train, and what is wrong with them."""
