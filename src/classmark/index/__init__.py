"""Segments of raw counts, and exact search over them."""
