"""Ranked retrieval with relevance feedback."""
