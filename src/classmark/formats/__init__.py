"""Reads users' files as batches of documents, and writes predictions in their formats."""
