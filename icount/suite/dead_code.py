"""Finds work in a statement that TorchScript or dynamo would drop, as its result goes unused."""

import ast

_EFFECTS = ("backward", "step", "zero_grad", "append", "extend")


def first_unused(tree: ast.Module) -> tuple[ast.stmt, str] | None:
    """The place, and how a message names it. The last expression counts as used."""
    nodes = list(ast.walk(tree))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    last = tree.body[-1]
    for node in nodes:
        if isinstance(node, ast.Expr) and node is not last and not _acts(node.value):
            return node, f"the result of `{ast.unparse(node)[:60]}`"
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = [part for target in targets for part in ast.walk(target)]
            names = [part for part in parts if isinstance(part, ast.Name)]
            # `x = x + 1` reads x, but with no expression after it, it is lost all the same.
            lost = not (isinstance(last, (ast.Expr, ast.AugAssign)) or _stores_in_place(last))
            lost = lost or read.isdisjoint(name.id for name in names)
            if names and lost and not _stores_in_place(node):
                return node, f"`{names[0].id}`"
    return None


def _stores_in_place(node: ast.stmt) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else []
    return any(isinstance(target, (ast.Subscript, ast.Attribute)) for target in targets)


def _acts(value: ast.expr) -> bool:
    if not isinstance(value, ast.Call):
        return isinstance(value, ast.Constant)
    name = getattr(value.func, "attr", "")
    return name.endswith("_") or name in _EFFECTS or any(k.arg == "out" for k in value.keywords)
