"""Judge the manual gradient against jax.grad, with a tolerance derived from rounding."""

from typing import Any

import harness
from harness.cli.arguments import (
    EXIT_CODES,
    Parser,
    add_data_options,
    add_json,
    add_network_options,
    list_of,
    show,
)


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--hidden",
        type=list_of(int, "8,8"),
        metavar="A,B",
        help='hidden layer sizes (default: 5; "" for none)',
    )
    add("--lr", type=float, metavar="X", help="learning rate of the update-first procedures (default: 0.1)")
    add("--seed", type=int, metavar="N", help="of the weights (default: 0)")
    add("--referee", action="store_true", help="measure both sides against arbitrary precision")
    add("--explain", action="store_true", help="print the chain link by link, for a small network")
    add_json(parser)
    add_network_options(parser)
    add_data_options(parser)


def main(as_json: bool = False, **options: Any) -> int:
    result = harness.compare(**options)
    show(result, as_json)
    return EXIT_CODES[result.verdict]
