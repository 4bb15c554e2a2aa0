"""Check every submission in a folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import limits
from harness.checking.files import check_options
from harness.checking.judge import judge
from harness.checking.program import SUFFIXES
from harness.checking.result import Check
from harness.errors import InputError, whole_number
from harness.folders import as_path
from harness.progress import ProgressBar

MOST_FILES = 10_000


def _submissions(root: Path) -> list[Path]:
    found = []
    for folder, folders, files in os.walk(root):
        folders[:] = [
            n for n in folders if not n.startswith((".", "__")) and not Path(folder, n, "pyvenv.cfg").exists()
        ]
        found += [
            Path(folder, name) for name in files if name.endswith(SUFFIXES) and not name.startswith(".")
        ]
        limits.at_most("files", len(found), MOST_FILES, "Check a smaller folder.")
    if not found:
        raise InputError(f"{root}: expected a folder with .py files or notebooks in it or below it.")
    return sorted(found)


def check_folder(
    folder: str | os.PathLike[str], *, jobs: int | None = None, **options: object
) -> list[Check]:
    """`check` for each .py file and notebook in a folder and below it, in order of name, `jobs` at a time."""
    root, chosen = as_path("folder", folder), check_options(options)
    pool = ThreadPoolExecutor(limits.cores() if jobs is None else whole_number("jobs", jobs, 1, 1024))
    files = _submissions(root)

    def check_one(file: Path) -> Check:
        return replace(judge(chosen.observe(file), chosen.loss), file=file.relative_to(root).as_posix())

    try:
        checks = pool.map(check_one, files)
        return list(ProgressBar(checks, "Checking", len(files), unit="file"))
    finally:
        pool.shutdown(cancel_futures=True)
