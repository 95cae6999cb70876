"""Compiles a case once, outside Valgrind. Every process that measures it loads the result."""

import ast
import copy
import marshal
import sys
import types
from collections.abc import Callable

from .channel import Channel, Message

FILENAME = "<case>"  # the supervisor turns this back into the YAML file and line
_BEYOND = 1000

_PLAIN = """
def statement(_icount_calls, _icount_repeat):
    for _icount_call in _icount_repeat(None, _icount_calls):
        pass
"""
_CLOCKED = """
def statement(_icount_calls, _icount_repeat, _icount_clock):
    _icount_total = 0.0
    for _icount_call in _icount_repeat(None, _icount_calls):
        pass
        _icount_start = _icount_clock()
        pass
        _icount_total += _icount_clock() - _icount_start
    return _icount_total
"""

_AWAITS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

Body = list[ast.stmt]


def compile_case(request: Message, channel: Channel) -> Message:
    return {"program": compiled(request["case"])}


def compiled(case: Message) -> str:
    """What `Program` takes."""
    program = dict(case)
    if case["mode"] != "cpp":
        for key in ("setup", "teardown"):
            modules = (ast.Module(parse(case, span), []) for span in case.get(key, ()))
            program[key] = [compile(module, FILENAME, "exec", _AWAITS) for module in modules]
        program["context"] = case["context"] and _expression(parse(case, case["context"]))
        stmt = parse(case, case["stmt"])
        if case.get("awaited"):
            stmt = with_result(stmt, ast.Await)
        program["loops"] = loops(parse(case, case["before_each"]), stmt)
    return _marshalled(program).hex()


def _marshalled(program: Message) -> bytes:
    """The bytes must not depend on reference counts, as they do from marshal's version 3 on."""
    if sys.version_info < (3, 14):
        return marshal.dumps(program, 2)
    # Slices are constants now, and need version 5. Nothing else refers to the parts of a copy.
    return marshal.dumps(marshal.loads(marshal.dumps(program)))


def parse(case: Message, span: list[int] | None) -> Body:
    first, last = span or (0, 0)
    return ast.parse("\n" * first + "".join(case["lines"][first:last]), FILENAME).body


def loops(before_each: Body, stmt: Body) -> dict[str, types.CodeType]:
    return {
        "stmt": _loop(_PLAIN, stmt),
        "before_each": _loop(_PLAIN, before_each),
        "both": _loop(_PLAIN, before_each + stmt),
        "clocked": _loop(_CLOCKED, before_each, stmt),
    }


def showing_result(case: Message) -> types.CodeType:
    """The loop `both`, which also leaves the statement's result in `_icount_result`."""

    def kept(value: ast.expr) -> ast.expr:
        return ast.NamedExpr(ast.Name("_icount_result", ast.Store()), value)

    stmt = with_result(parse(case, case["stmt"]), kept)
    return _loop(_PLAIN, [ast.Global(["_icount_result"]), *parse(case, case["before_each"]), *stmt])


def with_result(stmt: Body, change: Callable[[ast.expr], ast.expr]) -> Body:
    """The result is the value of the last expression or assignment."""
    last = copy.copy(stmt[-1])
    if isinstance(last, (ast.Expr, ast.Assign)):
        last.value = ast.copy_location(change(last.value), last.value)
    return [*stmt[:-1], last]


def _expression(body: Body) -> types.CodeType:
    (statement,) = body
    assert isinstance(statement, ast.Expr)
    return compile(ast.Expression(statement.value), FILENAME, "eval")


def _loop(template: str, *bodies: Body) -> types.CodeType:
    """Put `bodies` in place of the template's `pass` statements."""
    # Its own lines must not pass for the case's in a trace.
    last = max((getattr(body[-1], "end_lineno", 0) or 0 for body in bodies if body), default=0)
    tree = ast.increment_lineno(ast.parse(template), last + _BEYOND)
    function = tree.body[0]
    assert isinstance(function, ast.FunctionDef)
    loop = next(node for node in function.body if isinstance(node, ast.For))
    remaining = iter(bodies)
    loop.body = [
        statement
        for slot in loop.body
        for statement in (
            (copy.deepcopy(next(remaining)) or [slot]) if isinstance(slot, ast.Pass) else [slot]
        )
    ]
    # `x = x + 1` must rebind the set-up's x, as it would at the top of a script.
    code = _function_code(tree)
    names = [n for n in code.co_varnames + code.co_cellvars if not n.startswith("_icount_")]
    if not names:
        return code
    function.body.insert(0, ast.Global(names))
    for node in ast.walk(loop):
        if isinstance(node, ast.AnnAssign) and getattr(node.target, "id", None) in names:
            node.simple = 0  # a global cannot be annotated
    return _function_code(tree)


def _function_code(tree: ast.Module) -> types.CodeType:
    """A coroutine function's, where the body awaits."""
    try:
        module = compile(ast.fix_missing_locations(tree), FILENAME, "exec")
    except SyntaxError:
        awaiting = ast.Module([ast.AsyncFunctionDef(**vars(tree.body[0]))], [])
        module = compile(awaiting, FILENAME, "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, types.CodeType))
