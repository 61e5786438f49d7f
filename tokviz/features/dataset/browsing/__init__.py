"""A measured dataset, kept on disk so that any page of its rows can be listed and any row drawn."""
