"""Frozen value types, units and errors that every stage shares."""
