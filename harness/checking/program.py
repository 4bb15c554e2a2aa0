"""A Python file or a notebook as one source text, with a way to name its lines."""

import json
import re
import tokenize
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

SUFFIXES = (".py", ".ipynb")
_MAGIC = re.compile(r"^(\s*)[%!](?!=)[%A-Za-z./].*")


@dataclass(frozen=True)
class Program:
    source: str
    line_names: list[str]

    def describe(self, line: int) -> str:
        if not 0 < line <= len(self.line_names):
            return f"line {line}"
        return f"{self.line_names[line - 1]}: {self.source.split(chr(10))[line - 1].strip()[:160]}"


def read_program(path: Path, step: str | None) -> Program:
    """`step` is appended in a loop. IPython's magics and shell lines are passed over."""
    lines, names = [], []
    if path.suffix == ".ipynb":
        for number, cell in enumerate(json.loads(path.read_bytes())["cells"], 1):
            text = "".join(cell["source"])
            if cell["cell_type"] == "code" and not re.match(r"\s*%%(?!time|capture)", text):
                for line, code in enumerate(text.split("\n"), 1):
                    lines.append(_MAGIC.sub(r"\1pass", re.sub(r"^(\s*)%time +", r"\1", code)))
                    names.append(f"cell {number}, line {line}")
    else:
        with tokenize.open(path) as file:
            lines = file.read().split("\n")
        names = [f"line {line}" for line in range(1, len(lines) + 1)]
    if step:
        loop = ["for _ in range(100):", *indent(step, "    ").split("\n")]
        lines, names = lines + loop, names + ["--step"] * len(loop)
    return Program("\n".join(lines), names)
