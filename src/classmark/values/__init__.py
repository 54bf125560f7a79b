"""Immutable values that every higher layer shares."""
