"""One benchmark written out as its cases."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from icount.suite import cpp, variants
from icount.suite.case import Backward, Case, Mode
from icount.suite.dead_code import first_unused
from icount.suite.faults import Fault, did_you_mean, quote
from icount.suite.fields import check_name
from icount.suite.hashing import definition_hash
from icount.suite.ids import brackets, format_value
from icount.suite.limits import MAX_ID_LENGTH
from icount.suite.model import Benchmark, Definitions
from icount.suite.nodes import Scalar
from icount.suite.params import Param
from icount.suite.snippets import Code
from icount.suite.variants import Implementation

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_DEFAULTS = {"mode": "eager", "backward": "False", "threads": "1"}
"""These join an id only where they differ."""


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
    check_name(line, name, "a benchmark")
    variants.check(line, benchmark)
    for each in variants.implementations(benchmark):
        _check(line, each, _imports(each, origin))
    found = list(_cases(name, line, benchmark, origin))
    sizes = Counter(family for family, _ in found)
    leaders = {family: case.id for family, case in reversed(found)}
    return [
        replace(case, leader=leaders[family]) if sizes[family] > 1 else case
        for family, case in found
    ]


def _imports(each: Implementation, origin: Origin) -> tuple[str, ...]:
    return tuple(dict.fromkeys(origin.definitions.imports + each.variant.imports))


def _cases(
    name: str, line: int, benchmark: Benchmark, origin: Origin
) -> Iterator[tuple[Hashable, Case]]:
    """Each with what its family has in common."""
    ways = [
        (form, imports, code, threads, form.labels(threads))
        for form in _forms(benchmark, origin.definitions.setup)
        for imports in [_imports(form.of, origin)]
        for code in [form.digest(imports)]
        for threads in benchmark.threads
    ]
    varying = {key for key in (*_DEFAULTS, "variant") if len({w.get(key) for *_, w in ways}) > 1}
    for row in benchmark.params.rows():
        if benchmark.cpp:
            _check_constants(row, benchmark.cpp.stmt.snippet.line)
        labels = {param.name: param.label for param in row}
        common = tuple(label for key, label in labels.items() if key != benchmark.variants_from)
        for form, imports, code, threads, way in ways:
            params, keys = {param.name: param.value for param in row}, form.of.keys
            unusual = {key: label for key, label in way.items() if label != _DEFAULTS.get(key)}
            suffix = brackets(labels | unusual)
            if len(name + suffix) > MAX_ID_LENGTH:
                raise Fault(
                    line,
                    f"the id {quote(name + suffix)} is over the limit of {MAX_ID_LENGTH:,} "
                    "characters: shorten the name, or build large data in `setup`",
                )
            aliases = dict.fromkeys(
                former
                for former in _aliases(form.of, labels, way, unusual, varying)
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


def _aliases(
    each: Implementation,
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
            known = {"variant": variants.OWN} | labels | way
            yield from _former_ids(alias, known, needed, brackets(labels | shown), alone)


def _check(line: int, each: Implementation, imports: tuple[str, ...]) -> None:
    benchmark = each.keys
    names = benchmark.params.names
    for module in imports:
        if (top := module.partition(".")[0]) in names:
            raise Fault(line, f"the parameter '{top}' hides the import '{module}': rename it")
    if benchmark.stmt and (any(benchmark.backward) or benchmark.modes != ("eager",)):
        _check_output(benchmark, benchmark.stmt)
    for alias in (*benchmark.aliases, *each.variant.aliases):
        if len(alias.text) > MAX_ID_LENGTH:
            raise Fault(alias.line, f"aliases: over the limit of {MAX_ID_LENGTH:,} characters")
        for placeholder in _PLACEHOLDER.findall(alias.text):
            if placeholder not in (
                known := [*names, *_DEFAULTS, *["variant"] * bool(benchmark.variants)]
            ):
                hint = did_you_mean(placeholder, known) or f"use one of {', '.join(known)}"
                raise Fault(alias.line, f"aliases: {{{placeholder}}} is not a parameter: {hint}")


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


def _check_constants(row: list[Param], line: int) -> None:
    for param in row:
        if not cpp.constant(param.name, param.value):
            raise Fault(
                line,
                f"cpp: C++ has no type for {param.name}={param.label[:100]}: "
                "use a number, a flag, a text, or a list of one of these",
            )


def _former_ids(
    alias: Scalar, labels: Mapping[str, str], needed: set[str], suffix: str, alone: bool
) -> list[str]:
    """A whole id must name all that is `needed` to tell this case from its usual sibling."""
    placeholders = set(_PLACEHOLDER.findall(alias.text))
    if alias.text.endswith("]") or placeholders:
        whole = _PLACEHOLDER.sub(lambda found: labels[found[1]], alias.text)
        return [whole] if needed <= placeholders else []
    # A former name. A lone case may also have been without parameters under it.
    return [alias.text + suffix, alias.text] if alone else [alias.text + suffix]
