"""A network of one rectified hidden layer and one output: its use, and its training by AdamW.

Unlike BLAS, these sum in one order whatever the batch, and hold no lock that threads share.
"""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import prefetch, unordered_kernel

#: Inputs are taken this many at a time, and padded to a multiple of it.
LANES = 4
_DECAY = np.float32(0.05)
_MEAN_RATE, _VARIANCE_RATE, _LEAST_SPREAD = np.float32(0.1), np.float32(0.01), np.float32(1e-6)


@unordered_kernel
def apply_layer(
    inputs: Array, lowest: Array, highest: Array, weights: Array, biases: Array, outputs: Array,
    clipped: Array, sums: Array, out: Array,
) -> None:  # fmt: skip
    """Write the network's output for each row of `inputs`, of shape (rows, features)."""
    for row in range(len(inputs)):
        for j in range(len(lowest)):
            clipped[j] = min(max(inputs[row, j], lowest[j]), highest[j])
        for unit in range(len(sums)):
            sums[unit] = biases[unit]
        for j in range(0, len(clipped), LANES):
            a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            xa, xb, xc, xd = clipped[j], clipped[j + 1], clipped[j + 2], clipped[j + 3]
            for unit in range(len(sums)):
                sums[unit] += (xa * a[unit] + xb * b[unit]) + (xc * c[unit] + xd * d[unit])
        total = outputs[len(sums)]
        for unit in range(len(sums)):
            total += max(sums[unit], np.float32(0)) * outputs[unit]
        out[row] = total


@unordered_kernel
def take_steps(
    inputs: Array, centre: Array, scale: Array, targets: Array, batches: Array, rates: Array,
    state: Array, batch: Array, hidden: Array, errors: Array,
) -> None:  # fmt: skip
    """Take an AdamW step on the log loss for each row of `batches`, which indexes `inputs`.

    `targets` has each row's offset, label and weight. `state` has the parameters, their gradient,
    and its running mean and variance: each the hidden weights by input, then the output's. `batch`
    and `hidden` have a row for each input and unit; the row after the inputs is all ones.
    """
    real, units, size = np.float32, len(hidden), len(errors)
    parameters, gradient, mean, variance = state[0], state[1], state[2], state[3]
    last = len(batch) * units
    for step in range(len(batches)):
        rows, ahead = batches[step], batches[min(step + 1, len(batches) - 1)]
        for i in range(size):
            for line in range(0, len(centre) + 15, 16):
                prefetch(inputs, ahead[i] * len(centre) + line)
            prefetch(targets, 3 * ahead[i])
            for j in range(len(centre)):
                batch[j, i] = (inputs[rows[i], j] - centre[j]) * scale[j]
            errors[i] = targets[rows[i], 0] + parameters[last + units]
        for unit in range(units):
            sums = hidden[unit]
            for i in range(size):
                sums[i] = 0
            for j in range(0, len(batch), LANES):
                a, b, c, d = batch[j], batch[j + 1], batch[j + 2], batch[j + 3]
                at = j * units + unit
                wa, wb = parameters[at], parameters[at + units]
                wc, wd = parameters[at + 2 * units], parameters[at + 3 * units]
                for i in range(size):
                    sums[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
            output = parameters[last + unit]
            for i in range(size):
                errors[i] += max(sums[i], real(0)) * output
        total = real(0)
        for i in range(size):
            chance = real(1) / (real(1) + np.exp(-max(errors[i], real(-60))))
            errors[i] = (chance - targets[rows[i], 1]) * targets[rows[i], 2]
            total += errors[i]
        gradient[last + units] = total
        for unit in range(units):
            back, output, total = hidden[unit], parameters[last + unit], real(0)
            for i in range(size):
                total += max(back[i], real(0)) * errors[i]
                back[i] = errors[i] if back[i] > 0 else real(0)
            gradient[last + unit] = total
            for j in range(0, len(batch), LANES):
                a, b, c, d = batch[j], batch[j + 1], batch[j + 2], batch[j + 3]
                wa = wb = wc = wd = real(0)
                for i in range(size):
                    wa, wb = wa + a[i] * back[i], wb + b[i] * back[i]
                    wc, wd = wc + c[i] * back[i], wd + d[i] * back[i]
                at = j * units + unit
                gradient[at], gradient[at + units] = wa * output, wb * output
                gradient[at + 2 * units], gradient[at + 3 * units] = wc * output, wd * output
        rate = rates[step]
        for at in range(len(parameters)):
            mean[at] += _MEAN_RATE * (gradient[at] - mean[at])
            variance[at] += _VARIANCE_RATE * (gradient[at] * gradient[at] - variance[at])
            move = mean[at] / (np.sqrt(variance[at]) + _LEAST_SPREAD) + _DECAY * parameters[at]
            parameters[at] -= rate * move
