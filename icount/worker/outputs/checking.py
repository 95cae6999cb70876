"""Runs a case's statement once for its value, and keeps or checks that for `same_output`."""

import ast
import copy
import marshal
import types
from collections.abc import Iterator
from typing import Any

import torch

from .. import compiling
from ..channel import Channel, Message
from ..modes import statement
from ..modes.backward import Backward
from ..program import Program, seed
from .agreement import difference
from .values import Incomparable, check_finite, plain

_MOST_ELEMENTS = 10_000_000


def keep(request: Message, channel: Channel) -> Message:
    try:
        results, use = _results(request["program"])
    except Incomparable as error:
        return {"fault": str(error)}
    torch.save(results, request["file"])
    return {"fault": None, **use}


def check(request: Message, channel: Channel) -> Message:
    """Against what `keep` wrote. A gradient is checked where both cases have its tensor."""
    try:
        results, use = _results(request["program"])
    except Incomparable as error:
        return {"fault": str(error)}
    kept = torch.load(request["file"], weights_only=False)
    found = (
        difference(name, value, kept[name], request["rtol"], request["atol"])
        for name, value in results.items()
        if name == "output" or (name in kept and value.values.shape == kept[name].values.shape)
    )
    return {"fault": None, "difference": next(filter(None, found), None), **use}


def _results(compiled: str) -> tuple[dict[str, Any], Message]:
    """Of the very first call, so that a statement which changes its input is still comparable.

    Beside them, the arrays of the set-up that it `changes`, and those that it only `reads`.
    """
    case = marshal.loads(bytes.fromhex(compiled))
    seen = {key: case[key] for key in ("mode", "backward")} | case["params"]
    unrun = case | {"mode": "eager", "backward": False, "compiler": None, "params": seen}
    program = Program(marshal.dumps(unrun).hex())
    namespace = program.namespace
    seed()  # one variant's set-up may have drawn more numbers than another's
    program.loop("before_each")(1)
    body = compiling.parse(case, case["stmt"])
    if case.get("awaited"):
        body = compiling.with_result(body, ast.Await)
    body = _ending_in_output(body)
    named = {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)}
    arrays = {name: value for name, value in namespace.items() if _is_an_input(value)}
    before = {name: plain(name, value) for name, value in arrays.items()}
    *first, last = statement.rewritten([], body, case | {"backward": False}, namespace)[1]
    assert isinstance(last, ast.Expr)
    program.evaluate(_compiled(ast.Module(first, []), "exec"))
    output = program.evaluate(_compiled(ast.Expression(last.value), "eval"))
    if output is None:
        raise Incomparable("the statement gives None: end it with its output, as in `f(x); x`")
    results = {"output": plain("output", output)}
    changes = [n for n in arrays if difference(n, plain(n, arrays[n]), before[n], 0, 0)]
    use = {"changes": changes, "reads": sorted(named & (arrays.keys() - changes))}
    if case["backward"]:
        Backward().after(output)
        results |= {name: plain(name, gradient) for name, gradient in _gradients(namespace)}
    for name, value in results.items():
        check_finite(name, value)
    return results, use


def _compiled(tree: ast.Module | ast.Expression, mode: str) -> types.CodeType:
    code: types.CodeType = compile(tree, compiling.FILENAME, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return code


def _is_an_input(value: Any) -> bool:
    if type(value) is torch.Tensor:
        dense = value.layout == torch.strided and not (value.is_meta or value.is_nested)
        return dense and value.numel() <= _MOST_ELEMENTS
    is_numpy = (type(value).__module__, type(value).__name__) == ("numpy", "ndarray")
    return is_numpy and value.dtype.kind in "biufc" and value.size <= _MOST_ELEMENTS


def _ending_in_output(body: compiling.Body) -> compiling.Body:
    """The output of an assignment is its target."""
    last = body[-1]
    if not isinstance(last, (ast.Assign, ast.AugAssign)):
        return body
    target = copy.deepcopy(last.targets[0] if isinstance(last, ast.Assign) else last.target)
    for node in ast.walk(target):
        if hasattr(node, "ctx"):
            node.ctx = ast.Load()
    return [*body, ast.copy_location(ast.Expr(target), last)]


def _gradients(namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in list(namespace.items()):
        owned = value.named_parameters(name) if isinstance(value, torch.nn.Module) else ()
        for label, tensor in (*owned, (name, value)):
            if isinstance(tensor, torch.Tensor) and tensor.is_leaf and tensor.grad is not None:
                yield f"{label}.grad", tensor.grad
