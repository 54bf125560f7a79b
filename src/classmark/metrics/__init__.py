"""Scores for predictions against true labels."""
