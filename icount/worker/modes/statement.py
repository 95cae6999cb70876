"""Rewrites a statement for its `mode` and `backward`, once the set-up's values are known."""

import __future__

import ast
import linecache
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..channel import Channel, Message
from ..compiling import Body
from .backward import Backward

_FILENAME = "<statement>"
_ARGUMENT_TYPES = (torch.Tensor, int, float, str, list, tuple, dict, type(None))

Namespace = dict[str, Any]


def load_torchscript(request: Message, channel: Channel) -> None:
    """In a parent, so that its cases share what TorchScript sets up on first use."""
    namespace = {"torch": torch, "model": torch.nn.ReLU(), "__name__": __name__}
    namespace["x"] = torch.ones(4, requires_grad=True)
    for source in ("model(x) * x", "torch.exp(x).clone()"):
        function = _converter(ast.parse(source).body, "script", namespace)[1]()
        for _ in range(3):
            function(namespace["x"])


def rewritten(
    before_each: Body, stmt: Body, case: dict[str, Any], namespace: Namespace
) -> tuple[Body, Body]:
    """The new `before_each` and `stmt`. What they call is put into `namespace`."""
    place = stmt[0]
    if case["mode"] != "eager":
        arguments, convert = _converter(stmt, case["mode"], namespace)
        namespace["_icount_function"] = convert if case["cold"] else convert()
        call = f"_icount_function{'()' if case['cold'] else ''}({', '.join(arguments)})"
        stmt = [_located(call, place)]
    if not case["backward"]:
        return before_each, stmt
    namespace["_icount_backward"] = Backward()
    *forward, output = stmt
    assert isinstance(output, ast.Expr)
    method = "after" if case["backward"] == "both" else "prepare"
    last = _located(f"_icount_backward.{method}()", output)
    assert isinstance(last.value, ast.Call)
    last.value.args.append(output.value)
    if case["backward"] == "both":
        return before_each, [*forward, last]
    return [*before_each, *forward, last], [_located("_icount_backward.run()", output)]


def _located(source: str, place: ast.stmt) -> ast.Expr:
    """The expression, on the user's line for tracebacks."""
    (statement,) = ast.parse(source).body
    assert isinstance(statement, ast.Expr)
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


def _converter(stmt: Body, mode: str, namespace: Namespace) -> tuple[list[str], Callable[[], Any]]:
    """The names to pass, and what scripts or compiles the statement as a function of them."""
    names = (n.id for part in stmt for n in ast.walk(part) if isinstance(n, ast.Name))
    used = {name: namespace[name] for name in names if name in namespace}
    data = {name: value for name, value in used.items() if isinstance(value, _ARGUMENT_TYPES)}
    if isinstance(last := stmt[-1], ast.Expr):
        stmt = [*stmt[:-1], ast.Return(last.value)]
    if mode == "compile":
        return list(data), partial(torch.compile, _function(list(data), stmt, namespace))

    inferred = {name: torch._C._jit_try_infer_type(value) for name, value in data.items()}
    types = {name: found.type() for name, found in inferred.items() if found.success()}
    parameters = [f"{name}: {kind.annotation_str}" for name, kind in types.items()]
    modules = {name: value for name, value in used.items() if isinstance(value, torch.nn.Module)}
    if not modules:
        return list(types), partial(torch.jit.script, _function(parameters, stmt, namespace))
    # TorchScript reaches a module only as an attribute of another.
    fetches = ast.parse("\n".join(f"{name} = self.icount_{name}" for name in modules)).body
    forward = _function(["self", *parameters], [*fetches, *stmt], namespace)
    holder = type("Statement", (torch.nn.Module,), {"forward": forward})()
    for name, module in modules.items():
        holder.add_module(f"icount_{name}", module)
    return list(types), lambda: torch.jit.script(holder).forward


def _function(parameters: list[str], body: Body, namespace: Namespace) -> Callable[..., Any]:
    tree = ast.parse(f"def forward({', '.join(parameters)}): pass")
    assert isinstance(tree.body[0], ast.FunctionDef)
    tree.body[0].body = body
    source = ast.unparse(tree) + "\n"
    linecache.cache[_FILENAME] = (len(source), None, source.splitlines(True), _FILENAME)
    defined: dict[str, Callable[..., Any]] = {}
    # The annotations are TorchScript's to read, not Python's.
    flags = __future__.annotations.compiler_flag
    exec(compile(source, _FILENAME, "exec", flags), namespace, defined)
    return defined["forward"]
