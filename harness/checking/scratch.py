"""Run a program in a child process, among copies of its neighbours, within limits of time and memory."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import TIMEOUT_MAX

import psutil

import harness
from harness.checking.observation import Observation

LATER_SHARE = 1 / 3  # of the timeout, for each further run
ORPHAN_SECONDS = 2  # past its time, after which a child ends by itself
MOST_NAMED_BYTES = 1_000_000_000
MOST_OTHER_BYTES = 50_000_000
MOST_OTHER_FILES = 1_000
MOST_SOURCE_BYTES = 50_000_000


def _copy_neighbours(path: Path, root: Path) -> Path:
    """Mirror the program's place under `root`, with the files it names and as many others near it as fit."""

    def copy(source: Path, budget: int) -> int:
        target = root.joinpath(*source.parts[1:])
        with suppress(OSError, ValueError):
            if source.is_file() and not target.exists() and source.stat().st_size <= budget:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
                return budget - source.stat().st_size
        return budget

    text = path.read_text("utf-8", errors="replace")
    copy(path, MOST_SOURCE_BYTES)
    budget = MOST_NAMED_BYTES
    for name in dict.fromkeys(re.findall(r"""(?<=["'])[^"'\\\n/][^"'\\\n]{0,200}(?=\\?["'])""", text)):
        budget = copy(Path(os.path.normpath(path.parent / name)), budget)
    for name in dict.fromkeys(re.findall(r"\b(?:import|from) +(\w+)", text)):  # `sys.path` may reach one up
        for module in (path.parent.parent / f"{name}.py", *(path.parent.parent / name).glob("*.py")):
            budget = copy(module, budget)
    budget, left = MOST_OTHER_BYTES, MOST_OTHER_FILES
    for folder, folders, files in os.walk(path.parent):
        folders[:] = sorted(name for name in folders if name in text and not name.startswith("."))
        root.joinpath(*Path(folder).parts[1:]).mkdir(parents=True, exist_ok=True)
        for name in sorted(files, key=lambda name: (Path(name).stem not in text, name))[: max(left, 0)]:
            budget = copy(Path(folder, name), budget)
        left -= len(files)
    return root.joinpath(*path.parts[1:])


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _wait(process: subprocess.Popen[bytes], timeout: float, memory: float) -> str | None:
    """Why the process had to be stopped, if it had."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
            return None
        with suppress(psutil.Error):
            if sum(member.memory_info().rss for member in _family(process)) > memory * 1e9:
                return f"It used more than {memory:g} GB of memory. Raise --memory if it needs to."
    return f"No training step was recognised within {timeout:g} s. Raise --timeout if it is slow to start."


def observe_file(
    path: Path, judged: Mapping[int, int], *, step: str, stdin: str, timeout: float, memory: float
) -> Observation:
    if path.stat().st_size > MOST_SOURCE_BYTES:
        return Observation(failure=f"The file is larger than {MOST_SOURCE_BYTES // 10**6} MB.")
    with tempfile.TemporaryDirectory(prefix="harness-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        copy, output, answers = (
            _copy_neighbours(path.resolve(), scratch / "files"),
            scratch / "seen.json",
            scratch / "stdin",
        )
        answers.write_text(stdin.replace("\\n", "\n") + "\n" * 20, "utf-8")
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(Path(harness.__file__).parents[1]), os.getenv("PYTHONPATH")])
            ),
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "MPLBACKEND": "Agg",
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }
        command = [sys.executable, "-P", "-m", "harness.checking.child", str(copy), str(output), step]
        seconds = timeout * (LATER_SHARE if judged else 1)
        command += [json.dumps(list(judged.items())), str(min(seconds + ORPHAN_SECONDS, TIMEOUT_MAX))]
        with answers.open("rb") as keyboard:
            process = subprocess.Popen(
                command, cwd=copy.parent, env=environment, stdin=keyboard,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True,
            )  # fmt: skip
        try:
            stopped = _wait(process, seconds, memory)
        finally:
            for member in _family(process) if process.returncode is None else []:
                with suppress(psutil.Error):
                    member.kill()
            if hasattr(os, "killpg"):
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if not stopped:
            with suppress(OSError, ValueError, TypeError):
                return Observation.from_json(output.read_text("utf-8"))
        cause = stopped or f"Its process ended abruptly, with code {process.returncode}."
        return Observation(failure=cause, was_stopped=True)
