"""One sweep or report at a time writes to a results folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from harness.errors import InputError
from harness.folders import TEMPORARY


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system drops this lock when its process dies. What that left unfinished is removed."""
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{folder} is in use by another sweep or report. Wait for it, or use another folder."
        ) from None
    try:
        for staged in folder.glob(f"{TEMPORARY}*/"):
            shutil.rmtree(staged, ignore_errors=True)
        for leftover in folder.rglob(f"{TEMPORARY}*.*"):
            leftover.unlink()
        yield
    finally:
        lock.release()
