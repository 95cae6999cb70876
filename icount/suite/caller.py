"""`make_case`: a statement or a callable of the running script or notebook, as a case."""

import ast
import contextlib
import inspect
import keyword
import linecache
import os
import re
import sys
import textwrap
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from icount.errors import InputError
from icount.suite.case import Case, Snippet
from icount.suite.identity import definition_hash
from icount.suite.variables import cell_name, free_names, pack, used_by

Code = str | Callable[[], object]

_LONGEST_ID = 60
_LONGEST_CALL = 50  # lines in which a statement's text is looked for


def make_case(
    stmt: Code,
    setup: str = "",
    *,
    globals: Mapping[str, object] | None = None,
    name: str | None = None,
    threads: int = 1,
) -> Case:
    """A case of a statement, or of a callable that takes no arguments.

    It holds a copy of the variables that it uses, as they are now: those of `globals`, or else
    the caller's. `setup` runs once in each process that measures, before the statement.
    """
    return case_of(sys._getframe(1), stmt, setup, globals, name, threads)


def case_of(
    caller: types.FrameType,
    stmt: Code,
    setup: str = "",
    known: Mapping[str, object] | None = None,
    name: str | None = None,
    threads: int = 1,
) -> Case:
    file, line = caller.f_code.co_filename, caller.f_lineno
    place = f"{cell_name(file)}:{line}"
    if not isinstance(threads, int) or threads < 1:
        raise InputError(f"{place}: threads must be a whole number from 1, not {threads!r}")
    if not isinstance(setup, str):
        raise InputError(f"{place}: setup must be source code, not a {type(setup).__name__}")
    known = {**caller.f_globals, **caller.f_locals} if known is None else known
    if isinstance(stmt, str):
        title, given = stmt, dict[str, object]()
    else:
        title = _title(stmt)
        stmt, given = _call_of(stmt, place)
    before, statement = (_snippet(text, file, line) for text in (setup, stmt))
    first, second = (_parsed(snippet, cell_name(file)) for snippet in (before, statement))
    if not second:
        raise InputError(f"{place}: the statement is empty")
    tree = ast.Module([*first, *second], [])
    try:
        code = compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        raise InputError(f"{place}: {error.msg}") from None
    values = {used: known[used] for used in free_names(code) if used in known} | given
    variables = pack(values, sorted(set(_submodules(tree, values))), place)
    settings, contexts = _torch_state()
    setups = tuple(s for s in (Snippet("; ".join(settings), line), before) if s.source)
    context = Snippet(", ".join(contexts), line) if contexts else None
    return Case(
        name or _shortened(title),
        Path(file if os.path.isfile(file) else os.path.basename(cell_name(file))).absolute(),
        statement,
        definition_hash(
            code=[snippet.source for snippet in (*setups, statement)],
            context=contexts,
            variables=variables.digest,
            threads=threads,
        ),
        setup=setups,
        context=context,
        imports=variables.packages,
        path=tuple(map(Path, variables.first_path)),
        threads=threads,
        variables=variables,
    )


def names_definitions(text: str, caller: types.FrameType) -> bool:
    """Whether it is a file, a folder or a suite that was meant for `load_cases`."""
    if not re.fullmatch(r"[\w./~-]+", text):
        return False
    first = re.split(r"\W", text)[0]
    return not (first[:1].isdigit() or first in {*caller.f_globals, *caller.f_locals, "pass"})


def _snippet(text: str, file: str, line: int) -> Snippet:
    """At the line of the call where its text starts, if it is written there."""
    source = textwrap.dedent(text).strip()
    call = linecache.getlines(file)[line - 1 : line + _LONGEST_CALL]
    start = source.partition("\n")[0]
    quoted = [f"{quote}{start}" for quote in "'\""]
    found = (
        n
        for n, each in enumerate(call)
        if any(q in each for q in quoted) or (text[:1] == "\n" and each.strip() == start)
    )
    return Snippet(source, line + next(found, 0))


