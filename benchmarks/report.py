"""Markdown tables, and the description of the machine that goes above them."""

import os
import platform
import re
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from benchmarks.measure import Cost

Row = dict[str, str]

_PACKAGES = (
    "classmark",
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "sparse-dot-topn",
    "omikuji",
    "fasttext-numpy2",
    "pubmed-parser",
)


def table(rows: Iterable[Row]) -> str:
    """The columns are the rows' keys, in the fullest row's order, without the empty ones."""
    rows = list(rows)
    keys = dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row)
    columns = [column for column in keys if any(row.get(column) for row in rows)]
    lines = [columns, ["---"] * len(columns)]
    lines += [[row.get(column, "").replace("|", "\\|") for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def seconds(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f}"


def ratio(theirs: float, ours: float) -> str:
    """How many times faster classmark is."""
    return f"{theirs / ours:.2f}x"


def cost_cells(cost: Cost) -> Row:
    return {
        "Wall s": seconds(cost.wall),
        "CPU s": seconds(cost.cpu),
        "Peak MiB": mebibytes(cost.peak),
    }


def comparison(
    what: Row, costs: Mapping[str, Cost], more: Mapping[str, Row] | None = None
) -> list[Row]:
    """A row for each contender, set against the first. `more` has further cells by contender."""
    ours = next(iter(costs.values()))
    rows = []
    for name, cost in costs.items():
        row = {**what, "Tool": name, **cost_cells(cost)}
        if cost is not ours:
            row["Wall ratio"] = ratio(cost.wall, ours.wall)
            row["CPU ratio"] = ratio(cost.cpu, ours.cpu)
        rows.append(row | (more or {}).get(name, {}))
    return rows


def machine(threads: int) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(
        f"{name} {found.version}"
        for name in _PACKAGES
        for found in metadata.distributions(name=name)
    )
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start. Threads for each tool: {threads}.\n\n"
        f"Python {platform.python_version()}, {versions}.\n\n"
        "A ratio is the row's time over classmark's: above 1, classmark is faster."
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return model[1] if model else platform.machine()
