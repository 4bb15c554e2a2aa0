"""Which of a program's lines look like training and have not run."""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType

from harness.checking.trace import Place

_REPEATED = (ast.For, ast.While, ast.FunctionDef)
_OF_GRADIENTS = (ast.Mult, ast.Sub)


class Unrun:
    def __init__(self, is_watching: Callable[[], bool]) -> None:
        self.is_watching = is_watching
        self.candidates: list[tuple[str, int]] = []
        self.run: set[tuple[str, int]] = set()
        tool, line = sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE
        sys.monitoring.use_tool_id(tool, "harness")
        sys.monitoring.register_callback(tool, line, self._note)
        sys.monitoring.set_events(tool, line)

    def _note(self, code: CodeType, line: int) -> object:
        if self.is_watching():
            self.run.add((code.co_filename, line))
        return sys.monitoring.DISABLE  # for this line, which then costs nothing

    def add(self, source: str | bytes, file: str) -> None:
        with suppress(SyntaxError, ValueError):  # running it will say so
            self.candidates += ((file, line) for line in sorted(set(_arithmetic(ast.parse(source)))))

    def first(self) -> Place | None:
        return next(((*place, 0) for place in self.candidates if place not in self.run), None)


def _arithmetic(tree: ast.AST) -> Iterator[int]:
    """The lines of loops and functions that could be part of a gradient or an update."""
    for block in (node for node in ast.walk(tree) if isinstance(node, _REPEATED)):
        for node in ast.walk(block):
            is_update = isinstance(node, ast.AugAssign) and not isinstance(node.value, ast.Constant)
            has_product = isinstance(node, ast.Assign | ast.Return) and any(
                isinstance(part, _OF_GRADIENTS) for part in ast.walk(node)
            )
            if is_update or has_product:
                yield node.lineno  # type: ignore[attr-defined]
