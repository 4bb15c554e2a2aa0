"""The loss to beat: that of always predicting the mean target."""

import numpy as np

from harness.manual.links import SQUARED_FACTOR
from harness.problem.network import Array, Network

IDLE_SHARE = 0.99  # of that loss, from which a network is no better


def constant_loss(network: Network, y: Array) -> float:
    """For (outputs, rows) targets: their variance, or the entropy of their mean."""
    if (y == y[:, :1]).all():  # then the mean is all there is to learn
        return 0.0
    if network.loss in SQUARED_FACTOR:
        with np.errstate(over="ignore"):
            return SQUARED_FACTOR[network.loss] * float(y.var(axis=1, dtype=float).sum())
    mean = y.mean(axis=1, dtype=float)
    shares = np.concatenate([mean, 1 - mean]) if network.loss == "binary-cross-entropy" else mean
    return float(-shares[shares > 0] @ np.log(shares[shares > 0]))
