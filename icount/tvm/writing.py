"""Writes the cases of a module as a definition file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icount.tvm.model import Function
from icount.tvm.obstacles import OLDEST_TVM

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
class Entry:
    id: str
    function: Function
    weight: int
    inputs: tuple[Input, ...]
    constants: tuple[Constant, ...]
    notes: tuple[str, ...]

    @property
    def tag(self) -> str:
        return "kernel" if self.function.kind == "prim_func" else "whole"


def suite_text(entries: Sequence[Entry], folder: str, file: str) -> str:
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


def _benchmark(entry: Entry) -> Iterator[str]:
    yield f'  "{entry.id}":' if _YAML_WORDS.fullmatch(entry.id) else f"  {entry.id}:"
    yield "    setup: |"
    yield from (f"      {line}" for line in _setup(entry))
    if any(given.changed for given in entry.inputs):
        yield "    before_each: original.restore()"
    yield "    stmt: run(*inputs)"
    yield f"    requires: tvm>={OLDEST_TVM}"
    yield f"    weight: {entry.weight}"
    yield f"    tags: [{entry.tag}]"


def _setup(entry: Entry) -> Iterator[str]:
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
