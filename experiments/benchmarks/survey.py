"""Time seeded random sweeps beside plain_jax.py, to find the slow kinds that speed.py's fixed grids miss."""

import argparse
import random
import tempfile
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from speed import PLAIN_JAX, baseline_seconds, flags, sweep_command

WIDTHS = [2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 50, 64, 100, 128, 256, 512]
MOST_CELLS, MOST_CSV_CELLS, MOST_BATCH_ROWS = 8e6, 2e6, 3e7
ARITHMETIC_SECONDS = (0.5, 5)


class Table(NamedTuple):
    rows: int
    features: int
    classes: int  # 0 for a numeric target

    def write(self, folder: Path) -> str:
        generator = np.random.default_rng(0)
        x = generator.standard_normal((self.rows, self.features)).round(4) / 8
        y = (
            np.resize(list("abcdefghij"[: self.classes]), len(x))
            if self.classes
            else generator.random(len(x))
        )
        frame, stem = pd.DataFrame(x).add_prefix("x").assign(y=y), "x".join(map(str, self))
        if x.size > MOST_CSV_CELLS:
            frame.to_parquet(folder / f"{stem}.parquet")
            return f"{stem}.parquet"
        frame.to_csv(folder / f"{stem}.csv", index=False)
        return f"{stem}.csv"


def arithmetic_seconds(table: Table, options: dict[str, Any]) -> float:
    """A rough guess, which owes nothing to the harness's own cost model."""
    sizes, runs = list(product(options["widths"], options["depths"])), len(options["lrs"]) * options["seeds"]
    outer = table.features + max(table.classes, 1)
    weights, units = runs * np.sum([(w * (outer + (d - 1) * w), w * d) for w, d in sizes], axis=0)
    batch = options.get("batch_size")
    rows = options["steps"] * (batch or table.rows) + (20 if batch else 50) * table.rows  # with the records
    return float(1e-9 * (rows * (0.12 * weights + 8 * units) + 1.5 * options["steps"] * weights))


def draw(seed: int) -> tuple[Table, dict[str, Any]]:
    """A table and a grid that take a few seconds."""
    chance = random.Random(seed)
    while True:
        rows = chance.choice([4, 30, 150, 600, 1_800, 8_000, 20_000, 100_000])
        classes = chance.choice([0, 0, 3, 10]) if rows >= 30 else 0
        table = Table(rows, chance.choice([2, 4, 13, 30, 64, 200, 784]), classes)
        options: dict[str, Any] = {
            "widths": sorted(chance.sample(WIDTHS, chance.choice([1, 1, 2, 3]))),
            "depths": sorted(chance.sample([1, 2, 3, 4, 6], chance.choice([1, 1, 2]))),
            "lrs": [0.1, 0.3, 0.01, 1][: chance.choice([1, 2, 4])],
            "seeds": chance.choice([1, 2, 4, 10, 30]),
            "steps": chance.choice([200, 500, 1_000, 2_000, 5_000, 10_000, 50_000]),
        }
        if (batch := chance.choice([rows, rows, 1, 16, 32, 128, 512])) < rows:
            options["batch_size"] = batch
        # Plain JAX holds the rows of every mini-batch at once.
        batch_rows = options.get("batch_size", 0) * options["steps"] * options["seeds"] * len(options["lrs"])
        fits = rows * table.features <= MOST_CELLS and batch_rows <= MOST_BATCH_ROWS
        if fits and ARITHMETIC_SECONDS[0] < arithmetic_seconds(table, options) < ARITHMETIC_SECONDS[1]:
            return table, options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--grids", type=int, default=50)
    arguments, ratios = parser.parse_args(), []
    print("| Seed | Ratio | Plain JAX, s | Command, s | Options |")
    for seed in range(arguments.first, arguments.first + arguments.grids):
        table, options = draw(seed)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            options["data"] = table.write(folder)
            plain = baseline_seconds(folder, PLAIN_JAX, options, "plain")
            command = sweep_command(folder, options, "ours")[0]
        ratios.append(plain / command)
        print(
            f"| {seed} | {ratios[-1]:.2f}x | {plain:.1f} | {command:.1f} | {' '.join(flags(options))} |",
            flush=True,
        )
    print(
        f"Lowest {min(ratios):.2f}x, median {np.median(ratios):.2f}x, highest {max(ratios):.2f}x. "
        f"Slower than plain JAX: {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}."
    )


if __name__ == "__main__":
    main()
