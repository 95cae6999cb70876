"""Decides the cases of a module: which TVM can build, and their ids, weights and inputs."""

import ast
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace

from icount.errors import InputError
from icount.importers.tvm.filling import Filler, Range
from icount.importers.tvm.model import Function, Module, Value, dotted, in_order, last_name, string
from icount.importers.tvm.sizes import Dims, Sizes, Unknown, kernel_sizes, shape_of, symbols
from icount.importers.tvm.writing import OLDEST_TVM, Constant, Input, TvmCase

# Those that torch, which makes the inputs, knows by the same name.
_DTYPES = re.compile(r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64)|float8_e(4m3fn|5m2)")

_ON_A_GPU = {"thread_binding", "launch_thread", "env_thread", "cta_id", "thread_id"}


def plan(module: Module, dims: Dims) -> tuple[list[TvmCase], list[tuple[Function, str]]]:
    """The cases, and each function that gets none, with the reason."""
    wholes = _entry_functions(module)
    called_with = kernel_sizes(module, wholes, dims)
    chosen = [function for function in module.functions if function.kind == "prim_func"] + wholes
    named = {function.name: function for function in module.functions}
    obstacles = {function.name: _obstacle(function, named) for function in module.functions}
    filler = Filler(module, dims, called_with)
    stopped = {
        function.name: next(filter(None, (obstacles[f.name] for f in filler.reached(function))), "")
        for function in chosen
    }
    _check_dims(module, [function for function in chosen if not stopped[function.name]], filler)
    optional = {
        reached.name
        for whole in wholes
        for caller in filler.reached(whole)
        for call in caller.calls
        if call.in_branch and call.kind in ("kernel", "function") and call.name in named
        for reached in filler.reached(named[call.name])
    }
    cases: list[TvmCase] = []
    dropped = []
    for function in chosen:
        try:
            if stopped[function.name]:
                raise Unknown(stopped[function.name])
            found = _cases(function, filler, called_with.get(function.name, Counter()))
        except Unknown as reason:
            dropped.append((function, str(reason)))
            continue
        notes = []
        if function.kind == "relax":
            if any(call.in_branch for f in filler.reached(function) for call in f.calls):
                notes.append("only the branch of an `if` that its made-up inputs take is measured")
        elif function.name in optional:
            notes.append("its weight may be too high, since it counts both branches of an `if`")
        elif wholes and function.name not in called_with:
            notes.append("nothing calls it, so its weight is 1")
        cases += [replace(case, notes=(*case.notes, *notes)) for case in found]
    return cases, dropped


def _entry_functions(module: Module) -> list[Function]:
    """`main`, or without it each Relax function that no other calls."""
    functions = [function for function in module.functions if function.kind == "relax"]
    called = {
        call.name
        for function in functions
        for call in function.calls
        if call.kind == "function" and call.name != function.name
    }
    main = [function for function in functions if function.name == "main"]
    return main or [function for function in functions if function.name not in called]


def _check_dims(module: Module, chosen: list[Function], filler: Filler) -> None:
    dims = filler.dims
    known = {name for function in module.functions for name in symbols(function.parameters)}
    for name, size in dims.items():
        if name not in known:
            has = f"Its symbolic sizes are {', '.join(sorted(known))}" if known else "It has none"
            raise InputError(f"--dim {name}: {module.source} has no such symbolic size. {has}")
        if type(size) is not int or size < 0:
            raise InputError(f"--dim {name}={size!r} is not a whole number")
    unbound: dict[str, Function] = {}
    for function in chosen:
        sites = filler.called_with.get(function.name, [()])
        for name in symbols(function.parameters):
            if name not in dims and not all(name in dict(sizes) for sizes in sites):
                unbound.setdefault(name, function)
    if unbound:
        name, first = next(iter(unbound.items()))
        raise InputError(
            f"{module.source}:{first.line}: {first.name} has the symbolic size {name}, which has "
            f"no value. Add {' '.join(f'--dim {name}=SIZE' for name in unbound)}"
        )


def _cases(function: Function, filler: Filler, calls: Counter[Sizes]) -> list[TvmCase]:
    """One for each set of sizes that it is called with."""
    own = sorted({*symbols(function.parameters)})
    weights: Counter[Sizes] = Counter()
    guessed: dict[Sizes, set[str]] = {}
    for sizes, count in calls.items():
        given = {**filler.dims, **dict(sizes)}
        whole = tuple((name, given[name]) for name in own)
        weights[whole] += count
        guessed.setdefault(whole, set()).update(set(own) - dict(sizes).keys())
    cases = []
    for sizes, weight in weights.items():
        case = _case(function, filler.at(sizes), weight)
        notes = (
            f"{name} is taken from --dim, since the size that it is called with cannot be told"
            for name in sorted(guessed[sizes])
        )
        cases.append(replace(case, notes=(*case.notes, *notes)))
    return cases or [_case(function, filler, 1)]


