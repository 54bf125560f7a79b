"""Parallel maps, chunking, the memory budget, compiled kernels, progress and errors."""

VERSION = "0.1.0"
