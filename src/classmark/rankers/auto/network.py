"""A network of one hidden layer that corrects a first guess at the log-odds."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array, frozen
from classmark.index.snapshot import Arrays
from classmark.kernels.evidence import apply_layer
from classmark.values.arrays import Bundle

_HIDDEN = 64
_BATCH = 256
_RATE = 0.006
_DECAY = 0.05
_MOST_STEPS, _MOST_PASSES = 4000, 20


def corrections(network: Bundle, inputs: Array) -> Array:
    out = np.empty(len(inputs), np.float32)
    bounds = network["lowest"], network["highest"]
    layers = network["weights"], network["biases"], network["outputs"]
    scratch = np.zeros(len(layers[0]), np.float32), np.empty(len(layers[1]), np.float32)
    apply_layer(frozen(inputs, np.float32), *bounds, *layers, *scratch, out)
    return out


def fit_network(inputs: Array, guesses: Array, right: Array, seed: int) -> Arrays:
    """Minimise log loss with AdamW. With too little to learn from, the guesses stay as they are."""
    from threadpoolctl import threadpool_limits

    random = np.random.default_rng(seed)
    if not len(inputs):
        inputs, guesses, right = (
            np.zeros((1, inputs.shape[1]), np.float32),
            np.zeros(1),
            np.zeros(1),
        )
    sample = inputs[:: max(1, len(inputs) // 20_000)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)
    width = inputs.shape[1]
    # One vector, so that a step of Adam is a few array operations.
    parameters = np.zeros((width + 2) * _HIDDEN + 1, np.float32)
    gradient, mean, variance = (np.zeros_like(parameters) for _ in range(3))

    def layers(vector: Array) -> tuple[Array, Array, Array]:
        hidden = vector[: (width + 1) * _HIDDEN].reshape(width + 1, _HIDDEN)
        return hidden[:-1], hidden[-1], vector[(width + 1) * _HIDDEN :]

    weights, biases, outputs = layers(parameters)
    weights[:] = random.normal(0, width**-0.5, weights.shape)
    by_weights, by_biases, by_outputs = layers(gradient)
    # Most candidates are plainly wrong. They are drawn less often, and count for more when drawn.
    chances = np.where(right, 1, np.clip(np.exp(np.minimum(guesses, 0)) * 8, 0.1, 1))
    running = np.cumsum(chances, dtype=np.float64)
    steps = min(_MOST_STEPS, int(running[-1]) * _MOST_PASSES // _BATCH)
    drawn = np.searchsorted(running, np.linspace(0, running[-1], steps * _BATCH, endpoint=False))
    batches = random.permutation(drawn).reshape(steps, _BATCH)
    shares = (1 / chances).astype(np.float32)
    with threadpool_limits(1):
        for step, rows in enumerate(batches, 1):
            given = (inputs[rows] - centre) * scale
            hidden = np.maximum(given @ weights + biases, 0)
            odds = guesses[rows] + hidden @ outputs[:-1] + outputs[-1]
            errors = (0.5 + 0.5 * np.tanh(odds / 2) - right[rows]) * shares[rows]
            by_outputs[:-1], by_outputs[-1] = errors @ hidden, errors.sum()
            back = (hidden > 0) * errors[:, None]
            by_weights[:] = given.T @ back * outputs[:-1]
            by_biases[:] = back.sum(axis=0) * outputs[:-1]
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient * gradient - variance)
            rate = _RATE * min(step / 50, 1) * (1 - step / (steps + 1))
            parameters -= rate * (mean / (np.sqrt(variance) + 1e-6) + _DECAY * parameters)
    # Inputs are clipped to the range seen here, so that a strange text is not extrapolated from.
    return {
        "lowest": inputs.min(axis=0),
        "highest": inputs.max(axis=0),
        "weights": np.pad(weights * scale[:, None], ((0, -width % 4), (0, 0))),
        "biases": biases - ((centre * scale)[:, None] * weights).sum(axis=0),
        "outputs": outputs,
    }
