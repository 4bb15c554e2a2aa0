"""How often is a correct gradient called wrong, or left inconclusive? docs/verdict.md has the figures."""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import harness

HEADS = (
    ("sigmoid", "squared"),
    ("linear", "half-squared"),
    ("softmax", "squared"),
    ("sigmoid", "binary-cross-entropy"),
    ("softmax", "categorical-cross-entropy"),
)
ACTIVATIONS = ("sigmoid", "tanh", "relu", "leaky-relu")
FORMS = ("chain", "textbook", "other identities", "row by row", "folded biases", "jacobians", "wider dtype")


def activate(name: str, z: Any, other: bool) -> tuple[Any, Any]:
    if name == "sigmoid":
        s = (1 + np.tanh(z / 2)) / 2 if other else 1 / (1 + np.exp(-z))
        return s, s - s * s if other else s * (1 - s)
    if name == "tanh":
        return np.tanh(z), np.cosh(z) ** -2 if other else 1 - np.tanh(z) ** 2
    if name == "softmax":
        e = np.exp(z - z.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True), None
    leak = {"relu": 0, "leaky-relu": 0.01, "linear": 1}[name]
    return np.maximum(z, leak * z), np.where(z >= 0 if other else z > 0, 1, leak).astype(z.dtype)


def backprop(form: str, net: dict[str, Any], weights: list[Any], x: Any, y: Any) -> list[Any]:
    """One of several correct ways to write the gradient, each rounding differently."""
    if form == "row by row":
        rows = [backprop("textbook", net, weights, x[i : i + 1], y[i : i + 1]) for i in range(len(x))]
        return [tuple(sum(row[n][k] for row in rows) / len(x) for k in (0, 1)) for n in range(len(weights))]
    if form == "wider dtype":
        wide = np.float64 if x.dtype == np.float32 else np.longdouble
        found = backprop(
            "textbook",
            net,
            [(w.astype(wide), b.astype(wide)) for w, b in weights],
            x.astype(wide),
            y.astype(wide),
        )
        return [(w.astype(x.dtype), b.astype(x.dtype)) for w, b in found]

    inputs, slopes, a = [], [], x
    for (w, b), name in zip(weights, [*[net["activation"]] * (len(weights) - 1), net["output"]], strict=True):
        inputs.append(a)
        if form == "folded biases":
            z = np.einsum("ri,oi->ro", np.column_stack([np.ones_like(a[:, 0]), a]), np.column_stack([b, w]))
        else:
            z = a @ w.T + b
        a, slope = activate(name, z, form == "other identities")
        slopes.append(slope)
    delta = (a - y) * (2 if net["loss"] == "squared" else 1) / len(x)
    if "squared" in net["loss"]:
        delta = (
            a * (delta - (a * delta).sum(axis=1, keepdims=True)) if slopes[-1] is None else delta * slopes[-1]
        )

    gradient, top = [], delta
    jacobian = np.broadcast_to(np.eye(a.shape[1], dtype=x.dtype), (len(x), a.shape[1], a.shape[1]))
    for n in reversed(range(len(weights))):
        gradient.append((delta.T @ inputs[n] + net["l2"] * weights[n][0], delta.sum(axis=0)))
        if n and form == "jacobians":  # multiply the layers' Jacobians first, and the error last
            jacobian = (jacobian @ weights[n][0]) * slopes[n - 1][:, None]
            delta = np.einsum("ro,roi->ri", top, jacobian)
        elif n:
            delta = (delta @ weights[n][0]) * slopes[n - 1]
    return gradient[::-1]


def comparisons(networks: range, *, widest: int = 256, deepest: int = 32) -> Iterator[dict[str, Any]]:
    """42 comparisons for each seeded network: 7 forms at 3 kinds of weights, twice."""
    for number in networks:
        generator = np.random.default_rng(number)
        width, depth = (round(most ** generator.random()) for most in (widest, deepest))
        width, depth = [(width, depth), (widest, deepest), (1, deepest), (widest, 1)][
            number % 240 if number % 240 < 4 else 0
        ]
        output, loss = HEADS[number % len(HEADS)]
        net: dict[str, Any] = {
            "activation": ACTIVATIONS[number // 2 % 4],
            "output": output,
            "loss": loss,
            "l2": 0.01 * (number % 7 == 6),
        }
        dtype, rows = ("float64", "float32")[number % 2], int(generator.choice([1, 4, 16]))
        for seed, state in product(range(2), ("fresh", "saturated", "converged")):
            init = ("uniform", "normal")[seed] if state == "saturated" else "glorot"
            weights = harness.initial_weights([4, *[width] * depth, 3], init=init, seed=2 * number + seed)
            x = generator.standard_normal((rows, 4)) * (5 if state == "saturated" else 1)
            y = np.eye(3)[generator.integers(3, size=rows)]
            if (
                state == "converged"
            ):  # move the targets to the predictions, which puts the weights at a minimum
                y = harness.predict(weights, x, **net)
                y = y + 1e-9 * (np.roll(y, 1, axis=1) - y)
            for form in FORMS:
                gradient = None if form == "chain" else partial(backprop, form, net)
                result = harness.compare(gradient, init=weights, data=(x, y), scale=False, dtype=dtype, **net)
                case = {
                    "network": number,
                    "width": width,
                    "depth": depth,
                    "dtype": dtype,
                    "weights": state,
                    "form": form,
                }
                yield case | net | {"verdict": result.verdict, "reason": result.reason}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=240)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first network")
    options = parser.parse_args()
    table = pd.DataFrame(comparisons(range(options.first, options.first + options.networks)))
    print(pd.crosstab([table.dtype, table.weights], table.verdict, margins=True))
    print(table.reason.value_counts(), table[table.verdict == "wrong"].to_string(), sep="\n")
