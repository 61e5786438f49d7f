"""Tokens as color, in a terminal and in HTML."""
