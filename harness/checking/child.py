"""Runs in the child process: execute the user's program under the hooks and write the observation.

Arguments: the program's path, the file to write, and the code of --step.
"""

import builtins
import linecache
import os
import random
import sys
import traceback
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

import numpy as np

from harness.checking.hooks import Hooks
from harness.checking.instrument import HOOKS, instrument
from harness.checking.observation import Observation
from harness.checking.program import Program, read_program
from harness.checking.trace import Place

MOST_FILE_BYTES = 200_000_000


class _RewritingLoader(SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, *_: Any, **__: Any) -> CodeType:  # type: ignore[override]
        return instrument(data, path)


def _rewrite_neighbours(folder: Path) -> None:
    def finder(entry: str) -> FileFinder:
        if not Path(entry).resolve().is_relative_to(folder):
            raise ImportError
        return FileFinder(entry, (_RewritingLoader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, str(folder))


def _seed_everything() -> None:
    """A program that asks for fresh randomness gets the same every time, so its verdict does not vary."""

    def seeded(function: Any) -> Any:
        return lambda seed=None, *rest, **options: function(0 if seed is None else seed, *rest, **options)

    for module, name in ((random, "seed"), (np.random, "seed"), (np.random, "default_rng")):
        setattr(module, name, seeded(getattr(module, name)))
        getattr(module, name)()


def _failure(error: BaseException, path: Path, program: Program | None) -> str:
    if isinstance(error, SyntaxError):
        places, cause = [(error.filename or "", error.lineno or 0)], f"{type(error).__name__}: {error.msg}"
    else:
        places = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
        cause = f"{type(error).__name__}: {error}"[:400]
    own = [(file, line) for file, line in places if Path(file).is_relative_to(path.parent)]
    where = _describe((*own[-1], 0), path, program) if own else ""
    if "input(" in where:
        cause += ". Give its answers with --stdin"
    return f"{where}\n{cause}".strip().replace(f"{path.parent}{os.sep}", "")


def _describe(place: Place, path: Path, program: Program | None) -> str:
    file, line, _ = place
    if file == str(path) and program:
        return program.describe(line)
    return f"{Path(file).name}, line {line}: {linecache.getline(file, line).strip()[:160]}"


def main(path: Path, output: Path, step: str) -> NoReturn:
    def finish(observation: Observation) -> NoReturn:
        if os.getpid() == own_process:
            output.write_text(observation.to_json(), "utf-8")
        os._exit(0)  # nothing in the program can catch this

    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (MOST_FILE_BYTES, MOST_FILE_BYTES))
    own_process, program = os.getpid(), None
    hooks = Hooks(lambda place: _describe(place, path, program), finish)
    vars(builtins).update({HOOKS: hooks, "display": print})
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__, sys.argv = str(path), [str(path)]
    _seed_everything()
    _rewrite_neighbours(path.parent)
    try:
        program = read_program(path, step)
        exec(instrument(program.source, str(path)), vars(module))
    except BaseException as error:
        observation = hooks.observation()
        if not hooks.locked and not (isinstance(error, SystemExit) and not error.code):
            observation = Observation(failure=_failure(error, path, program))
        finish(observation)
    finish(hooks.observation())


if __name__ == "__main__":
    _keep_alive = sys.modules["__main__"]
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
