"""One benchmark, checked as a whole and written out as its cases, with their former ids."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from icount.suite import cpp
from icount.suite.case import Backward, Case, Mode
from icount.suite.faults import MAX_ID_LENGTH, Fault, did_you_mean, quote
from icount.suite.identity import DEFAULT_LABELS, brackets, definition_hash, format_value
from icount.suite.model import Benchmark, Variant
from icount.suite.nodes import Scalar
from icount.suite.params import Param
from icount.suite.snippets import Code, first_unused

_OWN = "default"
"""The name of the benchmark's own `stmt` among its variants. It joins no id."""
# A variant's keys replace the benchmark's, or add to them.
_REPLACING = ("before_each", "context", "modes", "timeout")
_ADDING = ("requires", "tags")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class DefinitionFile:
    """What the benchmarks of one file share."""

    file: Path
    path: tuple[Path, ...]
    imports: tuple[str, ...]
    setup: Code | None
    teardown: Code | None = None


class _Implementation(NamedTuple):
    name: str | None
    """None for the benchmark's own statement."""
    keys: Benchmark
    """The benchmark's, with those of the variant merged in."""
    variant: Variant = Variant.model_construct()


@dataclass(frozen=True)
class _Program:
    """One implementation in one mode and pass: a case without its parameters and threads."""

    of: _Implementation
    mode: Mode
    backward: Backward
    imports: tuple[str, ...]
    setup: list[Code]
    stmt: Code
    before_each: Code | None
    context: Code | None = None
    teardown: tuple[Code, ...] = ()

    def labels(self, threads: int) -> dict[str, str]:
        named = {"variant": format_value(self.of.name)} if self.of.name else {}
        return {"mode": self.mode, "backward": str(self.backward), "threads": str(threads), **named}

    @cached_property
    def reads_variant(self) -> bool:
        if self.mode == "cpp" or not self.of.keys.has_variants:
            return False
        parts = (*self.setup, *self.teardown, self.stmt, self.before_each, self.context)
        return any(code.uses("variant") for code in parts if code)

    @cached_property
    def digest(self) -> str:
        return definition_hash(
            imports=self.imports,
            setup=[code.digest for code in self.setup],
            teardown=[code.digest for code in self.teardown],
            stmt=self.stmt.digest,
            before_each=self.before_each and self.before_each.digest,
            context=self.context and self.context.digest,
            cold=self.of.keys.cold,
            mode=self.mode != "eager" and self.mode,
            backward=self.backward,
            # Only then does renaming a variant change what is measured.
            variant=self.reads_variant and self.of.name,
        )


def case_count(benchmark: Benchmark, shared: DefinitionFile) -> int:
    return benchmark.params.count * len(benchmark.threads) * len(_programs(benchmark, shared))


def expand(name: str, line: int, benchmark: Benchmark, shared: DefinitionFile) -> list[Case]:
    """The cases that differ only in their variant and mode are a family."""
    _check_benchmark(name, line, benchmark, shared.imports)
    found = list(_cases(name, line, benchmark, shared))
    sizes = Counter(family for family, _ in found)
    leaders = {family: case.id for family, case in reversed(found)}
    return [
        replace(case, leader=leaders[family]) if sizes[family] > 1 else case
        for family, case in found
    ]


def _cases(
    name: str, line: int, benchmark: Benchmark, shared: DefinitionFile
) -> Iterator[tuple[Hashable, Case]]:
    """Each with what its family has in common."""
    ways = [
        (program, threads, program.labels(threads))
        for program in _programs(benchmark, shared)
        for threads in benchmark.threads
    ]
    varying = {
        key for key in (*DEFAULT_LABELS, "variant") if len({w.get(key) for *_, w in ways}) > 1
    }
    for row in benchmark.params.rows():
        if benchmark.cpp:
            _check_constants(row, benchmark.cpp.stmt.snippet.line)
        labels = {param.name: param.label for param in row}
        common = tuple(label for key, label in labels.items() if key != benchmark.variants_from)
        for program, threads, way in ways:
            params, keys = {param.name: param.value for param in row}, program.of.keys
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
                for former in _former_ids(program.of, labels, way, unusual, varying)
                if former != name + suffix
            )
            digest = definition_hash(code=program.digest, params=params, threads=threads)
            case = Case(
                id=name + suffix,
                file=shared.file,
                stmt=program.stmt.snippet,
                definition_hash=digest,
                params=params,
                setup=tuple(part.snippet for part in program.setup),
                teardown=tuple(part.snippet for part in program.teardown),
                before_each=program.before_each.snippet if program.before_each else None,
                context=program.context.snippet if program.context else None,
                imports=program.imports,
                path=shared.path,
                requires=keys.requires,
                threads=threads,
                mode=program.mode,
                backward=program.backward,
                cold=keys.cold,
                timeout=keys.timeout,
                tags=keys.tags,
                weight=keys.weight,
                aliases=tuple(aliases),
                thresholds=keys.threshold,
                variant=_variant_name(program.of, params),
                reads_variant=program.reads_variant,
                same_output=None if program.mode == "cpp" else keys.same_output,
            )
            yield (common, threads, program.backward), case


def _programs(benchmark: Benchmark, shared: DefinitionFile) -> list[_Program]:
    programs = []
    for each in _implementations(benchmark):
        keys, imports = each.keys, tuple(dict.fromkeys(shared.imports + each.variant.imports))
        if stmt := keys.stmt:
            setup = [code for code in (shared.setup, keys.setup, each.variant.setup) if code]
            teardown = tuple(filter(None, (shared.teardown, keys.teardown, each.variant.teardown)))
            rest = (keys.before_each, keys.context, teardown)
            programs += [
                _Program(each, mode, backward, imports, setup, stmt, *rest)
                for mode, backward in itertools.product(keys.modes, keys.backward)
            ]
        if native := keys.cpp:
            setup = [native.setup] if native.setup else []
            programs.append(
                _Program(each, "cpp", False, imports, setup, native.stmt, native.before_each)
            )
    return programs


