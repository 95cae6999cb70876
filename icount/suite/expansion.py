"""One benchmark written out as its cases."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from icount.suite import cpp
from icount.suite.case import Backward, Case, Mode
from icount.suite.dead_code import first_unused
from icount.suite.faults import Fault, did_you_mean, quote
from icount.suite.hashing import definition_hash
from icount.suite.ids import brackets
from icount.suite.limits import MAX_ID_LENGTH
from icount.suite.model import Benchmark, Definitions
from icount.suite.nodes import Scalar
from icount.suite.params import Param
from icount.suite.snippets import Code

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

    mode: Mode
    backward: Backward
    stmt: Code
    setup: list[Code]
    before_each: Code | None
    context: Code | None = None


def case_count(benchmark: Benchmark) -> int:
    return benchmark.params.count * len(benchmark.threads) * len(_forms(benchmark, None))


def _forms(benchmark: Benchmark, shared_setup: Code | None) -> list[_Form]:
    forms = []
    if benchmark.stmt:
        setup = [code for code in (shared_setup, benchmark.setup) if code]
        forms += [
            _Form(mode, backward, benchmark.stmt, setup, benchmark.before_each, benchmark.context)
            for mode, backward in itertools.product(benchmark.modes, benchmark.backward)
        ]
    if native := benchmark.cpp:
        setup = [native.setup] if native.setup else []
        forms.append(_Form("cpp", False, native.stmt, setup, native.before_each))
    return forms


def expand(name: str, line: int, benchmark: Benchmark, origin: Origin) -> Iterator[Case]:
    imports = origin.definitions.imports
    _check(name, line, benchmark, imports)
    forms = _forms(benchmark, origin.definitions.setup)
    hashes = [
        definition_hash(
            imports=imports,
            setup=[code.digest for code in form.setup],
            stmt=form.stmt.digest,
            before_each=form.before_each and form.before_each.digest,
            context=form.context and form.context.digest,
            cold=benchmark.cold,
            mode=form.mode != "eager" and form.mode,
            backward=form.backward,
        )
        for form in forms
    ]
    ways = [
        (form, code, threads, dict(zip(_DEFAULTS, map(str, (*form[:2], threads)), strict=True)))
        for form, code in zip(forms, hashes, strict=True)
        for threads in benchmark.threads
    ]
    varying = {key for key in _DEFAULTS if len({way[key] for *_, way in ways}) > 1}
    for row in benchmark.params.rows():
        if benchmark.cpp:
            _check_constants(row, benchmark.cpp.stmt.snippet.line)
        for form, code, threads, way in ways:
            params = {param.name: param.value for param in row}
            labels = {param.name: param.label for param in row}
            unusual = {key: label for key, label in way.items() if label != _DEFAULTS[key]}
            suffix = brackets(labels | unusual)
            if len(name + suffix) > MAX_ID_LENGTH:
                raise Fault(
                    line,
                    f"the id {quote(name + suffix)} is over the limit of {MAX_ID_LENGTH:,} "
                    "characters: shorten the name, or build large data in `setup`",
                )
            needed = varying & unusual.keys()
            alone = benchmark.params.count == 1 and not needed
            aliases = dict.fromkeys(
                former
                for alias in benchmark.aliases
                for former in _former_ids(alias, labels | way, needed, suffix, alone)
                if former != name + suffix
            )
            yield Case(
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
                requires=benchmark.requires,
                threads=threads,
                mode=form.mode,
                backward=form.backward,
                cold=benchmark.cold,
                timeout=benchmark.timeout,
                tags=benchmark.tags,
                weight=benchmark.weight,
                aliases=tuple(aliases),
                thresholds=benchmark.threshold,
            )


def _check(name: str, line: int, benchmark: Benchmark, imports: tuple[str, ...]) -> None:
    if not name or name != name.strip() or not name.isprintable():
        raise Fault(
            line,
            f"{quote(name)} cannot name a benchmark: use visible characters, "
            "with no space at either end",
        )
    names = benchmark.params.names
    for module in imports:
        if (top := module.partition(".")[0]) in names:
            raise Fault(line, f"the parameter '{top}' hides the import '{module}': rename it")
    if benchmark.stmt and (any(benchmark.backward) or benchmark.modes != ("eager",)):
        _check_output(benchmark, benchmark.stmt)
    for alias in benchmark.aliases:
        if len(alias.text) > MAX_ID_LENGTH:
            raise Fault(alias.line, f"aliases: over the limit of {MAX_ID_LENGTH:,} characters")
        for placeholder in _PLACEHOLDER.findall(alias.text):
            if placeholder not in (known := [*names, *_DEFAULTS]):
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
