"""The SQLite store of results."""
