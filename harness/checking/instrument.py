"""Rewrite a program so that it reports its loops' iterations and the numbers it computes.

No line moves. Every hook returns its argument unchanged, except that `remainder` can make a report due.
"""

import ast
from types import CodeType
from typing import Any, TypeIs

HOOKS = "__harness__"  # the builtin through which a rewritten program reports
BACKEND_SWITCHES = ("matplotlib.use", "mpl.use")  # they would open windows
REPORTING = {"print", "append", "info"}


def _hook(name: str, *arguments: Any) -> ast.Call:
    nodes = [item if isinstance(item, ast.AST) else ast.Constant(item) for item in arguments]
    call = ast.Call(ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load()), nodes, [])  # type: ignore[arg-type]
    return ast.copy_location(call, nodes[-1]) if nodes and hasattr(nodes[-1], "lineno") else call


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _is_periodic(node: ast.AST) -> TypeIs[ast.Compare]:
    match node:
        case ast.Compare(ast.BinOp(op=ast.Mod()), [ast.Eq()], [ast.Constant(int())]):
            return True
    return False


def _reports(body: list[ast.stmt]) -> bool:
    calls = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Call))
    return any(ast.unparse(call.func).rpartition(".")[2] in REPORTING for call in calls)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self.file = file

    def _place(self, node: ast.stmt | ast.expr) -> tuple[str, int, int]:
        return self.file, node.lineno, node.col_offset

    def _seen(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        return _hook("see", node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else node

    visit_Name = visit_Attribute = visit_List = visit_IfExp = visit_UnaryOp = _seen

    def _left_alone(self, node: ast.AST) -> ast.AST:
        return node

    visit_arg = visit_match_case = _left_alone

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and _hook("store", self._place(node), self.visit(node.value))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        seen = self._seen(node)
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == f"{HOOKS}.see":
            node.value = _hook("see_row", node.value.args[0])  # indexing a whole table is no use of it
        return seen

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) in BACKEND_SWITCHES:
            return ast.copy_location(ast.Constant(None), node)
        seen = self._seen(node)
        node.func = _hook("callee", node.func)
        return seen

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        pairing = {ast.Sub: "subtract", ast.Div: "divide"}.get(type(node.op))
        if pairing is None or _is_literal(node.left) or _is_literal(node.right):
            return self._seen(node)
        return ast.copy_location(_hook(pairing, self.visit(node.left), self.visit(node.right)), node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        node.value = _hook("store", self._place(node), node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        node.value = _hook("store_change", self._place(node), self.visit(node.value))
        if isinstance(node.op, ast.Sub):
            arguments = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
            lazy = current if isinstance(current, ast.Name) else ast.Lambda(arguments, current)
            for part in ast.walk(lazy):
                ast.copy_location(part, node)
            node.value = _hook("subtract_from", lazy, node.value)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """`if epoch % 100 == 0: print(loss)` may otherwise not run before the program is stopped."""
        if _reports(node.body):
            for test in filter(_is_periodic, list(ast.walk(node.test))):
                test.left = _hook("remainder", self._place(test), test.left, test.comparators[0])
        self.generic_visit(node)
        return node

    def _loop(self, node: ast.For | ast.While) -> list[ast.AST]:
        self.generic_visit(node)
        # On the loop's first line alone, or its last would count as run.
        head = node.iter if isinstance(node, ast.For) else node.test
        enter, begin, end = (
            ast.copy_location(ast.Expr(call), head)
            for call in (_hook("enter", None), *(_hook(name, self._place(node)) for name in ("begin", "end")))
        )
        cut = ast.copy_location(ast.If(_hook("is_cut"), [ast.Break()], []), head)
        node.body = [cut, begin, ast.Try(node.body, [], [], [end])]
        return [enter, node]

    visit_For = visit_While = _loop

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        calls = any(isinstance(part, ast.Call) for part in ast.walk(node.elt))
        seen = self._seen(node)
        if calls:
            node.generators[0].iter = _hook("enter", node.generators[0].iter)
            node.elt = _hook("end", _hook("begin", self._place(node)), node.elt)
        return seen


def instrument(source: str | bytes, file: str) -> CodeType:
    tree = _Rewriter(file).visit(ast.parse(source, file))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
