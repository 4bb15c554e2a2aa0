"""Keep the code that follows a training from acting on its results, since that training was cut short."""

import os
import sys
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGING = {"os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "shutil.rmtree": 1, "os.rename": 2}  # paths
_REACHING = ("subprocess.Popen", "os.system", "socket.connect")


def confine_to(folder: Path) -> None:
    """This guards against accidents. It is no sandbox."""

    def is_outside(path: Any) -> bool:
        if isinstance(path, int) or path == os.devnull:
            return False
        return not Path(os.fsdecode(path)).resolve().is_relative_to(folder)

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        paths = bool(arguments[2] & _WRITING) if event == "open" else _CHANGING.get(event, 0)
        if event in _REACHING or any(map(is_outside, arguments[:paths])):
            raise PermissionError("after a training, a check keeps the program within its scratch folder")

    sys.addaudithook(refuse)
