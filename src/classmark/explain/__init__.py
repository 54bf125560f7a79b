"""The words and documents behind a label."""