def _parsed(snippet: Snippet, file: str) -> list[ast.stmt]:
    try:
        return ast.parse(snippet.source).body
    except (SyntaxError, ValueError) as error:
        line = snippet.line + (getattr(error, "lineno", None) or 1) - 1
        raise InputError(f"{file}:{line}: {getattr(error, 'msg', error)}") from None


def _call_of(function: object, place: str) -> tuple[str, dict[str, object]]:
    """What it uses goes along by name, so that a call which alters its input is noticed."""
    if not callable(function):
        raise InputError(f"{place}: give a statement or a callable, not {type(function).__name__}")
    try:
        with contextlib.suppress(ValueError):  # not all builtins have a signature
            inspect.signature(function).bind()
    except TypeError as error:
        raise InputError(f"{place}: {error}: give a lambda that passes the arguments") from None
    used, name = used_by(function), str(getattr(function, "__name__", ""))
    name = name if name.isidentifier() and not keyword.iskeyword(name) else "function"
    while used.get(name, function) is not function:
        name += "_"
    return f"{name}()", {**used, name: function}


def _title(function: Any) -> str:
    """A lambda's body, or else a name."""
    function = getattr(function, "func", function)  # of a partial
    name = str(getattr(function, "__name__", type(function).__name__))
    if name != "<lambda>":
        return name
    code = function.__code__
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return "lambda"
    lambdas = (node for node in ast.walk(tree) if isinstance(node, ast.Lambda))
    bodies = [node.body for node in lambdas if node.lineno == code.co_firstlineno]
    if bodies[1:]:  # Python 3.10 has no columns to tell them apart
        spans = set(getattr(code, "co_positions", tuple)())
        bodies = [
            b for b in bodies if (b.lineno, b.end_lineno, b.col_offset, b.end_col_offset) in spans
        ]
    return ast.unparse(bodies[0]) if len(bodies) == 1 else "lambda"


def _shortened(text: str) -> str:
    text = "; ".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    if len(text) <= _LONGEST_ID:
        return text
    return f"{text[: _LONGEST_ID - 10]}... {definition_hash(text=text)[:6]}"


def _submodules(tree: ast.AST, values: Mapping[str, object]) -> Iterator[str]:
    """Such as `scipy.linalg` in `scipy.linalg.inv(x)`, which importing `scipy` may not load."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            top, _, rest = ast.unparse(node).partition(".")
            module = values.get(top)
            if isinstance(module, types.ModuleType):
                name = f"{module.__name__}.{rest}"
                if getattr(sys.modules.get(name), "__spec__", None):
                    yield name


def _torch_state() -> tuple[list[str], list[str]]:
    """The calls and the context managers that put a fresh torch in the caller's modes."""
    if not (torch := sys.modules.get("torch")):
        return [], []
    dtype, precision = torch.get_default_dtype(), torch.get_float32_matmul_precision()
    device = torch.empty(0).device
    settings = {
        f"torch.set_default_dtype({dtype})": dtype != torch.float32,
        f"torch.set_default_device('{device}')": device.type != "cpu",
        f"torch.set_float32_matmul_precision({precision!r})": precision != "highest",
        "torch.use_deterministic_algorithms(True)": torch.are_deterministic_algorithms_enabled(),
        "torch.backends.mkldnn.enabled = False": not torch.backends.mkldnn.enabled,
    }
    contexts = {
        "torch.inference_mode()": torch.is_inference_mode_enabled(),
        "torch.no_grad()": not (torch.is_grad_enabled() or torch.is_inference_mode_enabled()),
    }
    for kind, old in (("cpu", "cpu"), ("cuda", "gpu")):
        if hasattr(torch, "get_autocast_dtype"):
            on, low = torch.is_autocast_enabled(kind), torch.get_autocast_dtype(kind)
        else:  # before torch 2.4
            on = torch.is_autocast_cpu_enabled() if kind == "cpu" else torch.is_autocast_enabled()
            low = getattr(torch, f"get_autocast_{old}_dtype")()
        contexts[f"torch.autocast({kind!r}, {low})"] = on
    return [s for s in settings if settings[s]], [c for c in contexts if contexts[c]]
