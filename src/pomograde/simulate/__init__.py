"""Rendered apples with exact truth."""
