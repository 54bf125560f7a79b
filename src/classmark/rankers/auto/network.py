"""A network of one hidden layer that corrects a first guess at the log-odds."""

from __future__ import annotations

import threading

import numpy as np

from classmark.base import pool
from classmark.base.arrays import Array, frozen
from classmark.index.snapshot import Arrays
from classmark.kernels.network import LANES, apply_layer, take_steps
from classmark.values.bundle import Bundle

_HIDDEN = 48
_BATCH = 256
_RATE, _WARM_UP = 0.006, 50
_MOST_STEPS, _MOST_PASSES = 4500, 12
_STEPS_A_TURN = 450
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
    width = inputs.shape[1]
    if not len(inputs):
        inputs, guesses, right = np.zeros((1, width), np.float32), np.zeros(1), np.zeros(1)
    sample = inputs[:: max(1, len(inputs) // 20_000)]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)
    # Most candidates are plainly wrong. They are drawn less often, and count for more when drawn.
    chances = np.where(right, 1, np.clip(np.exp(np.minimum(guesses, 0)) * 8, 0.1, 1))
    running = np.cumsum(chances, dtype=np.float64)
    steps = min(_MOST_STEPS, int(running[-1]) * _MOST_PASSES // _BATCH)
    # Evenly spaced draws: each row is drawn once for each of them that falls in its share.
    draws = np.ceil(running / running[-1] * (steps * _BATCH)).astype(np.int64)
    drawn = np.arange(len(running)).repeat(np.diff(draws, prepend=0))
    targets = np.column_stack([guesses, right, 1 / chances]).astype(np.float32)
    data = frozen(inputs, np.float32), centre, scale, targets

    count = _MEMBERS_FOR_FEW if right.sum() < _FEW_LABELS else _MEMBERS
    members = [_Member(data, drawn, [seed, member]) for member in range(count)]
    # In turns, so that three members keep two threads busy.
    pool.parallel(_Member.go_on, members * -(-steps // _STEPS_A_TURN))
    # The mean of several such networks is one wider network.
    weights = np.hstack([member.weights for member in members]) * scale[:, None]
    biases = np.hstack([member.biases for member in members])
    constant = sum(member.outputs[-1:] for member in members)
    lowest, highest = pool.parallel(lambda bound: bound(inputs, axis=0), [np.min, np.max])
    return {
        # Inputs are clipped to the range seen here, so that nothing is extrapolated.
        "lowest": lowest,
        "highest": highest,
        "weights": np.pad(weights, ((0, -width % LANES), (0, 0))),
        "biases": biases - (centre[:, None] * weights).sum(axis=0),
        "outputs": np.hstack([*(member.outputs[:-1] for member in members), constant]) / count,
    }


class _Member:
    """One network in training."""

    def __init__(self, data: tuple[Array, ...], drawn: Array, seed: list[int]) -> None:
        self._data, self._drawn, self._random = data, drawn, np.random.default_rng(seed)
        width = data[0].shape[1]
        # Longer than a batch, or a column's cells would all compete for a few cache sets.
        self._given = np.zeros((width + LANES - width % LANES, _BATCH + 16), np.float32)
        self._given[width] = 1
        self._state = np.zeros((4, (len(self._given) + 1) * _HIDDEN + 1), np.float32)
        hidden = self._state[0, : len(self._given) * _HIDDEN].reshape(-1, _HIDDEN)
        self.weights, self.biases = hidden[:width], hidden[width]
        self.outputs = self._state[0, hidden.size :]
        self.weights[:] = self._random.normal(0, width**-0.5, self.weights.shape)
        numbers = np.arange(1, len(drawn) // _BATCH + 1)
        rates = _RATE * np.minimum(numbers / _WARM_UP, 1) * (1 - numbers / (len(numbers) + 1))
        self._rates, self._done, self._lock = rates.astype(np.float32), 0, threading.Lock()

    def go_on(self) -> None:
        room = self._given, np.empty((_HIDDEN, _BATCH), np.float32), np.empty(_BATCH, np.float32)
        with self._lock:
            if not self._done:
                self._drawn = self._random.permutation(self._drawn).reshape(-1, _BATCH)
            steps = slice(self._done, self._done + _STEPS_A_TURN)
            take_steps(*self._data, self._drawn[steps], self._rates[steps], self._state, *room)
            self._done = steps.stop