def _case(function: Function, filler: Filler, weight: int) -> TvmCase:
    bound = ",".join(
        f"{name}={filler.dims[name]}" for name in sorted({*symbols(function.parameters)})
    )
    changed = set(filler.changed_by(function))
    notes: list[str] = []

    def code(value: Value, user: Function = function) -> str:
        if value.kind == "tuple":
            return f"({''.join(f'{code(member)}, ' for member in value.fields)})"
        if value.kind not in ("buffer", "tensor"):
            return _plain(value, filler.dims)
        values = filler.range_of(value, user)
        if values and values.guessed:
            notes.append(f"{value.name} is all zeros, since its valid values cannot be told")
        return _tensor(value, values, filler.dims)

    inputs = [Input(value.name, code(value), value in changed) for value in function.parameters]
    constants = [
        Constant(key, index, code(value, user))
        for (key, index), (value, user) in dict(_omitted_constants(function, filler)).items()
    ]
    if constants:
        notes.append("the dump omits its constants, so they are made up")
    return TvmCase(
        id=f"{function.name}[{bound}]" if bound else function.name,
        function=function,
        weight=weight,
        inputs=tuple(inputs),
        constants=tuple(constants),
        notes=tuple(notes),
    )


def _plain(value: Value, dims: Dims) -> str:
    if value.kind == "shape":
        return f"tvm.runtime.ShapeTuple({shape_of(value, dims)})"
    if value.kind != "scalar":
        raise Unknown(f"no input can be made for {value.name}: {value.annotation or 'no type'}")
    if "int" not in (value.dtype or ""):
        return "True" if value.dtype == "bool" else "1.0"
    if value.name not in dims:
        raise Unknown(f"the integer {value.name} has no value: make it a parameter of its own")
    return str(dims[value.name])


def _tensor(value: Value, values: Range | None, dims: Dims) -> str:
    if not _DTYPES.fullmatch(value.dtype or ""):
        raise Unknown(
            f"no values can be made for {value.name}, of dtype {value.dtype or 'unknown'}"
        )
    limits = f", {values.low}, {values.high}" if values else ""
    return f'tensor({shape_of(value, dims)}, "{value.dtype}"{limits})'


def _omitted_constants(
    function: Function, filler: Filler
) -> Iterator[tuple[tuple[str, int], tuple[Value, Function]]]:
    """Each constant that the dump leaves out, shaped like the parameter that it is handed to."""
    if function.kind == "prim_func":
        return
    assigned = (node for node in filler.module.tree.body if isinstance(node, ast.Assign))
    if any(dotted(node.targets[0]) == "metadata" for node in assigned):
        return
    for user in filler.reached(function):
        for node in in_order(user.node):
            if not (isinstance(node, ast.Subscript) and isinstance(node.value, ast.Subscript)):
                continue
            if dotted(node.value) != "metadata":
                continue
            key, index = string(node.value.slice), getattr(node.slice, "value", None)
            written = ast.unparse(node)
            uses = filler.uses(written, user)
            if key is None or type(index) is not int or not uses:
                raise Unknown(
                    f"TVM cannot build it without {written} (line {node.lineno}), a constant that "
                    "the dump omits. Make it a parameter, or print the module after LegalizeOps"
                )
            yield (key, index), (uses[0].parameter, uses[0].callee)


def check_buildable(module: Module) -> None:
    if module.cut:
        raise InputError(
            f"{module.source}:{module.cut.line}: {module.cut}, so TVM cannot build it. "
            "Save the whole module"
        )
    for function in module.functions:
        for node in in_order(function.node):
            if isinstance(node, ast.Call | ast.Subscript) and (sign := _old_dialect(node)):
                raise InputError(
                    f"{module.source}:{node.lineno}: TVM {OLDEST_TVM} and later cannot build this "
                    f"module, since {sign} belongs to an older dialect. Print it again with the "
                    f"TVM that will run it. `icount explain {module.source}` lists it as it is"
                )


def _obstacle(function: Function, defined: Container[str]) -> str | None:
    """What stops this function alone, and those that call it."""
    for call in function.calls:
        if call.kind in ("kernel", "function") and call.name not in defined:
            return f"{function.name} calls {call.name}, which the file does not define"
    for node in in_order(function.node):
        if isinstance(node, ast.Call) and last_name(node) in _ON_A_GPU:
            return f"{function.name} is scheduled for a GPU ({dotted(node)}, line {node.lineno})"
    return None


def _old_dialect(node: ast.Call | ast.Subscript) -> str | None:
    """Each sign is one that the parser of the oldest supported TVM refuses."""
    name = dotted(node)
    if name in ("T.block", "tir.block", "Tensor"):
        return f"`{name}`"
    if isinstance(node, ast.Subscript):
        return "`meta[...]`" if name == "meta" else None
    if last_name(node).startswith("call_") and any(w.arg == "out_sinfo" for w in node.keywords):
        return "`out_sinfo`"
    return None
