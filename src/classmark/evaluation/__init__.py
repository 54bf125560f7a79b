"""Evaluation, tuning and reports."""
