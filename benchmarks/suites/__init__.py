"""One module for each suite, found by its name.

A suite's docstring is its caption, and its `run(options)` yields the rows of its table.
"""
