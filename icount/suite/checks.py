"""The faults of a benchmark that no one key shows by itself."""

import ast

from icount.suite import aliases, cpp, variants
from icount.suite.dead_code import first_unused
from icount.suite.faults import Fault, quote
from icount.suite.model import Benchmark
from icount.suite.params import Param
from icount.suite.snippets import Code
from icount.suite.variants import OWN, Implementation


def check_benchmark(name: str, line: int, benchmark: Benchmark, imports: tuple[str, ...]) -> None:
    """`imports` are those of its file."""
    _check_name(line, name, "a benchmark")
    for variant in benchmark.variants:
        _check_name(line, variant, "a variant")
    found = variants.implementations(benchmark)
    if OWN in benchmark.variants and found[0].name is None:
        raise Fault(line, f"'{OWN}' is the name of the benchmark's own `stmt`: rename the variant")
    if benchmark.same_output is not None:
        _check_comparable(line, benchmark, found)
    for each in found:
        _check_implementation(line, each, imports + each.variant.imports)


def _check_name(line: int, name: str, what: str) -> None:
    if not name or name != name.strip() or not name.isprintable():
        raise Fault(
            line,
            f"{quote(name)} cannot name {what}: use visible characters, "
            "with no space at either end",
        )


def _check_comparable(line: int, benchmark: Benchmark, found: list[Implementation]) -> None:
    python = [each.keys for each in found if each.keys.stmt]
    if sum(len(keys.modes) for keys in python) < 2 and not benchmark.has_variants:
        raise Fault(line, "`same_output` has nothing to compare: add `variants`, or more `modes`")
    for stmt in filter(None, (keys.stmt for keys in python)):
        if not isinstance(stmt.parse().body[-1], ast.Expr | ast.Assign | ast.AugAssign):
            raise Fault(
                stmt.snippet.line,
                "`same_output` compares the statement's last expression, and there is none: "
                "end `stmt` with the output, as in `f(x, out); out`",
            )


def _check_implementation(line: int, each: Implementation, imports: tuple[str, ...]) -> None:
    benchmark = each.keys
    names = benchmark.params.names
    for module in imports:
        if (top := module.partition(".")[0]) in names:
            raise Fault(line, f"the parameter '{top}' hides the import '{module}': rename it")
    if benchmark.stmt and (any(benchmark.backward) or benchmark.modes != ("eager",)):
        _check_output(benchmark, benchmark.stmt)
    aliases.check(each)


def _check_output(benchmark: Benchmark, stmt: Code) -> None:
    tree, line = stmt.parse(), stmt.snippet.line
    if any(benchmark.backward) and not isinstance(tree.body[-1], ast.Expr):
        raise Fault(
            line,
            "`backward` starts from the statement's last expression, and there is none: "
            "end `stmt` with the output, as in `model(x)`",
        )
    if benchmark.modes != ("eager",) and (unused := first_unused(tree)):
        raise Fault(
            line + unused[0].lineno - 1,
            f"nothing uses {unused[1]}, so a compiler would drop that work: "
            "end `stmt` with an expression that holds every result, as in `a, b`",
        )


def check_constants(row: list[Param], line: int) -> None:
    for param in row:
        if not cpp.constant(param.name, param.value):
            raise Fault(
                line,
                f"cpp: C++ has no type for {param.name}={param.label[:100]}: "
                "use a number, a flag, a text, or a list of one of these",
            )
