"""Concepts, the index of labels, and MeSH's syntax."""
