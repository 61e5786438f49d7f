"""One adapter for each library or file format."""
