"""A network of one hidden layer that corrects a first guess at the log-odds."""

from __future__ import annotations

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array, frozen
from classmark.index.snapshot import Arrays
from classmark.kernels.evidence import apply_layer
from classmark.values.bundle import Bundle

_HIDDEN = 48
_BATCH = 256
_RATE, _DECAY, _WARM_UP = 0.006, 0.05, 50
_MOST_STEPS, _MOST_PASSES = 4500, 12
#: Networks trained apart and averaged. With few true labels to learn from, each is more erratic.
_MEMBERS, _MEMBERS_FOR_FEW, _FEW_LABELS = 2, 3, 25_000


def corrections(network: Bundle, inputs: Array) -> Array:
    out = np.empty(len(inputs), np.float32)
    bounds = network["lowest"], network["highest"]
    layers = network["weights"], network["biases"], network["outputs"]
    scratch = np.zeros(len(layers[0]), np.float32), np.empty(len(layers[1]), np.float32)
    apply_layer(frozen(inputs, np.float32), *bounds, *layers, *scratch, out)
    return out


def fit_network(inputs: Array, guesses: Array, right: Array, seed: int) -> Arrays:
    """Minimise log loss. With too little to learn from, the guesses stay as they are."""
    from threadpoolctl import threadpool_limits

    width = inputs.shape[1]
    if not len(inputs):
        inputs, guesses, right = np.zeros((1, width), np.float32), np.zeros(1), np.zeros(1)
    sample = inputs[:: max(1, len(inputs) // 20_000)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)
    # Most candidates are plainly wrong. They are drawn less often, and count for more when drawn.
    chances = np.where(right, 1, np.clip(np.exp(np.minimum(guesses, 0)) * 8, 0.1, 1))
    running, shares = np.cumsum(chances, dtype=np.float64), (1 / chances).astype(np.float32)
    steps = min(_MOST_STEPS, int(running[-1]) * _MOST_PASSES // _BATCH)
    drawn = np.searchsorted(running, np.linspace(0, running[-1], steps * _BATCH, endpoint=False))

    def train(member: int) -> _Member:
        random = np.random.default_rng([seed, member])
        network = _Member(width, random)
        for step, rows in enumerate(random.permutation(drawn).reshape(steps, _BATCH), 1):
            rate = _RATE * min(step / _WARM_UP, 1) * (1 - step / (steps + 1))
            given = (inputs.take(rows, axis=0) - centre) * scale
            network.step(given, guesses[rows], right[rows], shares[rows], rate)
        return network

    with threadpool_limits(1):
        count = _MEMBERS_FOR_FEW if right.sum() < _FEW_LABELS else _MEMBERS
        members = pool.parallel(train, range(count))
    # The mean of several such networks is one wider network.
    weights = np.hstack([member.weights for member in members]) * scale[:, None]
    biases = np.hstack([member.biases for member in members])
    constant = sum(member.outputs[-1:] for member in members)
    return {
        # Inputs are clipped to the range seen here, so that nothing is extrapolated.
        "lowest": inputs.min(axis=0),
        "highest": inputs.max(axis=0),
        "weights": np.pad(weights, ((0, -width % 4), (0, 0))),
        "biases": biases - (centre[:, None] * weights).sum(axis=0),
        "outputs": np.hstack([*(member.outputs[:-1] for member in members), constant]) / count,
    }


class _Member:
    """One network in training, by AdamW. Its parameters are one vector, so a step is quick."""

    def __init__(self, width: int, random: np.random.Generator) -> None:
        self._width = width
        vectors = np.zeros((4, (width + 2) * _HIDDEN + 1), np.float32)
        self._parameters, self._gradient, self._mean, self._variance = vectors
        self.weights, self.biases, self.outputs = self._layers(self._parameters)
        self.weights[:] = random.normal(0, width**-0.5, self.weights.shape)

    def _layers(self, vector: Array) -> tuple[Array, Array, Array]:
        hidden = vector[: (self._width + 1) * _HIDDEN].reshape(-1, _HIDDEN)
        return hidden[:-1], hidden[-1], vector[hidden.size :]

    def step(self, given: Array, guesses: Array, right: Array, shares: Array, rate: float) -> None:
        hidden = np.maximum(given @ self.weights + self.biases, 0)
        odds = guesses + hidden @ self.outputs[:-1] + self.outputs[-1]
        errors = (0.5 + 0.5 * np.tanh(odds / 2) - right) * shares
        back = (hidden > 0) * errors[:, None]
        by_weights, by_biases, by_outputs = self._layers(self._gradient)
        by_outputs[:-1], by_outputs[-1] = errors @ hidden, errors.sum()
        by_weights[:] = given.T @ back * self.outputs[:-1]
        by_biases[:] = back.sum(axis=0) * self.outputs[:-1]
        self._mean += 0.1 * (self._gradient - self._mean)
        self._variance += 0.01 * (np.square(self._gradient) - self._variance)
        move = self._mean / (np.sqrt(self._variance) + 1e-6) + _DECAY * self._parameters
        self._parameters -= rate * move
