"""Reads a TVMScript or Relax module of any age with `ast`. Nothing in the file is executed."""

import ast
import os
import re
import warnings
from collections import Counter

from icount.errors import InputError
from icount.importers.tvm.functions import Constants, is_unfinished, kind_of, read_function
from icount.importers.tvm.model import Cut, Function, Module, in_order, last_name
from icount.results.reading import File, Kind, collector_paused
from icount.worker.tvm.text import DECORATOR, code_lines, plain

_DEF = re.compile(r"\s*def\s+(\w+)\s*\(")
_UNFINISHED = re.compile("never closed|EOF|unterminated triple")
# A printed statement takes one line. One written by hand may take several, but not hundreds.
_MOST_LINES_DROPPED = 200

# A syntax tree takes about a hundred times the memory of its text.
MAX_CHARACTERS = 16 << 20


def parse(text: str, source: str) -> tuple[ast.Module, Cut | None]:
    """The tree of all the whole statements, and the cut if the last one is not whole."""
    lines = code_lines(text)
    try:
        return _tree(lines), None
    except SyntaxError as error:
        line = error.lineno or 1
        tree = _before_the_cut(lines, line) if _is_at_the_end(error, lines) else None
        if tree is None:
            raise InputError(f"{source}:{line}: not valid TVMScript: {error.msg}") from None
    return tree, Cut(len(lines), _last_function(lines))


def _tree(lines: list[str]) -> ast.Module:
    text = "\n".join(lines) + "\n"
    if found := re.search("[\0\ud800-\udfff]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise SyntaxError(f"character U+{ord(found[0]):04X} is not text", ("", line, 0, ""))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _is_at_the_end(error: SyntaxError, lines: list[str]) -> bool:
    """A bracket left open with more functions after it is a slip, not a cut."""
    rest = lines[error.lineno or 1 :]
    if _UNFINISHED.search(error.msg):
        return not any(_DEF.match(line) or line.lstrip().startswith("return ") for line in rest)
    return not any(line.strip() for line in rest)


def _before_the_cut(lines: list[str], faulty: int) -> ast.Module | None:
    kept = lines[:faulty]
    for _ in range(_MOST_LINES_DROPPED):
        while kept and not kept[-1].strip():
            kept.pop()
        last = kept[-1] if kept else ""
        indent = last[: len(last) - len(last.lstrip())]
        try:
            return _tree([*kept, f"{indent} pass"] if last.rstrip().endswith(":") else kept)
        except SyntaxError as error:
            kept = kept[: min(error.lineno or 1, len(kept)) - 1]
    return None


def _last_function(lines: list[str]) -> str | None:
    for line in reversed(lines):
        if found := _DEF.match(line):
            return found[1]
        if line.lstrip().startswith(("@", "def ")):
            break
    return None


def recognises(text: str) -> bool:
    """Whether it has one of TVMScript's decorators at the start of a line."""
    return DECORATOR.search(plain(text)) is not None


@collector_paused()
def read_module(text: str, source: str) -> Module:
    """A file that is cut off is no error: see `Module.cut`."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{source}: over the limit of {MAX_CHARACTERS >> 20} MiB for a TVMScript module. "
            "Print it without show_meta=True, or split it"
        )
    try:
        return _read(text, source)
    except (RecursionError, MemoryError):
        raise InputError(f"{source}: an expression is nested too deeply to be read") from None
    except ValueError as error:  # such as an integer of thousands of digits
        raise InputError(f"{source}: not valid TVMScript: {error}") from None


DUMP = Kind(lambda f: recognises(f.decoded.text), lambda f: read_module(f.text(), f.source))


def load_module(path: str | os.PathLike[str]) -> Module:
    return DUMP.read(File(path))


def calls_from(module: Module, entry: str) -> Counter[str]:
    """How often one call of `entry` calls each function of the module, directly or not.

    Both branches of an `if` count, and a recursive call adds nothing more.
    """
    functions = {function.name: function for function in module.functions}
    callees = {
        name: [
            call
            for call in function.calls
            if call.kind in ("kernel", "function") and call.name in functions
        ]
        for name, function in functions.items()
    }
    finished: list[str] = []
    seen, stack = {entry}, [(entry, iter(callees[entry]))]
    while stack:
        call = next((call for call in stack[-1][1] if call.name not in seen), None)
        if call is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(call.name)
            stack.append((call.name, iter(callees[call.name])))
    counts, done = Counter({entry: 1}), set()
    for caller in reversed(finished):
        done.add(caller)
        for call in callees[caller]:
            if call.name not in done:
                counts[call.name] += counts[caller] * call.count
    del counts[entry]
    return counts


def _read(text: str, source: str) -> Module:
    tree, cut = parse(text, source)
    classes, nodes = _definitions(tree)
    if len(classes) > 1:
        names = ", ".join(found.name for found in classes)
        raise InputError(
            f"{source}:{classes[1].lineno}: the file holds {len(classes)} modules ({names}). "
            "Save each in a file of its own"
        )
    if not nodes and not cut:
        raise InputError(f"{source}: no function is marked @T.prim_func or @R.function")
    first: dict[str, ast.FunctionDef] = {}
    for node in nodes:
        if first.setdefault(node.name, node) is not node:
            raise InputError(
                f"{source}:{node.lineno}: {node.name} is defined already, on line "
                f"{first[node.name].lineno}. Rename one, or save each in a file of its own"
            )
    kinds = {node.name: kind for node in nodes if (kind := kind_of(node))}
    constants = constants_of(tree)
    functions = tuple(read_function(node, kinds, constants) for node in nodes)
    cut = cut or _silent_cut(functions[-1], tree, text)
    return Module(source, classes[0].name if classes else None, functions, cut, tree)


def _definitions(tree: ast.Module) -> tuple[list[ast.ClassDef], list[ast.FunctionDef]]:
    classes, functions = [], []
    stack: list[ast.AST] = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.FunctionDef) and kind_of(node):
            functions.append(node)
            continue
        if isinstance(node, ast.ClassDef) and "ir_module" in map(last_name, node.decorator_list):
            classes.append(node)
        stack += [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)][
            ::-1
        ]
    return classes, functions


def constants_of(tree: ast.Module) -> Constants:
    """A name that is assigned twice is left out: which value holds depends on running the file."""
    found: list[tuple[ast.expr, ast.expr]] = []
    for statement in tree.body:
        if isinstance(statement, ast.AugAssign):
            found += [(statement.target, statement.value)] * 2
        if not isinstance(statement, ast.Assign):
            continue
        value = statement.value
        for target in statement.targets:
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                found += zip(target.elts, value.elts, strict=False)
            else:
                found.append((target, value))
    named = [(target.id, value) for target, value in found if isinstance(target, ast.Name)]
    times = Counter(name for name, _ in named)
    literal = (ast.Constant, ast.Tuple, ast.List, ast.Load)
    return {
        name: value
        for name, value in named
        if times[name] == 1 and all(isinstance(node, literal) for node in in_order(value))
    }


def _silent_cut(last: Function, tree: ast.Module, text: str) -> Cut | None:
    """A cut at the end of a line can leave valid Python."""
    ends_the_file = last.node.end_lineno == tree.body[-1].end_lineno
    if ends_the_file and is_unfinished(last):
        return Cut(len(code_lines(text)), last.name)
    return None
