"""Sparse rows, strings, lexicons, top k, and the bundles in which they are stored."""
