"""The default method: many kinds of evidence, weighed by a small learned model."""
