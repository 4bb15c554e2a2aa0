"""One sweep or report at a time writes to a results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from harness.errors import InputError
from harness.folders import remove_leftovers


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system drops this lock when its process dies."""
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{folder} is in use by another sweep or report. Wait for it, or use another folder."
        ) from None
    try:
        remove_leftovers(folder)
        yield
    finally:
        lock.release()
