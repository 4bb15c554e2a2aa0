"""A Python file or a notebook as cells of source text, with a way to name their lines."""

import ast
import json
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Any

SUFFIXES = (".py", ".ipynb")
SHELL = "__jupyter__"  # the builtin that takes a notebook's magics

_TIMED = re.compile(r"^(\s*)%time +")
_MAGIC = re.compile(r"(\s*)(?:\w+ *= *)?(?:%+|(?=(?:pip|conda) +install ))([A-Za-z]\w*) *(.*)")
_SHELL_OR_HELP = re.compile(r"(\s*)(?:(?:\w+ *= *)?!(?!=).*|[\w.]+\?\??\s*|\?\??[\w.]+\s*)")
_CELL_MAGIC = re.compile(r"\s*%%(?!time|capture)(\w+) *(.*)\n?")


@dataclass(frozen=True)
class Cell:
    first_line: int
    last_line: int
    may_fail: bool = False  # its author went on without it


@dataclass
class Program:
    lines: list[str] = field(default_factory=list)
    line_names: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    ran_out_of_order: bool = False

    def add(self, lines: list[str], name: str, *, may_fail: bool = False) -> None:
        """`name` is formatted with the number of each line."""
        self.cells.append(Cell(len(self.lines) + 1, len(self.lines) + len(lines), may_fail))
        self.lines += lines
        self.line_names += map(name.format, range(1, len(lines) + 1))

    def source(self, cell: Cell) -> str:
        """Padded, so that its lines keep their numbers in the whole program."""
        return "\n" * (cell.first_line - 1) + "\n".join(self.lines[cell.first_line - 1 : cell.last_line])

    def describe(self, line: int) -> str:
        if not 0 < line <= len(self.line_names):
            return f"line {line}"
        return f"{self.line_names[line - 1]}: {self.lines[line - 1].strip()[:160]}"


def read_program(path: Path, step: str | None) -> Program:
    """`step` is appended in a loop."""
    if path.suffix.lower() == ".ipynb":
        program = _notebook(path)
    else:
        program = Program()
        with tokenize.open(path) as file:
            program.add(file.read().split("\n"), "line {}")
    if step:
        program.add(["for _ in range(100):", *indent(step, "    ").split("\n")], "--step")
    return program


def _notebook(path: Path) -> Program:
    try:
        every = json.loads(path.read_bytes())["cells"]
        cells = {number: cell for number, cell in enumerate(every, 1) if cell["cell_type"] == "code"}
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"the notebook is damaged ({error}). Save it again") from None
    counts = [count for cell in cells.values() if (count := cell.get("execution_count"))]
    program = Program(ran_out_of_order=counts != sorted(counts))
    for number, cell in cells.items():
        may_fail = _shows_error(cell) or bool(counts and not cell.get("execution_count"))
        program.add(_as_python("".join(cell["source"])), f"cell {number}, line {{}}", may_fail=may_fail)
    return program


def _shows_error(cell: dict[str, Any]) -> bool:
    return any(output.get("output_type") == "error" for output in cell.get("outputs", ()))


def _as_python(text: str) -> list[str]:
    """A cell's lines. Its magics become calls, as in a notebook exported as a script."""
    if found := _CELL_MAGIC.match(text):
        return [f"{SHELL}.run_cell_magic{(*found.groups(), text[found.end() :])!r}"]
    try:
        ast.parse(text)
    except SyntaxError:
        return list(_translated(text.split("\n")))
    return text.split("\n")


def _translated(lines: list[str]) -> Iterator[str]:
    goes_on = False
    for written in lines:
        line = _TIMED.sub(r"\1", written)
        if goes_on:
            yield ""
        elif found := _MAGIC.fullmatch(line):
            yield f"{found[1]}{SHELL}.run_line_magic{found.groups()[1:]!r}"
        elif found := _SHELL_OR_HELP.fullmatch(line):
            yield f"{found[1]}pass"
        else:
            yield line
            continue
        goes_on = line.endswith("\\")
