"""Train manual and autodiff twins over a grid, into tables, figures and a report."""

from typing import Any

import harness
from harness.cli.arguments import Parser, add_data_options, add_network_options, list_of
from harness.folders import as_typed
from harness.text import printable


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--widths",
        type=list_of(int, "2,5,8"),
        metavar="A,B",
        help="units per hidden layer (default: 2,5,8,16)",
    )
    add("--depths", type=list_of(int, "1,2,3"), metavar="A,B", help="hidden layers (default: 1,2,3)")
    add(
        "--lrs",
        type=list_of(float, "0.001,0.1"),
        metavar="A,B",
        help="learning rates (default: 0.001,0.01,0.1,1)",
    )
    add("--seeds", type=int, metavar="N", help="run seeds 0 to N-1 (default: 4)")
    add("--steps", type=int, metavar="N", help="updates per run (default: 5000)")
    add("--records", type=int, metavar="N", help="recorded steps per run (default: 50)")
    add("--batch-size", type=int, metavar="N", help="rows per update (default: all)")
    add(
        "--target-loss",
        type=float,
        metavar="X",
        help="counts as converged (default: 1%% of the initial loss)",
    )
    add("--jobs", type=int, metavar="N", help="threads (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")
    add("--no-report", dest="report", action="store_false", help="write the tables only")
    add("--out", metavar="DIR", help="where to write, resume or extend (default: a folder in sweeps/)")
    add_network_options(parser)
    add_data_options(parser)("--holdout", type=float, metavar="X", help="share of rows kept for evaluation")


def main(report: bool = True, **options: Any) -> int:
    results = harness.sweep(under="sweeps", **options)
    print(results)
    print(printable(f"Tables: {as_typed(results.folder)}"), flush=True)
    if report:
        print(printable(f"Report: {as_typed(harness.report(results))}"))
    return 0
