"""Redraw a sweep's figures and report from its stored tables."""

import harness
from harness.cli.arguments import Parser
from harness.folders import as_typed
from harness.text import printable


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder that the sweep wrote")


def main(folder: str) -> int:
    print(printable(f"Report: {as_typed(harness.report(folder))}"))
    return 0
