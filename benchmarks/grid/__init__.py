"""The parts of the `grid` suite: its inputs, its cells, and each tool's way to do a cell's work."""
