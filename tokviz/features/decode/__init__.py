"""Ids back to text."""
