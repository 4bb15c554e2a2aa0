"""Draw one figure in a process of its own, since Matplotlib keeps to one core."""

import _thread
import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread

from harness import limits
from harness.sweeps.results import Results


def is_useful() -> bool:
    """A program that has imported Matplotlib gains little, and its settings would miss that one figure."""
    return limits.cores() > 1 and "matplotlib" not in sys.modules


@contextmanager
def drawing(results: Results, name: str, folder: Path) -> Iterator[Callable[[], str | None]]:
    """Yield a call that waits for the figure's caption. If that gives None, the caller has to draw it."""
    process = None
    with ExitStack() as running:
        if is_useful():
            with suppress(OSError):
                process = running.enter_context(_start())
                assert process.stdin
                pickle.dump((results, name, folder), process.stdin)
        yield partial(_caption, process)


def _start() -> Popen[bytes]:
    same_libraries = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = [sys.executable, "-P", "-m", __name__]
    return Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=same_libraries)


def _caption(process: Popen[bytes] | None) -> str | None:
    if not (process and process.stdout):
        return None
    printed = process.stdout.read()
    return None if process.wait() else printed.splitlines()[-1].decode()


def _stop_with_the_caller() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns once the caller has closed the pipe, or died
    _thread.interrupt_main()


def _main() -> None:
    gc.disable()  # its passes would slow the imports, and the process is brief
    request = pickle.load(sys.stdin.buffer)
    Thread(target=_stop_with_the_caller, daemon=True).start()
    from harness.reporting import figures

    caption = figures.draw(*request)
    os.write(sys.stdout.fileno(), f"\n{caption}".encode())  # the last line, whatever a library has printed
    os._exit(0)


if __name__ == "__main__":
    _main()
