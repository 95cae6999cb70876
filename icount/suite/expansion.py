"""One benchmark written out as its cases."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from icount.suite.case import Case
from icount.suite.faults import Fault, did_you_mean, quote
from icount.suite.hashing import definition_hash
from icount.suite.ids import brackets
from icount.suite.limits import MAX_ID_LENGTH
from icount.suite.model import Benchmark, Definitions
from icount.suite.nodes import Scalar

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Origin:
    """What the benchmarks of one file share."""

    file: Path
    path: tuple[Path, ...]
    definitions: Definitions


def case_count(benchmark: Benchmark) -> int:
    return benchmark.params.count * len(benchmark.threads)


def expand(name: str, line: int, benchmark: Benchmark, origin: Origin) -> Iterator[Case]:
    imports = origin.definitions.imports
    _check(name, line, benchmark, imports)
    setups = [code for code in (origin.definitions.setup, benchmark.setup) if code]
    setup = tuple(code.snippet for code in setups)
    before_each, context = benchmark.before_each, benchmark.context
    shared_hash = definition_hash(
        imports=imports,
        setup=[code.digest for code in setups],
        stmt=benchmark.stmt.digest,
        before_each=before_each and before_each.digest,
        context=context and context.digest,
        cold=benchmark.cold,
    )
    alone = case_count(benchmark) == 1
    for row in benchmark.params.rows():
        for threads in benchmark.threads:
            params = {param.name: param.value for param in row}
            labels = {param.name: param.label for param in row}
            suffix = brackets(labels if threads == 1 else {**labels, "threads": str(threads)})
            if len(name + suffix) > MAX_ID_LENGTH:
                raise Fault(
                    line,
                    f"the id {quote(name + suffix)} is over the limit of {MAX_ID_LENGTH:,} "
                    "characters: shorten the name, or build large data in `setup`",
                )
            labels["threads"] = str(threads)
            aliases = dict.fromkeys(
                former
                for alias in benchmark.aliases
                for former in _former_ids(alias, labels, suffix, alone)
                if former != name + suffix
            )
            yield Case(
                id=name + suffix,
                file=origin.file,
                stmt=benchmark.stmt.snippet,
                definition_hash=definition_hash(code=shared_hash, params=params, threads=threads),
                params=params,
                setup=setup,
                before_each=before_each.snippet if before_each else None,
                context=context.snippet if context else None,
                imports=imports,
                path=origin.path,
                requires=benchmark.requires,
                threads=threads,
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
    for alias in benchmark.aliases:
        if len(alias.text) > MAX_ID_LENGTH:
            raise Fault(alias.line, f"aliases: over the limit of {MAX_ID_LENGTH:,} characters")
        for placeholder in _PLACEHOLDER.findall(alias.text):
            if placeholder not in (known := [*names, "threads"]):
                hint = did_you_mean(placeholder, known) or f"use one of {', '.join(known)}"
                raise Fault(alias.line, f"aliases: {{{placeholder}}} is not a parameter: {hint}")


def _former_ids(alias: Scalar, labels: Mapping[str, str], suffix: str, alone: bool) -> list[str]:
    if alias.text.endswith("]") or _PLACEHOLDER.search(alias.text):
        return [_PLACEHOLDER.sub(lambda found: labels[found[1]], alias.text)]
    # A former name. A lone case may also have been without parameters under it.
    return [alias.text + suffix, alias.text] if alone else [alias.text + suffix]
