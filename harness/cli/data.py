"""Show how a data file is read."""

from typing import Any

import harness
from harness.cli.arguments import Parser, add_data_options, add_json, show


def add_arguments(parser: Parser) -> None:
    parser.add_argument("source", metavar="FILE", help="a text table, .xlsx or .parquet")
    add_json(parser)
    add_data_options(parser, choose_source=False)


def main(as_json: bool = False, **options: Any) -> int:
    options.pop("scale", None)  # what is shown comes before scaling
    show(harness.read_data(**options), as_json)
    return 0
