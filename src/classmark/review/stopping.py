"""Tests whether screening has reached a recall, after Callaghan and Müller-Hansen (2020).

The null hypothesis is that recall is still below the target, which needs some least number of
includes among the unread records. The last n records read are taken for a random draw from those
that were unread before them. The hypergeometric distribution then gives the chance of so few
includes in the draw, and the p-value is the smallest such chance over all n.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from classmark.runtime.arrays import Array

RECALL, SIGNIFICANCE = 0.95, 0.05


def p_value(included: Array, total: int, recall: float = RECALL) -> float:
    """Return the test's p-value, given whether each record read, in order, was an include.

    `total` counts the unread records too.
    """
    from scipy.stats import hypergeom

    places, unread = np.flatnonzero(included), total - len(included)
    # A fraction, since 19 / 0.95 is not 20 in floating point.
    least_missed = int(len(places) / Fraction(str(recall))) + 1 - len(places)
    if least_missed > unread:
        return 0.0
    if not len(included):
        return 1.0
    # Of the draws that hold k includes, the longest has the smallest chance.
    lengths = len(included) - np.append(0, places + 1)
    drawn = np.arange(len(places), -1, -1)
    chances = hypergeom.cdf(drawn, unread + lengths, least_missed + drawn, lengths)
    return float(np.clip(chances.min(), 0, 1))
