"""The `harness` command: a thin layer over the public functions."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

import harness
from harness.cli import check, compare, data, report, sweep
from harness.cli.arguments import Parser
from harness.errors import InputError
from harness.text import printable


def build_parser() -> Parser:
    parser = Parser(
        prog="harness", description="Cross-check hand-derived backpropagation against JAX autodiff."
    )
    parser.add_argument("--version", action="version", version=f"gradient-harness {harness.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (sweep, compare, report, data, check):
        purpose = str(module.__doc__)
        command = commands.add_parser(module.__name__.rpartition(".")[2], help=purpose, description=purpose)
        module.add_arguments(command)
        command.set_defaults(command=module.main)
    return parser


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    logger, notices = logging.getLogger("harness"), _Notices()
    logger.addHandler(notices)
    logger.setLevel(logging.INFO)
    try:
        options = vars(build_parser().parse_args(arguments))
        return int(options.pop("command")(**options))
    except InputError as error:
        print(f"harness: {printable(str(error))}", file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "harness: out of memory. Try fewer or narrower layers, fewer rows or fewer --jobs.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        print("harness: interrupted. A sweep resumes when you run the same command again.", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(notices)


def run() -> None:
    """The entry point. What it sets is process-wide, so the library never does the same."""
    gc.set_threshold(1_000_000)  # more objects than the imports make, among which passes find no garbage
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would claim 75% of a GPU's memory
    logging.getLogger("distributed.client").disabled = True  # or a lost scheduler prints tracebacks
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    from harness.cli.compile_cache import use_private_cache

    use_private_cache()
    try:
        code = main()
        sys.stdout.flush()
    except BrokenPipeError:
        code = 141
    sys.stderr.flush()
    os._exit(code)  # every file is closed, and unloading JAX would take longer than many commands
