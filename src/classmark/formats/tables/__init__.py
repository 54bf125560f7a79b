"""Formats with named columns. Each reader yields blocks of cells; `convert` makes batches."""
