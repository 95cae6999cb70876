"""One benchmark, checked as a whole and written out as its cases."""

import ast
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from icount.suite import cpp, variants
from icount.suite.case import Backward, Case, Mode
from icount.suite.faults import MAX_ID_LENGTH, Fault, quote
from icount.suite.identity import DEFAULT_LABELS, brackets, definition_hash, format_value
from icount.suite.model import Benchmark, Definitions
from icount.suite.params import Param
from icount.suite.snippets import Code, first_unused
from icount.suite.variants import OWN, Implementation, former_ids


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
    variants.check(each)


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


@dataclass(frozen=True)
class Origin:
    """What the benchmarks of one file share."""

    file: Path
    path: tuple[Path, ...]
    definitions: Definitions


class _Form(NamedTuple):
    """One way to run a benchmark, with the code that it takes."""

    of: Implementation
    mode: Mode
    backward: Backward
    stmt: Code
    setup: list[Code]
    before_each: Code | None
    context: Code | None = None

    def labels(self, threads: int) -> dict[str, str]:
        named = {"variant": format_value(self.of.name)} if self.of.name else {}
        return {"mode": self.mode, "backward": str(self.backward), "threads": str(threads), **named}

    def digest(self, imports: tuple[str, ...]) -> str:
        parts = filter(None, (*self.setup, self.stmt, self.before_each, self.context))
        return definition_hash(
            imports=imports,
            setup=[code.digest for code in self.setup],
            stmt=self.stmt.digest,
            before_each=self.before_each and self.before_each.digest,
            context=self.context and self.context.digest,
            cold=self.of.keys.cold,
            mode=self.mode != "eager" and self.mode,
            backward=self.backward,
            variant=self.of.name and variants.reads_its_name(parts) and self.of.name,
        )


def case_count(benchmark: Benchmark) -> int:
    return benchmark.params.count * len(benchmark.threads) * len(_forms(benchmark, None))


def _forms(benchmark: Benchmark, shared_setup: Code | None) -> list[_Form]:
    forms = []
    for each in variants.implementations(benchmark):
        keys = each.keys
        if keys.stmt:
            setup = [code for code in (shared_setup, keys.setup, each.variant.setup) if code]
            forms += [
                _Form(each, mode, backward, keys.stmt, setup, keys.before_each, keys.context)
                for mode, backward in itertools.product(keys.modes, keys.backward)
            ]
        if native := keys.cpp:
            setup = [native.setup] if native.setup else []
            forms.append(_Form(each, "cpp", False, native.stmt, setup, native.before_each))
    return forms


def expand(name: str, line: int, benchmark: Benchmark, origin: Origin) -> list[Case]:
    """The cases that differ only in their variant and mode are a family."""
    check_benchmark(name, line, benchmark, origin.definitions.imports)
    found = list(_cases(name, line, benchmark, origin))
    sizes = Counter(family for family, _ in found)
    leaders = {family: case.id for family, case in reversed(found)}
    return [
        replace(case, leader=leaders[family]) if sizes[family] > 1 else case
        for family, case in found
    ]


def _cases(
    name: str, line: int, benchmark: Benchmark, origin: Origin
) -> Iterator[tuple[Hashable, Case]]:
    """Each with what its family has in common."""
    ways = [
        (form, imports, code, threads, form.labels(threads))
        for form in _forms(benchmark, origin.definitions.setup)
        for imports in [tuple(dict.fromkeys(origin.definitions.imports + form.of.variant.imports))]
        for code in [form.digest(imports)]
        for threads in benchmark.threads
    ]
    varying = {
        key for key in (*DEFAULT_LABELS, "variant") if len({w.get(key) for *_, w in ways}) > 1
    }
    for row in benchmark.params.rows():
        if benchmark.cpp:
            check_constants(row, benchmark.cpp.stmt.snippet.line)
        labels = {param.name: param.label for param in row}
        common = tuple(label for key, label in labels.items() if key != benchmark.variants_from)
        for form, imports, code, threads, way in ways:
            params, keys = {param.name: param.value for param in row}, form.of.keys
            unusual = {key: label for key, label in way.items() if label != DEFAULT_LABELS.get(key)}
            suffix = brackets(labels | unusual)
            if len(name + suffix) > MAX_ID_LENGTH:
                raise Fault(
                    line,
                    f"the id {quote(name + suffix)} is over the limit of {MAX_ID_LENGTH:,} "
                    "characters: shorten the name, or build large data in `setup`",
                )
            aliases = dict.fromkeys(
                former
                for former in former_ids(form.of, labels, way, unusual, varying)
                if former != name + suffix
            )
            case = Case(
                id=name + suffix,
                file=origin.file,
                stmt=form.stmt.snippet,
                definition_hash=definition_hash(code=code, params=params, threads=threads),
                params=params,
                setup=tuple(part.snippet for part in form.setup),
                before_each=form.before_each.snippet if form.before_each else None,
                context=form.context.snippet if form.context else None,
                imports=imports,
                path=origin.path,
                requires=keys.requires,
                threads=threads,
                mode=form.mode,
                backward=form.backward,
                cold=keys.cold,
                timeout=keys.timeout,
                tags=keys.tags,
                weight=keys.weight,
                aliases=tuple(aliases),
                thresholds=keys.threshold,
                variant=variants.name_of(form.of, params),
                same_output=None if form.mode == "cpp" else keys.same_output,
            )
            yield (common, threads, form.backward), case
