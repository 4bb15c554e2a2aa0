"""Keep code that runs before its time, such as after a shortened training, from acting on the results.

This guards against accidents. It is no sandbox.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
# Audit events, each with how many of its first arguments are paths that it changes.
_CHANGING = {"os.rename": 2} | dict.fromkeys(
    ("os.remove", "os.mkdir", "os.rmdir", "os.truncate", "shutil.rmtree", "sqlite3.connect"), 1
)
_REACHING = ("subprocess.Popen", "os.system", "socket.connect")
_SAVING = re.compile(r"save|write|dump|export|^to_|^tofile|^makedirs", re.IGNORECASE)
_WRITING_MODE = re.compile(r"[wax]b?\+?|rb?\+")


def _is_outside(folder: Path, path: Any) -> bool:
    if not isinstance(path, str | bytes | os.PathLike) or path == os.devnull:
        return False
    with suppress(OSError, ValueError, RuntimeError):  # then it is text, and no path
        return not Path(os.fsdecode(path)).expanduser().resolve().is_relative_to(folder)
    return False


def confine_to(folder: Path) -> Callable[[Any], Any]:
    """Refuse what Python itself would do beyond the folder. Returns a wrapper for each function called."""

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        paths = bool(arguments[2] & _WRITING) if event == "open" else _CHANGING.get(event, 0)
        if event in _REACHING or any(_is_outside(folder, path) for path in arguments[:paths]):
            raise PermissionError("after a training, a check keeps the program within its scratch folder")

    def unless_outside(function: Any, /, *arguments: Any, **options: Any) -> Any:
        """Libraries that write in native code are known by their names, or by a mode such as "w"."""
        given = [value for value in (*arguments, *options.values()) if isinstance(value, str | os.PathLike)]
        saves = _SAVING.search(function.__name__) or any(_WRITING_MODE.fullmatch(str(v)) for v in given)
        if saves and any(_is_outside(folder, value) for value in given):
            return None
        return function(*arguments, **options)

    def wrapped(function: Any) -> Any:
        name, module = getattr(function, "__name__", ""), str(getattr(function, "__module__", ""))
        if function is os.system:
            return lambda command: 0
        if _SAVING.search(name) or name.endswith(("File", "Store", "memmap")):
            return partial(unless_outside, function)
        return (
            partial(_whatever_comes, function) if module.startswith(("matplotlib", "seaborn")) else function
        )

    sys.addaudithook(refuse)
    return wrapped


def _whatever_comes(plot: Any, /, *arguments: Any, **options: Any) -> Any:
    """A shortened training leaves fewer losses to plot than epochs."""
    with suppress(ValueError):
        return plot(*arguments, **options)
    return None
