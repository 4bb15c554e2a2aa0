"""The options and exit codes that commands share. Defaults belong to the functions, so none is set here."""

import argparse
import json
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NoReturn

from harness.errors import InputError

EXIT_CODES = {"correct": 0, "wrong": 1, "could-not-run": 2, "inconclusive": 3}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, argument_default=argparse.SUPPRESS, allow_abbrev=False)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse unknown arguments here, where the command's own options and help can be named."""
        found, unknown = super().parse_known_args(args, namespace)
        if unknown:
            options = re.findall(r"--[a-z][\w-]*", self.format_usage())
            like = get_close_matches(unknown[0].partition("=")[0], options, n=1, cutoff=0.75)
            advice = f" (did you mean {like[0]}?)" if like else ""
            if unknown[0][:1].isdigit():
                advice = " (a list is written with commas alone: 2,5,8)"
            self.error(f"unrecognized arguments: {' '.join(unknown)}{advice}")
        return found, unknown

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. Try {self.prog} --help.")


def list_of(kind: Callable[[str], Any], example: str) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        try:
            return [kind(item.strip()) for item in text.split(",") if item.strip()]
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected a list such as {example}; got {text!r}") from None

    return parse


def show(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=1) if as_json else result)


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the result as JSON")


def add_network_options(parser: Parser) -> None:
    add = parser.add_argument_group("network options (the default comes first)").add_argument
    add("--manual", metavar="NAME", help="the manual procedure: chain, update-first, update-first-recompute")
    add("--init", metavar="NAME", help="initial weights: glorot, uniform, normal, zeros")
    add("--init-scale", type=float, metavar="X", help="multiply the initial weights by X")
    add("--no-bias", dest="bias", action="store_false", help="layers without biases")
    add("--activation", metavar="NAME", help="of hidden layers: sigmoid, tanh, relu, leaky-relu, linear")
    add("--output", metavar="NAME", help="of the last layer: sigmoid, softmax, or another activation")
    add(
        "--loss",
        metavar="NAME",
        help="squared, half-squared, binary-cross-entropy, categorical-cross-entropy",
    )
    add("--l2", type=float, metavar="X", help="add X/2 times the sum of the squared weights to the loss")
    add("--dtype", metavar="NAME", help="float64, float32")
    add("--sigmoid", metavar="NAME", help="on the autodiff side: stable, or stock for jax.nn.sigmoid")


def add_data_options(parser: Parser, *, choose_source: bool = True) -> Callable[..., Any]:
    add = parser.add_argument_group("data options").add_argument
    if choose_source:
        add("--problem", metavar="NAME", help="tutorial (default), xor, regression, classification")
        add("--data", metavar="FILE", help="a text table, .xlsx or .parquet")
    add("--target", metavar="COLUMN", help="its name, or its number from 1 (default: the last)")
    add(
        "--features",
        type=list_of(str, "age,3"),
        metavar="A,B",
        help="names or numbers (default: all that fit)",
    )
    add("--task", metavar="NAME", help="classification or regression (default: by the target's values)")
    add("--no-scale", dest="scale", action="store_false", help="use numbers exactly as they are in the file")
    add("--delimiter", metavar="NAME", help="comma, semicolon, tab, space or pipe (default: detected)")
    add("--decimal", metavar="NAME", help="point or comma (default: detected)")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--sheet", metavar="NAME", help="of a workbook with several")
    return add
