"""Stand-ins for what a notebook expects of Jupyter or Colab. Only magics that decide which code runs act."""

import ast
import builtins
import importlib
import os
import shlex
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from harness.checking.program import SHELL, read_program

INERT_PACKAGES = ("IPython", "google.colab")


class _Inert(ModuleType):
    """Every attribute is there, and calling one does nothing."""

    version_info = (9, 0)  # Matplotlib asks for IPython's

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Inert(name)

    def __call__(self, *_: Any, **__: Any) -> None:
        return None


class _Shell(_Inert):
    """It stays in the program's folder, since that is a copy."""

    def __init__(self, folder: Path, compiled: Callable[[bytes, str], CodeType]) -> None:
        super().__init__("shell")
        self.folder, self.compiled = folder, compiled

    def _nearby(self, line: str) -> Path | None:
        name = next((word for word in shlex.split(line) if not word.startswith("-")), "")
        path = Path(name).resolve()
        return path if name and path.is_relative_to(self.folder) else None

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "cd" and (folder := self._nearby(line)) and folder.is_dir():
            os.chdir(folder)
            sys.path.insert(0, str(folder))
        elif name == "run" and (file := self._nearby(line)):
            file = file if file.is_file() else file.with_suffix(".py")
            if file.is_file():
                source = "\n".join(read_program(file, None).lines).encode()
                exec(self.compiled(source, str(file)), vars(sys.modules["__main__"]))

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file") and (file := self._nearby(line)):
            file.parent.mkdir(parents=True, exist_ok=True)  # as a shell line may have been meant to
            with file.open("a" if "-a" in line.split() else "w", encoding="utf-8") as written:
                written.write(body)
            importlib.invalidate_caches()
        elif name in ("time", "capture"):  # only an exported script still has these
            exec(self.compiled(body.encode(), f"%%{name}"), vars(sys.modules["__main__"]))


class _Importer:
    def __init__(self, packages: list[str]) -> None:
        self.packages = packages

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_inert = any(f"{name}.".startswith(f"{package}.") for package in self.packages)
        is_their_parent = name == "google" and "google.colab" in self.packages and _is_absent(name)
        if is_inert or is_their_parent or name == "tqdm.notebook":
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        if spec.name == "tqdm.notebook":
            return importlib.import_module("tqdm.std")
        return None if spec.name == "google" else _Inert(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is no code to run."""


def _is_absent(package: str) -> bool:
    return importlib.machinery.PathFinder.find_spec(package) is None


def stand_in_for_jupyter(
    cells: list[ast.AST], folder: Path, compiled: Callable[[bytes, str], CodeType]
) -> None:
    """A program that only tries one of them has its own way to do without."""
    tries = (node for cell in cells for node in ast.walk(cell) if isinstance(node, ast.Try))
    tried = "\n".join(ast.unparse(statement) for node in tries for statement in node.body)
    shell = _Shell(folder, compiled)
    vars(builtins).update({"display": print, SHELL: shell})
    if "get_ipython" not in tried:
        vars(builtins)["get_ipython"] = lambda: shell
    sys.meta_path.insert(0, _Importer([package for package in INERT_PACKAGES if package not in tried]))
