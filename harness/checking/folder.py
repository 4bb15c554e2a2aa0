"""Check every submission in a folder."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import limits
from harness.checking.files import check_options
from harness.checking.networks import judge_all
from harness.checking.observation import Observation
from harness.checking.program import SUFFIXES
from harness.checking.result import Check
from harness.errors import InputError
from harness.folders import as_path
from harness.progress import ProgressBar
from harness.text import listed

MOST_FILES = 10_000
INSTALLED_FOLDERS = ("bin", "Scripts", "lib", "lib64", "Lib", "include", "share")  # of a virtual environment
UNREAD_SUFFIXES = (".zip", ".rar", ".7z", ".tar", ".tar.gz", ".tgz", ".py.txt", ".ipynb.txt", ".ipynb.json")
NO_STUDENTS_FILES = {"pyvenv.cfg", "checks.csv"}  # of a virtual environment, and of our own output
_NO_SUBMISSION = re.compile(r"\.|__|checks$|data(sets?)?\b", re.IGNORECASE)


def _is_submitted(root: Path, folder: Path) -> bool:
    """A student's whole folder may be a link. Links further down, or back up, could go round in circles."""
    if not folder.is_symlink():
        return True
    is_students = folder.parent == root and not _NO_SUBMISSION.match(folder.name)
    return is_students and not root.resolve().is_relative_to(folder.resolve())


def _submissions(root: Path) -> list[Path]:
    found = []
    for folder, folders, files in root.walk(follow_symlinks=True):
        installed = INSTALLED_FOLDERS if "pyvenv.cfg" in files else ()
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__"))
            and name not in installed
            and _is_submitted(root, folder / name)
        ]
        found += [folder / name for name in files if name.lower().endswith(SUFFIXES) and name[0] != "."]
        limits.at_most("files", len(found), MOST_FILES, "Check a smaller folder.")
    if not found:
        raise InputError(f"{root}: expected a folder with .py files or notebooks in it or below it.")
    return sorted(found)


def _unreadable(root: Path, files: list[Path]) -> dict[Path, Check]:
    """What was handed in without code: an archive, a broken link, or a folder where each student has one."""
    with_code = {file.relative_to(root).parts[0] for file in files}
    in_folders = [file.parent != root for file in files]
    found = {}
    for path in root.iterdir():
        if path.name in with_code or _NO_SUBMISSION.match(path.name):
            continue
        names = sorted(inside.name for inside in path.glob("*"))
        has_archive = any(name.lower().endswith(UNREAD_SUFFIXES) for name in names)
        may_be_students = all(in_folders) or (any(in_folders) and has_archive)
        if path.is_symlink() and not path.exists():
            found[path] = "it is a link that leads nowhere."
        elif path.is_file() and path.name.lower().endswith(UNREAD_SUFFIXES):
            found[path] = "it is no .py file or notebook. Unpack or rename it."
        elif path.is_dir() and may_be_students and NO_STUDENTS_FILES.isdisjoint(names):
            found[path] = f"it holds no .py file or notebook, but {listed(names) or 'nothing'}."
    return {path: Check("could-not-run", why) for path, why in found.items()}


def check_folder(
    folder: str | os.PathLike[str], *, jobs: int | None = None, **options: object
) -> list[Check]:
    """`check` for each .py file and notebook in a folder and below it, in order of name, `jobs` at a time.

    A module that trains nothing by itself is judged as part of the file that imports it.
    """
    root, chosen = as_path("folder", folder), check_options(options)
    pool = ThreadPoolExecutor(limits.jobs(jobs))
    files = _submissions(root)

    def check_one(file: Path) -> tuple[list[Observation], Check]:
        seen = chosen.observe(file)
        return seen, judge_all(seen, chosen.loss)

    checks, imported, idle = _unreadable(root, files), set[Path](), set[Path]()
    try:
        answers = ProgressBar(pool.map(check_one, files), "Checking", len(files), unit="file")
        for file, (seen, check) in zip(files, answers, strict=True):
            checks[file] = check
            if seen[0].steps or seen[0].least_layers:
                imported.update((file.parent / name).resolve() for one in seen for name in one.imported)
            elif not seen[0].failure:
                idle.add(file)
    finally:
        pool.shutdown(cancel_futures=True)
    return [
        replace(checks[path], file=path.relative_to(root).as_posix())
        for path in sorted(checks)
        if path not in idle or path.resolve() not in imported
    ]
