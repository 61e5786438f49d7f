"""The guard before every route, the owner's key, and the routes for files."""
