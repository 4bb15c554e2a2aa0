"""What the experiment scripts share: their command line, and one way to draw a spread over seeds."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns

RESULTS = Path(__file__).resolve().parents[1] / "results"
QUICK = Path("sweeps", "quick")
MARKER = ".harness-study"  # says that a folder's files are ours to replace


def main(run: Callable[[Path, bool], Any], name: str = "") -> None:
    parser = argparse.ArgumentParser(description=run.__globals__["__doc__"])
    parser.add_argument("--quick", action="store_true", help="a small version, to see that it works")
    parser.add_argument("--out", type=Path, help=f"default: results/{name}, or {QUICK / name} with --quick")
    arguments = parser.parse_args()
    out = arguments.out or (QUICK if arguments.quick else RESULTS) / name
    if not (out.resolve().is_relative_to(RESULTS) or _is_ours(out)):
        parser.error(f"{out} holds other files. Choose a new or empty --out.")
    claim(out)
    run(out, arguments.quick)
    print(f"Wrote {out}")


def claim(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()


def _is_ours(out: Path) -> bool:
    """Whether experiments have written there, or have written all that it holds."""
    holds_ours = not out.is_file() and all((path / MARKER).exists() for path in out.glob("[!.]*"))
    return holds_ours or (out / MARKER).exists()


def median_and_range(ax: Any, table: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    """The median over seeds, in a band from the least to the greatest."""
    sns.lineplot(table, x=x, y=y, estimator="median", errorbar=("pi", 100), ax=ax, **{"marker": "o", **style})


def doubling_axis(ax: Any, values: Any, label: str) -> None:
    ax.set_xscale("log", base=2)
    ax.set_xticks(values, map(str, values))
    ax.set_xlabel(label)
