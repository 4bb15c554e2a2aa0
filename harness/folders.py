"""Writing into a user's folder without losing anything."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from harness.errors import InputError

TEMPORARY = ".unfinished-"


def as_path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise InputError(f"{name}: expected a path; got {value!r}.")
    return Path(value).expanduser()


def as_typed(path: Path) -> Path:
    """Relative, if it is below the working folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def send_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def temporary_name() -> str:
    return TEMPORARY + uuid4().hex


def remove_leftovers(folder: Path) -> None:
    """The temporary files and folders of a process that was killed."""
    for path in list(folder.rglob(f"{TEMPORARY}{'[0-9a-f]' * 32}*")):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` whole, or not at all."""
    temporary = path.with_name(temporary_name() + path.suffix)
    try:
        yield temporary
        send_to_disk(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8", errors="replace")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into a message."""
    try:
        yield
    except OSError as error:
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Make it writable"
        raise InputError(
            f"{folder}: cannot write ({error.strerror or error}). {remedy} or use another folder, then run "
            "the same command; finished work is kept."
        ) from None


def require_unused(folder: Path) -> None:
    """Refuse a folder with visible files in it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: expected a folder; this is a file. Choose another --out.")
    if strangers := sorted(path.name for path in folder.glob("*") if not path.name.startswith(".")):
        raise InputError(f"{folder} holds other files, such as {strangers[0]}. Choose a new or empty --out.")
