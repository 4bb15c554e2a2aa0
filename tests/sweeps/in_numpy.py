"""Small tables, and the plain NumPy training that sweeps are held against."""

import numpy as np

import harness
from harness.training.batches import RowOrder

X, Y = np.random.default_rng(0).normal(size=(6, 3)), np.eye(2)[[0, 1, 1, 0, 1, 0]]
WIDE_TABLE = np.split(np.random.default_rng(0).random((500, 801)), [800], axis=1)  # measured in blocks


def flat(weights):
    return np.concatenate(
        [np.ravel(t) for layer in weights for t in (layer if isinstance(layer, tuple) else [layer])]
    )


def in_numpy(sizes, lr, seed, steps, batch, bias, **options):
    weights, losses = harness.initial_weights(sizes, seed=seed, bias=bias), []
    order = RowOrder(np.array([seed]), len(X), batch or 1)(0, steps)[0]
    for rows in order if batch else [slice(None)] * steps:
        loss, gradient = harness.loss_and_gradient(weights, X[rows], Y[rows], lr=lr, **options)
        pairs = zip(weights, gradient, strict=True)
        weights = [(w[0] - lr * g[0], w[1] - lr * g[1]) if bias else w - lr * g for w, g in pairs]
        losses.append(loss)
    return flat(weights), np.array(losses)