def _implementations(benchmark: Benchmark) -> list[_Implementation]:
    """The benchmark's own `stmt` is one of them, unless it is there for variants to inherit."""
    variants = benchmark.variants
    inherited = any(variant.stmt is None for variant in variants.values())
    own = benchmark.model_copy(update={"stmt": None} if inherited else {})
    found = [
        _Implementation(name, _merged(benchmark, variant), variant)
        for name, variant in variants.items()
    ]
    if own.stmt:
        return [_Implementation(None, own), *found]
    return [*found, _Implementation(None, own)] if own.cpp else found


def _merged(benchmark: Benchmark, variant: Variant) -> Benchmark:
    keys = {key: getattr(variant, key) for key in _REPLACING if key in variant.model_fields_set}
    for key in _ADDING:
        keys[key] = tuple(dict.fromkeys(getattr(benchmark, key) + getattr(variant, key)))
    packages = tuple(module.partition(".")[0] for module in variant.imports)
    keys["stmt"] = variant.stmt or benchmark.stmt
    keys["requires"] = tuple(dict.fromkeys(keys["requires"] + packages))
    return benchmark.model_copy(update={**keys, "cpp": None})


def _variant_name(each: _Implementation, params: Mapping[str, Any]) -> str | None:
    """What `--reference` calls a case of it."""
    if each.keys.variants_from:
        value = params[each.keys.variants_from]
        return value if isinstance(value, str) else format_value(value)
    return each.name or (_OWN if each.keys.variants else None)


def _former_ids(
    each: _Implementation,
    labels: dict[str, str],
    way: dict[str, str],
    unusual: dict[str, str],
    varying: set[str],
) -> Iterator[str]:
    """A variant's own aliases name what was a benchmark without variants."""
    apart = {key: label for key, label in unusual.items() if key != "variant"}
    for aliases, shown in ((each.keys.aliases, unusual), (each.variant.aliases, apart)):
        needed = varying & shown.keys()
        alone = each.keys.params.count == 1 and not needed
        for alias in aliases:
            known = {"variant": _OWN} | labels | way
            yield from _written_out(alias, known, needed, brackets(labels | shown), alone)


def _written_out(
    alias: Scalar, labels: Mapping[str, str], needed: set[str], suffix: str, alone: bool
) -> list[str]:
    """A whole id must name all that is `needed` to tell this case from its usual sibling."""
    placeholders = set(_PLACEHOLDER.findall(alias.text))
    if alias.text.endswith("]") or placeholders:
        whole = _PLACEHOLDER.sub(lambda found: labels[found[1]], alias.text)
        return [whole] if needed <= placeholders else []
    # A former name. A lone case may also have been without parameters under it.
    return [alias.text + suffix, alias.text] if alone else [alias.text + suffix]


def _check_benchmark(name: str, line: int, benchmark: Benchmark, imports: tuple[str, ...]) -> None:
    """`imports` are those of its file."""
    _check_name(line, name, "a benchmark")
    for variant in benchmark.variants:
        _check_name(line, variant, "a variant")
    found = _implementations(benchmark)
    if _OWN in benchmark.variants and found[0].name is None:
        raise Fault(line, f"'{_OWN}' is the name of the benchmark's own `stmt`: rename the variant")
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


def _check_comparable(line: int, benchmark: Benchmark, found: list[_Implementation]) -> None:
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


def _check_implementation(line: int, each: _Implementation, imports: tuple[str, ...]) -> None:
    benchmark = each.keys
    names = benchmark.params.names
    for module in imports:
        if (top := module.partition(".")[0]) in names:
            raise Fault(line, f"the parameter '{top}' hides the import '{module}': rename it")
    if benchmark.stmt and (any(benchmark.backward) or benchmark.modes != ("eager",)):
        _check_output(benchmark, benchmark.stmt)
    _check_aliases(each)


def _check_output(benchmark: Benchmark, stmt: Code) -> None:
    tree, line = stmt.parse(), stmt.snippet.line
    if stmt.awaits and (modes := [mode for mode in benchmark.modes if mode != "eager"]):
        raise Fault(
            line,
            f"a statement cannot await in the mode `{modes[0]}`, which compiles a plain function: "
            "await in `setup` or `before_each`, or use the mode `eager`",
        )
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


def _check_constants(row: list[Param], line: int) -> None:
    for param in row:
        if not cpp.constant(param.name, param.value):
            raise Fault(
                line,
                f"cpp: C++ has no type for {param.name}={param.label[:100]}: "
                "use a number, a flag, a text, or a list of one of these",
            )


def _check_aliases(each: _Implementation) -> None:
    known = [*each.keys.params.names, *DEFAULT_LABELS, *["variant"] * bool(each.keys.variants)]
    for alias in (*each.keys.aliases, *each.variant.aliases):
        if len(alias.text) > MAX_ID_LENGTH:
            raise Fault(alias.line, f"aliases: over the limit of {MAX_ID_LENGTH:,} characters")
        for placeholder in _PLACEHOLDER.findall(alias.text):
            if placeholder not in known:
                hint = did_you_mean(placeholder, known) or f"use one of {', '.join(known)}"
                raise Fault(alias.line, f"aliases: {{{placeholder}}} is not a parameter: {hint}")
