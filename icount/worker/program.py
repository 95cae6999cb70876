"""Runs a case's set-up and compiles its statement into loops."""

import ast
import builtins
import copy
import itertools
import linecache
import random
import sys
import types
from collections.abc import Callable
from typing import Any

import torch

from .channel import Message

FILENAME = "<case>"  # the supervisor turns this back into the YAML file and line
_MODULE = "__icount_case__"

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

Loop = Callable[..., Any]
Body = list[ast.stmt]


class Program:
    """A case after its set-up, inside its context. The context is never left: the process ends."""

    def __init__(self, case: Message) -> None:
        self._lines: list[str] = case["lines"]
        # TorchScript and tracebacks read a function's source from here.
        linecache.cache[FILENAME] = (len(self._lines), None, self._lines, FILENAME)
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        self.namespace = vars(module)
        self.namespace["__builtins__"] = builtins
        for name in ["torch", *case["imports"]]:
            top = name.partition(".")[0]
            self.namespace[top] = sys.modules[top]
        self.namespace.update(case["params"])
        torch.set_num_threads(case["threads"])
        _seed()
        for span in case["setup"]:
            exec(compile(self._parse(span), FILENAME, "exec"), self.namespace)
        if case["context"]:
            self._enter(case["context"])
        self.stmt: Body = self._parse(case["stmt"]).body
        self.before_each: Body = self._parse(case["before_each"]).body if case["before_each"] else []

    def loop(self, body: Body) -> Loop:
        """A function of n that runs `body` n times."""
        return self._compile(_PLAIN, [body], (itertools.repeat,))

    def clocked_loop(self, clock: Callable[[], float]) -> Loop:
        """A function of n that runs `before_each` and `stmt` n times and times only `stmt`."""
        return self._compile(_CLOCKED, [self.before_each, self.stmt], (itertools.repeat, clock))

    def _parse(self, span: list[int]) -> ast.Module:
        first, last = span
        return ast.parse("\n" * first + "".join(self._lines[first:last]), FILENAME)

    def _enter(self, span: list[int]) -> None:
        (expression,) = self._parse(span).body
        assert isinstance(expression, ast.Expr)
        value = eval(compile(ast.Expression(expression.value), FILENAME, "eval"), self.namespace)
        self._managers = value if isinstance(value, tuple) else (value,)
        for manager in self._managers:
            if isinstance(manager, type) or not hasattr(manager, "__enter__"):
                raise TypeError(
                    f"`context` must give a context manager, such as torch.no_grad(), not {manager}"
                )
            manager.__enter__()

    def _compile(self, template: str, bodies: list[Body], defaults: tuple[Any, ...]) -> Loop:
        """Put `bodies` in place of the template's `pass` statements."""
        tree = ast.parse(template)
        function = tree.body[0]
        assert isinstance(function, ast.FunctionDef)
        loop = next(node for node in function.body if isinstance(node, ast.For))
        remaining = iter(copy.deepcopy(bodies))
        loop.body = [
            statement
            for slot in loop.body
            for statement in ((next(remaining) or [slot]) if isinstance(slot, ast.Pass) else [slot])
        ]
        # `x = x + 1` must rebind the set-up's x, as it would at the top of a script.
        code = _function_code(tree)
        names = [n for n in code.co_varnames + code.co_cellvars if not n.startswith("_icount_")]
        if names:
            function.body.insert(0, ast.Global(names))
            for node in ast.walk(loop):
                if isinstance(node, ast.AnnAssign) and node in loop.body:
                    node.simple = 0  # a global cannot be annotated
            code = _function_code(tree)
        return types.FunctionType(code, self.namespace, argdefs=defaults)


def _function_code(tree: ast.Module) -> types.CodeType:
    module = compile(ast.fix_missing_locations(tree), FILENAME, "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, types.CodeType))


def _seed() -> None:
    """Give every case the same random numbers, since data decides what some kernels do."""
    random.seed(0)
    torch.default_generator.manual_seed(0)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
