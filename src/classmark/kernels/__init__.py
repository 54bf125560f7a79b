"""Compiled loops over arrays. A kernel calls only kernels of its own file."""
