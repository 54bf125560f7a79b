"""Draws the decision regions of kNN, Rocchio and GIS on two columns, as an SVG picture.

Usage: python decision_regions.py [decision_regions.svg]
"""

import sys
from itertools import groupby
from pathlib import Path

import numpy as np

import classmark

METHODS = ("knn", "rocchio", "gis")
#: A label's clusters, and its colours for points and for regions.
CLUSTERS = {"ash": [(0.15, 0.15), (0.85, 0.85)], "elm": [(0.45, 0.55)], "oak": [(0.8, 0.2)]}
COLOURS = {
    "ash": ("#0072b2", "#cfe6f4"),
    "elm": ("#d55e00", "#f9ddc8"),
    "oak": ("#009e73", "#c9eee3"),
}
CELLS, SIDE, MARGIN = 100, 300, 30


def sample(seed):
    """Pairs of a point and its label."""
    rng = np.random.default_rng(seed)
    return [
        (point, label)
        for label, centres in CLUSTERS.items()
        for centre in centres
        for point in rng.normal(centre, 0.08, (40, 2)).clip(0, 1)
    ]


def best_labels(model, points):
    return [prediction[0].label for prediction in model.predict(np.array(points))]


def panel(model, training, title):
    """The shapes of one method's picture."""
    middles, step = (np.arange(CELLS) + 0.5) / CELLS, SIDE / CELLS
    yield f'<text x="{SIDE / 2}" y="-10" text-anchor="middle">{title}</text>'
    for row, y in enumerate(middles[::-1]):
        left = 0
        for label, run in groupby(best_labels(model, [(x, y) for x in middles])):
            width = step * len(list(run))
            box = f'x="{left}" y="{row * step}" width="{width}" height="{step}"'
            yield f'<rect {box} fill="{COLOURS[label][1]}" shape-rendering="crispEdges"/>'
            left += width
    for (x, y), label in training:
        place = f'cx="{x * SIDE:.1f}" cy="{(1 - y) * SIDE:.1f}"'
        yield f'<circle {place} r="2.5" fill="{COLOURS[label][0]}"/>'


def main(path="decision_regions.svg"):
    training, (points, truth) = sample(0), zip(*sample(1), strict=True)
    size = f'width="{len(METHODS) * (SIDE + MARGIN) + MARGIN}" height="{SIDE + 2 * MARGIN}"'
    shapes = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">']
    shapes.append(f'<rect {size} fill="white"/>')
    for place, method in enumerate(METHODS):
        model = classmark.train(training, method=method)
        accuracy = np.mean(np.array(best_labels(model, points)) == truth)
        print(title := f"{method}: {accuracy:.0%} of new points right")
        shapes.append(f'<g transform="translate({MARGIN + place * (SIDE + MARGIN)} {MARGIN})">')
        shapes += [*panel(model, training, title), "</g>"]
    Path(path).write_text("\n".join([*shapes, "</svg>"]), encoding="utf-8")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
