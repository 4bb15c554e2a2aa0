"""Judge the hand-written backprop in a file, or in a folder of them, and name the mistake."""

import json
from pathlib import Path
from typing import Any

import harness
from harness.cli.arguments import EXIT_CODES, Parser, add_json, show
from harness.errors import InputError


def add_arguments(parser: Parser) -> None:
    parser.epilog = "The code runs with your rights. This is no sandbox: check only code that you would run."
    add = parser.add_argument
    add("path", metavar="FILE_OR_FOLDER", help="a Python file or notebook that trains a network")
    add("--step", metavar="CODE", help='one training step, for a file without a loop: "net.train(x, y)"')
    add("--stdin", metavar="TEXT", help=r"answers to input(), separated by \n")
    add("--loss", metavar="NAME", help="the loss that the code is meant to descend, if it reports none")
    add("--timeout", type=float, metavar="SECONDS", help="for each file (default: 30)")
    add("--memory", type=float, metavar="GB", help="for each file (default: 2)")
    add("--jobs", type=int, metavar="N", help="files at a time (default: one per core)")
    add("--out", metavar="DIR", help="for a folder's checks.csv and checks.html (default: in checks/)")
    add_json(parser)


def main(path: str, as_json: bool = False, **options: Any) -> int:
    if not Path(path).is_dir():
        if "out" in options or "jobs" in options:
            raise InputError("--out and --jobs are for a folder of files.")
        result = harness.check(path, **options)
        show(result, as_json)
        return EXIT_CODES[result.verdict]

    from harness.reporting.grading import summarise, write_grading

    out = options.pop("out", Path("checks", Path(path).resolve().name))
    checks = write_grading(out, Path(path), lambda: harness.check_folder(path, **options))
    print(json.dumps([check.to_dict() for check in checks], indent=1) if as_json else summarise(checks, out))
    verdicts = {check.verdict for check in checks}
    return EXIT_CODES[
        next((v for v in ("wrong", "could-not-run", "inconclusive") if v in verdicts), "correct")
    ]
