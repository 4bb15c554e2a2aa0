"""Runs in the child process: execute the user's program under the hooks and write the observation.

Arguments: the program's path, the file to write, the code of --step, the loops that have been judged, and
the seconds after which it ends even if no one is left to stop it.
"""

import builtins
import faulthandler
import json
import linecache
import os
import random
import re
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

import numpy as np

from harness.checking.hooks import Hooks
from harness.checking.instrument import HOOKS, instrument
from harness.checking.jupyter import stand_in_for_jupyter
from harness.checking.observation import Observation
from harness.checking.program import Program, read_program
from harness.checking.trace import Place
from harness.checking.unrun import Unrun
from harness.text import single_spaced

MOST_FILE_BYTES = 200_000_000


def _rewrite_neighbours(scratch: Path, compiled: Callable[[bytes, str], CodeType]) -> None:
    class RewritingLoader(SourceFileLoader):
        def source_to_code(self, data: Any, path: Any, *_: Any, **__: Any) -> CodeType:  # type: ignore[override]
            return compiled(data, path)

    def finder(entry: str) -> FileFinder:
        if not Path(entry).resolve().is_relative_to(scratch):
            raise ImportError
        return FileFinder(entry, (RewritingLoader, [".py"]))

    sys.path_hooks.insert(0, finder)


def _seed_everything() -> None:
    """A program that asks for fresh randomness gets the same every time, so its verdict does not vary."""

    def seeded(function: Any) -> Any:
        return lambda seed=None, *rest, **options: function(0 if seed is None else seed, *rest, **options)

    for module, name in ((random, "seed"), (np.random, "seed"), (np.random, "default_rng")):
        setattr(module, name, seeded(getattr(module, name)))
        getattr(module, name)()


class _Run:
    def __init__(self, path: Path, output: Path, judged: dict[int, int]) -> None:
        self.path, self.output, self.process = path, output, os.getpid()
        self.program = Program()
        self.hooks = Hooks(self.describe, self.finish, judged, output.parent)
        self.unrun = Unrun(self.hooks.is_watching)
        self.imported: list[str] = []
        self.passed_over: list[str] = []  # the failures of cells

    def describe(self, place: Place) -> str:
        file, line, _ = place
        if file == str(self.path):
            return self.program.describe(line)
        return f"{Path(file).name}, line {line}: {linecache.getline(file, line).strip()[:160]}"

    def failure(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError):
            places, cause = [(error.filename or "", error.lineno or 0)], error.msg
        else:
            frames = traceback.extract_tb(error.__traceback__)
            places, cause = [(frame.filename, frame.lineno or 0) for frame in frames], str(error)[:400]
        own = [(file, line) for file, line in places if Path(file).is_relative_to(self.output.parent)]
        where = self.describe((*own[-1], 0)) if own else ""
        if "input(" in where:
            cause += ". Give its answers with --stdin"
        return f"{where}\n{type(error).__name__}: {self.without_own_paths(cause)}".strip()

    def without_own_paths(self, text: str) -> str:
        """A grader passes these messages on."""
        copied = (folder for folder in self.path.parents if folder.is_relative_to(self.output.parent))
        shorter = {str(folder): "../" * up for up, folder in enumerate(copied)}
        for folder, short in (shorter | {sys.prefix: "", os.path.expanduser("~"): "~/"}).items():
            text = re.sub(rf"(?<![\w/:.]){re.escape(folder + os.sep)}", short, text)
        return text

    def neighbour(self, source: bytes, file: str) -> CodeType:
        self.imported.append(os.path.relpath(file, self.path.parent))
        self.unrun.add(source, file)
        return instrument(source, file)

    def execute(self, step: str) -> None:
        program = self.program = read_program(self.path, step)
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__ = file = str(self.path)
        for cell in program.cells:
            self.unrun.add(program.source(cell), file)
        stand_in_for_jupyter([tree for _, tree in self.unrun.trees], self.path.parent, self.neighbour)
        for cell in program.cells:
            try:
                exec(instrument(program.source(cell), file), vars(module))
            except Exception as error:
                if self.hooks.locked or not cell.may_fail:
                    raise
                self.passed_over.append(self.failure(error))
                self.hooks.leave_every_loop()

    def finish(self, seen: Observation) -> NoReturn:
        if self.passed_over and not (seen.steps or seen.seen or seen.failure):
            seen.failure = self.passed_over.pop(0)
        seen.unrun = self.describe(place) if (place := self.unrun.first()) else None
        seen.imported = self.imported
        seen.notes = [
            f"A cell was passed over. It fails at {single_spaced(one)}." for one in self.passed_over
        ]
        if self.program.ran_out_of_order:
            seen.notes.append("Its author ran the cells in another order than from the top.")
        if os.getpid() == self.process:
            self.output.write_text(seen.to_json(), "utf-8")
        os._exit(0)  # nothing in the program can catch this


def main(path: Path, output: Path, step: str, judged: dict[int, int]) -> NoReturn:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (MOST_FILE_BYTES, MOST_FILE_BYTES))
    run = _Run(path, output, judged)
    vars(builtins)[HOOKS], sys.argv = run.hooks, [str(path)]
    _seed_everything()
    _rewrite_neighbours(output.parent, run.neighbour)
    sys.path.insert(0, str(path.parent))
    if judged:
        run.hooks.confine()
    try:
        run.execute(step)
    except BaseException as error:
        if not run.hooks.locked and not (isinstance(error, SystemExit) and not error.code):
            run.finish(Observation(failure=run.failure(error)))
    run.finish(run.hooks.observation())


if __name__ == "__main__":
    _keep_alive = sys.modules["__main__"]
    faulthandler.dump_traceback_later(float(sys.argv[5]), exit=True)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], dict(json.loads(sys.argv[4])))
