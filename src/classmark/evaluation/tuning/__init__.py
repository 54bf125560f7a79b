"""Chooses settings by cross-validation."""

DEFAULT_FOLDS = 5
