"""Which of a program's lines look like training and have not run."""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from harness.checking.trace import Place


class Unrun:
    def __init__(self, is_watching: Callable[[], bool]) -> None:
        self.is_watching = is_watching
        self.trees: list[tuple[str, ast.AST]] = []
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
            self.trees.append((file, ast.parse(source)))

    def first(self) -> Place | None:
        """An update in a loop, or a use of a function that leads to an update."""
        trainers = _trainers([tree for _, tree in self.trees])
        for file, tree in self.trees:
            in_loops = (node for loop in _nodes(tree, ast.For | ast.While) for node in ast.walk(loop))
            uses = (node for node in ast.walk(tree) if _name(node) in trainers)
            lines = {node.lineno for node in (*filter(_is_update, in_loops), *uses)}  # type: ignore[attr-defined]
            if unrun := [line for line in lines if (file, line) not in self.run]:
                return file, min(unrun), 0
        return None


def _nodes(tree: ast.AST, kind: Any) -> Iterator[Any]:
    return (node for node in ast.walk(tree) if isinstance(node, kind))


def _name(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _is_update(node: ast.AST) -> bool:
    """`w -= step`, `w = w - step`, or a list of `w - rate * g`. Counters and sums of squares are none."""
    match node:
        case ast.AugAssign(value=ast.Constant() | ast.Compare() | ast.BinOp(op=ast.Pow())):
            return False
        case ast.AugAssign(op=ast.Add() | ast.Sub()):
            return True
        case ast.Assign([target], ast.BinOp(left, ast.Add() | ast.Sub(), right)):
            return ast.unparse(target) == ast.unparse(left) and not isinstance(right, ast.Constant)
        case ast.BinOp(_, ast.Sub(), ast.BinOp(op=ast.Mult())):
            return True
    return False


def _trainers(trees: list[ast.AST]) -> set[str]:
    """The names of the functions that hold an update, or use one that does."""
    functions = [function for tree in trees for function in _nodes(tree, ast.FunctionDef)]
    found = {function.name for function in functions if any(map(_is_update, ast.walk(function)))}
    uses = [(function.name, set(map(_name, ast.walk(function)))) for function in functions]
    while callers := {name for name, used in uses if used & found} - found:
        found |= callers
    return found
