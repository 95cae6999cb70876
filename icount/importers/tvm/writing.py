"""Writes the cases of a module as a definition file, and says what would stop TVM building one."""

import ast
import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icount.errors import InputError
from icount.importers.tvm.model import Function, Module, dotted, in_order, last_name

OLDEST_TVM = "0.27"
"""As in the `tvm` extra. Each sign of an old dialect below is one that its parser refuses."""

_ON_A_GPU = {"thread_binding", "launch_thread", "env_thread", "cta_id", "thread_id"}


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


def obstacle(function: Function, defined: Container[str]) -> str | None:
    """What stops this function alone, and those that call it."""
    for call in function.calls:
        if call.kind in ("kernel", "function") and call.name not in defined:
            return f"{function.name} calls {call.name}, which the file does not define"
    for node in in_order(function.node):
        if isinstance(node, ast.Call) and last_name(node) in _ON_A_GPU:
            return f"{function.name} is scheduled for a GPU ({dotted(node)}, line {node.lineno})"
    return None


def _old_dialect(node: ast.Call | ast.Subscript) -> str | None:
    name = dotted(node)
    if name in ("T.block", "tir.block", "Tensor"):
        return f"`{name}`"
    if isinstance(node, ast.Subscript):
        return "`meta[...]`" if name == "meta" else None
    if last_name(node).startswith("call_") and any(w.arg == "out_sinfo" for w in node.keywords):
        return "`out_sinfo`"
    return None


TITLE = "# A TVM module, written by icount. The weight of a kernel is its number of calls."
# AVX2 and FMA: the most that Valgrind runs, and what torch is held to when it is counted.
_X86 = "x86-64-v3"
_YAML_WORDS = re.compile("null|none|true|false|yes|no|on|off|inf|nan", re.IGNORECASE)


class Input(NamedTuple):
    name: str
    code: str
    changed: bool


class Constant(NamedTuple):
    key: str
    place: int
    code: str


@dataclass(frozen=True)
class TvmCase:
    id: str
    function: Function
    weight: int
    inputs: tuple[Input, ...]
    constants: tuple[Constant, ...]
    notes: tuple[str, ...]

    @property
    def tag(self) -> str:
        return "kernel" if self.function.kind == "prim_func" else "whole"


def suite_text(entries: Sequence[TvmCase], folder: str, file: str) -> str:
    """The module stays in its file and out of the cases' hashes: it is the code under test."""
    lines = [
        TITLE,
        "imports: [tvm]",
        f"path: [{json.dumps(folder, ensure_ascii=False)}]",
        "setup: |",
        "  from _icount_worker.tvmscript import Module, saved, tensor",
        f'  module = Module({json.dumps(file)}, x86="{_X86}")',
        "",
        "benchmarks:",
    ]
    for entry in entries:
        lines += _benchmark(entry)
    return "\n".join(lines) + "\n"


def _benchmark(entry: TvmCase) -> Iterator[str]:
    yield f'  "{entry.id}":' if _YAML_WORDS.fullmatch(entry.id) else f"  {entry.id}:"
    yield "    setup: |"
    yield from (f"      {line}" for line in _setup(entry))
    if any(given.changed for given in entry.inputs):
        yield "    before_each: original.restore()"
    yield "    stmt: run(*inputs)"
    yield f"    requires: tvm>={OLDEST_TVM}"
    yield f"    weight: {entry.weight}"
    yield f"    tags: [{entry.tag}]"


def _setup(entry: TvmCase) -> Iterator[str]:
    name = json.dumps(entry.function.name, ensure_ascii=False)
    if entry.notes:
        yield "module.note("
        yield from (f"    {json.dumps(note, ensure_ascii=False)}," for note in entry.notes)
        yield ")"
    if entry.constants:
        yield "metadata = {"
        for key in dict.fromkeys(constant.key for constant in entry.constants):
            yield f"    {json.dumps(key)}: {{"
            yield from (f"        {c.place}: {c.code}," for c in entry.constants if c.key == key)
            yield "    },"
        yield "}"
    yield f"run = module.compile({name}{', metadata' * bool(entry.constants)})"
    yield "inputs = ("
    yield from (f"    {given.code},  # {given.name}" for given in entry.inputs)
    yield ")"
    if changed := [f"inputs[{at}]" for at, given in enumerate(entry.inputs) if given.changed]:
        yield f"original = saved({', '.join(changed)})"
