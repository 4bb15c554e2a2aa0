"""Check a Python file or a notebook."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from harness.checking.networks import judge_all, observe_all
from harness.checking.observation import Observation
from harness.checking.program import SUFFIXES
from harness.checking.result import Check
from harness.checking.scratch import observe_file
from harness.errors import InputError, one_of, real_number
from harness.folders import as_path
from harness.options import refuse_unknown, take_fields
from harness.problem.network import LOSSES


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    step: str = ""
    stdin: str = ""
    loss: str | None = None
    timeout: float = 30.0
    memory: float = 2.0

    def __post_init__(self) -> None:
        real_number("timeout", self.timeout)
        real_number("memory", self.memory)
        if self.loss is not None:
            one_of("loss", self.loss, LOSSES)
        if not isinstance(self.step, str) or not isinstance(self.stdin, str):
            raise InputError("step and stdin: expected text.")

    def observe(self, path: Path) -> list[Observation]:
        within = partial(
            observe_file, step=self.step, stdin=self.stdin, timeout=self.timeout, memory=self.memory
        )
        try:
            return observe_all(partial(within, path))
        except OSError as error:
            return [Observation(failure=f"The file cannot be read or copied ({error.strerror}).")]


def check_options(options: dict[str, object]) -> CheckOptions:
    chosen = take_fields(options, CheckOptions)
    refuse_unknown(options)
    return CheckOptions(**chosen)


def check(path: str | os.PathLike[str], **options: object) -> Check:
    """Run a file or notebook that trains a multi-layer perceptron, judge its backprop and name any fault.

    The code runs with your rights, in a child process and a scratch folder. This is no sandbox.
    Options: `step`, the code of one training step for a file without a loop; `stdin`, its answers to
    `input()`; `loss`, the intended loss; `timeout` in seconds; `memory` in GB.
    """
    file, chosen = as_path("path", path), check_options(options)
    if file.is_dir():
        raise InputError(f"{file}: expected one file; this is a folder. Try check_folder.")
    if not file.is_file() or file.suffix.lower() not in SUFFIXES:
        found = "no such file" if not file.exists() else "something else"
        raise InputError(f"{file}: expected a .py file, a notebook or a folder of them; found {found}.")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(import_module, "harness.autodiff")  # while the child runs
        return replace(judge_all(chosen.observe(file), chosen.loss), file=str(path))
