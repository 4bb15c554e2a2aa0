"""Time every feature in a fresh process with no compile cache. docs/speed.md has the figures.

Sweeps are timed beside plain_jax.py in the same run, because only ratios survive a noisy machine.
"""

import argparse
import csv
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

PLAIN_JAX = Path(__file__).with_name("plain_jax.py")
KEYS = ["width", "depth", "learning_rate", "seed"]
LONG_RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
TABLE = {
    "data": "table.csv",
    "widths": [4, 8, 16],
    "depths": [1, 2],
    "lrs": [0.01, 0.1, 0.3, 1],
    "steps": 2_000,
}
SWEEPS: dict[str, dict[str, Any]] = {
    "long": {"widths": [2, 3, 5, 8, 12, 16], "depths": [1, 2, 3], "lrs": LONG_RATES, "steps": 80_000},
    "many shapes": {
        "widths": list(range(1, 17)),
        "depths": [1, 2, 3],
        "lrs": [0.01, 0.1],
        "seeds": 2,
        "steps": 2_000,
    },
    "table": TABLE,
    "one run": {"widths": [5], "depths": [1], "lrs": [0.1], "seeds": 1, "steps": 1_000},
    "mini-batches": {**TABLE, "batch_size": 8, "steps": 20_000},
    "short mini-batches": {
        "data": "rows.csv",
        "widths": [32],
        "depths": [1],
        "lrs": [0.1, 1],
        "seeds": 8,
        "steps": 100,
        "batch_size": 32,
    },
    "every step recorded": {"widths": [6], "depths": [1], "lrs": [0.1, 1], "steps": 5_000, "records": 5_000},
    "wide layers": {**TABLE, "data": "rows.csv", "widths": [32, 64], "lrs": [0.1], "seeds": 2, "steps": 500},
    "200,000 rows": {
        "data": "long.csv",
        "widths": [8],
        "depths": [1],
        "lrs": [0.1],
        "seeds": 1,
        "steps": 300,
    },
    "784-128-10": {
        "data": "images.parquet",
        "widths": [128],
        "depths": [1],
        "lrs": [0.1],
        "seeds": 2,
        "steps": 50,
        "records": 5,
    },
    "784-128-10, mini-batches": {
        "data": "images.parquet",
        "widths": [128],
        "depths": [1],
        "lrs": [0.1],
        "seeds": 2,
        "steps": 2_000,
        "batch_size": 64,
    },
    "784-4-10": {
        "data": "images.parquet",
        "widths": [4],
        "depths": [1],
        "lrs": [0.1, 1],
        "seeds": 8,
        "steps": 100,
        "records": 5,
    },
    "deep and wide": {**TABLE, "widths": [200], "depths": [3], "lrs": [0.1], "seeds": 1, "steps": 1_500},
    "260,000 weights": {"widths": [512], "depths": [2], "lrs": [0.1], "seeds": 2, "steps": 3_000},
    "4,000,000 weights": {"widths": [2_000], "depths": [2], "lrs": [0.1], "seeds": 1, "steps": 100},
    "16,000,000 weights": {"widths": [4_000], "depths": [2], "lrs": [0.1], "seeds": 2, "steps": 100},
    "10,000 units": {**TABLE, "widths": [10_000], "depths": [1], "lrs": [0.1], "seeds": 2, "steps": 100},
    "ten steps": {"widths": [200], "depths": [3], "lrs": [0.1, 1], "seeds": 250, "steps": 10, "records": 2},
    "depth 32": {"widths": [8], "depths": [32], "lrs": [0.01, 0.1], "steps": 5_000},
    "100,000 runs": {
        "widths": [4, 8],
        "depths": [1, 2],
        "lrs": np.geomspace(0.001, 1, 100).tolist(),
        "seeds": 250,
        "steps": 1_000,
    },
}
GROWTH: dict[str, dict[str, Any]] = {
    "base": {},
    "10x runs": {"seeds": 80},
    "10x steps": {"steps": 100_000},
    "10x rows": {"data": "rows.csv"},
}
COMMANDS = {
    "--help": ("--help", ""),
    "bad option": ("sweep --widths 0", ""),
    "compare, small": ("compare", "compare()"),
    "compare, depth 32": ("compare --hidden " + ",".join(["64"] * 32), "compare(hidden=[64] * 32)"),
    "compare, 784-128-10": (
        "compare --hidden 128 --data images.parquet",
        "compare(hidden=128, data='images.parquet')",
    ),
    "compare --referee": ("compare --hidden 64,64 --referee", "compare(hidden=[64, 64], referee=True)"),
    "data, 200 rows": ("data table.csv", "read_data('table.csv')"),
    "data, 200,000 rows": ("data long.csv", "read_data('long.csv')"),
    "data, the same with gaps, quotes and decimal commas": ("data typed.csv", "read_data('typed.csv')"),
    "default sweep and report": ("sweep --out default", "report(harness.sweep(out='from-python'))"),
    "report": ("report default", "report('default')"),
    "check": (f"check {Path(__file__).parents[2] / 'tests/checking/programs/update_first.py'}", ""),
}


