"""The yardstick for speed: the same twin sweep as one hand-written jit(vmap(scan)) per network shape.

It takes the options of `harness sweep --init uniform --no-bias --no-scale`, uses the stock sigmoid and
records both losses, the discrepancy and the drift at evenly spaced steps.
"""

import argparse
from functools import partial
from itertools import pairwise, product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

jax.config.update("jax_enable_x64", True)


def activations(params: list[Any], x: Any) -> list[Any]:
    values = [x]
    for matrix in params:
        values.append(jax.nn.sigmoid(values[-1] @ matrix.T))
    return values


def objective(params: list[Any], x: Any, y: Any) -> Any:
    return jnp.square(activations(params, x)[-1] - y).sum(axis=1).mean()


def by_hand(params: list[Any], x: Any, y: Any) -> list[Any]:
    values = activations(params, x)
    error, gradient = (values[-1] - y) * (2 / len(x)), [None] * len(params)
    for n in reversed(range(len(params))):
        error = error * values[n + 1] * (1 - values[n + 1])
        gradient[n] = error.T @ values[n]
        error = error @ params[n]
    return gradient


def distance(one: list[Any], other: list[Any]) -> Any:
    return jnp.array([abs(a - b).max() for a, b in zip(one, other, strict=True)]).max()


def one_run(params: list[Any], rate: Any, order: Any, x: Any, y: Any, records: int, every: int) -> Any:
    methods = (by_hand, jax.grad(objective))

    def batch(rows: Any) -> tuple[Any, Any]:
        return (x, y) if rows is None else (x[rows], y[rows])

    def update(pair: Any, rows: Any) -> Any:
        gradients = [method(twin, *batch(rows)) for method, twin in zip(methods, pair, strict=True)]
        return jax.tree.map(lambda w, g: w - rate * g, pair, gradients), None

    def stretch(pair: Any, rows: Any) -> Any:
        pair = jax.lax.scan(update, pair, rows, length=every)[0]
        last = batch(None if rows is None else rows[-1])
        gap = distance(methods[0](pair[0], *last), methods[1](pair[0], *last))
        return pair, jnp.array([objective(pair[0], x, y), objective(pair[1], x, y), gap, distance(*pair)])

    return jax.lax.scan(stretch, [params, params], order, length=records)[1]


def sweep(options: argparse.Namespace) -> pd.DataFrame:
    x, y = np.array([[0.1, 0.4, 4.1]]), np.array([[0.2]])
    if options.data:
        table = (
            pd.read_parquet(options.data) if options.data.endswith("parquet") else pd.read_csv(options.data)
        )
        x, y = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1:].to_numpy()
        y = 1.0 * (y == np.unique(y)) if y.dtype == object else y
    every, seeds = options.steps // options.records, range(options.seeds)
    rates, run_seeds = map(np.array, zip(*product(options.lrs, seeds), strict=True))
    order = None
    if options.batch_size:
        shape = (options.records, every, options.batch_size)
        order = np.array([np.random.default_rng(seed).integers(len(x), size=shape) for seed in seeds])[
            run_seeds
        ]
    compiled = jax.jit(jax.vmap(lambda *run: one_run(*run, options.records, every), (0, 0, 0, None, None)))  # type: ignore[call-arg]
    frames = []
    for width, depth in product(options.widths, options.depths):
        generators = [np.random.default_rng(seed) for seed in seeds]
        shapes = [pair[::-1] for pair in pairwise([x.shape[1], *[width] * depth, y.shape[1]])]
        params = [
            np.array([generator.random(shape) for generator in generators])[run_seeds] for shape in shapes
        ]
        records = np.reshape(compiled(params, rates, order, x, y), (-1, 4))
        frame = pd.DataFrame(records, columns=["loss_manual", "loss_autodiff", "discrepancy", "drift"])
        keys = {"learning_rate": rates.repeat(options.records), "seed": run_seeds.repeat(options.records)}
        frames.append(
            frame.assign(width=width, depth=depth, **keys, step=every * (frame.index % options.records + 1))
        )
    return pd.concat(frames)


def comma_list(kind: type, text: str) -> list[Any]:
    return [kind(item) for item in text.split(",")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("widths", int), ("depths", int), ("lrs", float)):
        parser.add_argument(f"--{name}", type=partial(comma_list, kind), required=True)
    for name, default in (("seeds", 4), ("steps", 2_000), ("records", 50), ("batch-size", None)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--data")
    parser.add_argument("--out", required=True)
    arguments = parser.parse_args()
    sweep(arguments).to_parquet(arguments.out)
