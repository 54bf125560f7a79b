"""A logistic regression over a few columns, for when there may be little to learn from."""

from __future__ import annotations

import numpy as np

from classmark.rankers.ranker import logistic
from classmark.runtime.arrays import Array


def fit_regression(table: Array, right: Array, prior: Array, strength: float) -> Array:
    """Return the weights with the least log loss, drawn toward a prior. The last column is ones."""
    from scipy.optimize import minimize  # Here, since few corpora need it and it loads slowly.

    def loss(weights: Array) -> tuple[float, Array]:
        odds, change = (table * weights).sum(axis=1), weights - prior
        value = np.logaddexp(0, np.where(right, -odds, odds)).sum() + strength * change @ change / 2
        return value, (table * (logistic(odds) - right)[:, None]).sum(axis=0) + strength * change

    # No evidence for a label may count against it, however a few documents fall.
    bounds = [*[(0, None)] * (len(prior) - 1), (None, None)]
    return np.asarray(minimize(loss, prior, jac=True, bounds=bounds).x)
