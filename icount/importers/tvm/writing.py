"""Writes the cases of a module as a definition file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icount.importers.tvm.model import Function
from icount.results.reading import File, Kind

OLDEST_TVM = "0.27"
"""As in the `tvm` extra."""

TITLE = "# A TVM module, written by icount. The weight of a kernel is its number of calls."
GENERATED_SUITE = Kind(lambda file: file.head.startswith(TITLE.encode()), File.text)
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


def suite_text(cases: Sequence[TvmCase], folder: str, file: str) -> str:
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
    for case in cases:
        lines += _benchmark(case)
    return "\n".join(lines) + "\n"


def _benchmark(case: TvmCase) -> Iterator[str]:
    yield f'  "{case.id}":' if _YAML_WORDS.fullmatch(case.id) else f"  {case.id}:"
    yield "    setup: |"
    yield from (f"      {line}" for line in _setup(case))
    if any(given.changed for given in case.inputs):
        yield "    before_each: original.restore()"
    yield "    stmt: run(*inputs)"
    yield f"    requires: tvm>={OLDEST_TVM}"
    yield f"    weight: {case.weight}"
    yield f"    tags: [{case.tag}]"


def _setup(case: TvmCase) -> Iterator[str]:
    name = json.dumps(case.function.name, ensure_ascii=False)
    if case.notes:
        yield "module.note("
        yield from (f"    {json.dumps(note, ensure_ascii=False)}," for note in case.notes)
        yield ")"
    if case.constants:
        yield "metadata = {"
        for key in dict.fromkeys(constant.key for constant in case.constants):
            yield f"    {json.dumps(key)}: {{"
            yield from (f"        {c.place}: {c.code}," for c in case.constants if c.key == key)
            yield "    },"
        yield "}"
    yield f"run = module.compile({name}{', metadata' * bool(case.constants)})"
    yield "inputs = ("
    yield from (f"    {given.code},  # {given.name}" for given in case.inputs)
    yield ")"
    if changed := [f"inputs[{at}]" for at, given in enumerate(case.inputs) if given.changed]:
        yield f"original = saved({', '.join(changed)})"