def write_data(folder: Path) -> None:
    generator = np.random.default_rng(0)
    for name, rows in (("table", 200), ("rows", 2_000), ("long", 200_000)):
        x = generator.standard_normal((rows, 6))
        pd.DataFrame(x).add_prefix("x").assign(y=1 / (1 + np.exp(x[:, 0] * x[:, 1] - x[:, 2]))).to_csv(
            folder / f"{name}.csv", index=False
        )
    typed = pd.read_csv(folder / "long.csv").mask(generator.random((200_000, 7)) < 0.01)
    typed.to_csv(folder / "typed.csv", index=False, sep=";", decimal=",", na_rep="NA", quoting=csv.QUOTE_ALL)
    images = pd.DataFrame(generator.standard_normal((10_000, 784)) / 28).add_prefix("pixel")
    images.assign(label=generator.choice(list("abcdefghij"), 10_000)).to_parquet(folder / "images.parquet")


@cache
def launcher() -> ProcessPoolExecutor:
    """A process inherits its parent's peak memory, so the timed ones need a parent that holds no tables."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def timed(folder: Path, *arguments: str, code: int = 0) -> tuple[float, float]:
    """Seconds and peak GB of one Python process."""
    return launcher().submit(launch, folder, arguments, code).result()


def launch(folder: Path, arguments: tuple[str, ...], code: int) -> tuple[float, float]:
    environment = os.environ | {
        "XDG_CACHE_HOME": str(folder / uuid4().hex),
        "MPLCONFIGDIR": str(folder / "fonts"),
    }
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != code:
        raise RuntimeError(f"{' '.join(arguments)} failed")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def flags(options: dict[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}={','.join(map(str, np.ravel(value)))}" for name, value in options.items()
    ]


def baseline_seconds(folder: Path, baseline: Path, options: dict[str, Any], out: str) -> float:
    return timed(folder, str(baseline), f"--out={out}", *flags(options))[0]


def sweep_command(folder: Path, options: dict[str, Any], out: str) -> tuple[float, float]:
    return timed(
        folder,
        "-m",
        "harness",
        "sweep",
        "--init=uniform",
        "--no-bias",
        "--no-scale",
        "--no-report",
        f"--out={out}",
        *flags(options),
    )


def time_sweep(folder: Path, name: str, baseline: Path, repeats: int) -> None:
    options, samples = SWEEPS[name], []
    call = f"import harness; harness.sweep(init='uniform', bias=False, scale=False, **{options}).runs"
    for out in (uuid4().hex for _ in range(repeats)):
        plain = baseline_seconds(folder, baseline, options, f"{out}.parquet")
        command, memory = sweep_command(folder, options, out)
        samples.append((plain, command, timed(folder, "-c", call)[0], plain / command, memory))
    plain, command, python, ratio, memory = np.median(samples, axis=0)
    theirs = pd.read_parquet(folder / f"{out}.parquet", filters=[("step", "=", options["steps"])])
    both = theirs.merge(pd.read_parquet(folder / out / "runs.parquet"), on=KEYS)
    gap = (
        "other batches"
        if "batch_size" in options
        else f"{abs(both.loss_manual_x - both.loss_manual_y).max():.0e}"
    )
    print(
        f"| {name} | {plain:.1f} | {command:.1f} | {python:.1f} | {ratio:.2f}x | {memory:.2f} | {gap} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SWEEPS, "growth", "commands"], help="default: all")
    parser.add_argument("--baseline", type=Path, default=PLAIN_JAX)
    parser.add_argument("--repeats", type=int, default=1, help="of each sweep, for medians")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder)
        print("| Sweep | Plain JAX, s | Command, s | Python, s | Ratio | Peak GB | Final losses differ by |")
        for sweep in (one for one in arguments.names if one in SWEEPS):
            time_sweep(folder, sweep, arguments.baseline.resolve(), arguments.repeats)
        for growth, change in GROWTH.items() if "growth" in arguments.names else ():
            options = {
                "data": "table.csv",
                "widths": [8],
                "depths": [1],
                "lrs": [0.1, 1],
                "seeds": 8,
                "steps": 10_000,
            } | change
            print(
                "| {} | {:.1f} s | {:.2f} GB |".format(growth, *sweep_command(folder, options, uuid4().hex)),
                flush=True,
            )
        for feature, (command, call) in COMMANDS.items() if "commands" in arguments.names else ():
            code = {"bad option": 2, "check": 1}.get(feature, 0)
            seconds = timed(folder, "-m", "harness", *command.split(), code=code)[0]
            python = f"{timed(folder, '-c', f'import harness; harness.{call}')[0]:.2f}" if call else ""
            print(f"| {feature} | {seconds:.2f} | {python} |", flush=True)


if __name__ == "__main__":
    main()
