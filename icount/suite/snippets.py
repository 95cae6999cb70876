"""Python inside YAML: checked without being run."""

import ast
import functools
import inspect
import re
import textwrap
import types
import warnings
from dataclasses import dataclass

from icount.suite.case import Snippet
from icount.suite.faults import Fault
from icount.suite.identity import code_digest
from icount.suite.nodes import Node, Scalar
from icount.suite.parser import CURLY_QUOTES, as_block, joined_code, not_code

_EFFECTS = ("backward", "step", "zero_grad", "append", "extend")


@dataclass(frozen=True)
class Code:
    snippet: Snippet
    digest: str

    def parse(self) -> ast.Module:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(self.snippet.source)

    @property
    def awaits(self) -> bool:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(_compiled(self.snippet.source, "exec").co_flags & inspect.CO_COROUTINE)

    def uses(self, name: str) -> bool:
        return any(isinstance(n, ast.Name) and n.id == name for n in ast.walk(self.parse()))


def read_code(key: str, node: Node) -> Code | None:
    """The code of a key such as `setup` or `stmt`; None if it is only comments."""
    if not isinstance(node, Scalar):
        raise not_code(key, node)
    source = node.text.rstrip()
    if source[:1] in (" ", "\t"):
        source = textwrap.dedent(source)
    try:
        digest = _check(source, key)
    except SyntaxError as error:
        row = min(error.lineno or 1, source.count("\n") + 1) - 1
        line = node.line + (row if node.style == "|" else 0)
        # Python's own line numbers count from the start of the snippet.
        cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
        raise Fault(line, f"{cause}: {_way_out(key, node, source, row, cause)}") from None
    if node.unfolded is not None and _reads_differently(node.unfolded, digest, key):
        raise joined_code(key, node)
    if digest is None and key == "stmt":
        raise Fault(node.line, "there is no code to measure: give some, or `pass` for none")
    return None if digest is None else Code(Snippet(source, node.line), digest)


@functools.lru_cache(maxsize=1024)
def _check(source: str, key: str) -> str | None:
    mode = "eval" if key == "context" else "exec"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source, mode=mode)
            # Only the compiler finds a `return`, `yield`, `break` or `continue` out of place.
            code = _compiled(source, mode)
    except (RecursionError, MemoryError):
        raise SyntaxError("too deeply nested for Python") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    if key == "context" and code.co_flags & inspect.CO_COROUTINE:
        raise SyntaxError("it cannot await")
    if key in ("stmt", "before_each") and "import" in source:
        _refuse_module_imports(tree)
    return code_digest(tree) if getattr(tree, "body", None) else None


def _compiled(source: str, mode: str) -> types.CodeType:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: types.CodeType = compile(source, "<snippet>", mode, flags, dont_inherit=True)
    return code


def _refuse_module_imports(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (
            node.module == "__future__" or node.names[0].name == "*"
        ):
            raise SyntaxError("this import cannot run in a function", ("", node.lineno, 1, ""))


def _reads_differently(unfolded: str, digest: str | None, key: str) -> bool:
    try:
        return _check(unfolded, key) != digest
    except SyntaxError:
        return False


def _way_out(key: str, node: Scalar, source: str, row: int, cause: str) -> str:
    if "cannot run in a function" in cause or "cannot await" in cause:
        return "move it to `setup`"
    if "outside async" in cause or "outside of an async" in cause:
        return "define that function with `async def`"
    if "outside" in cause or "not properly in loop" in cause:
        return "icount supplies the function and the loop, so write only the work to be done"
    if "invalid character" in cause and any(mark in source for mark in CURLY_QUOTES):
        return "replace the curly quotes with straight ones"
    if node.cut_short and ("never closed" in cause or "unterminated" in cause):
        return f"YAML ends unquoted code at ` #`, and inside braces at a comma; {as_block(key)}"
    if node.unfolded is not None:
        return f"YAML joins these lines into one; {as_block(key)}"
    if key == "context":
        return "write one expression, like torch.inference_mode()"
    shown = source.split("\n")[row].strip()[:100]
    return f"correct the Python in `{shown}`" if shown.isprintable() else "correct the Python"


def first_unused(tree: ast.Module) -> tuple[ast.stmt, str] | None:
    """The place, and how a message names it. The last expression counts as used."""
    nodes = list(ast.walk(tree))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    last = tree.body[-1]
    for node in nodes:
        if isinstance(node, ast.Expr) and node is not last and not _may_go_unused(node.value):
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


def _may_go_unused(value: ast.expr) -> bool:
    if not isinstance(value, ast.Call):
        return isinstance(value, ast.Constant)
    name = getattr(value.func, "attr", "")
    return name.endswith("_") or name in _EFFECTS or any(k.arg == "out" for k in value.keywords)
