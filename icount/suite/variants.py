"""The implementations of one benchmark, each with the keys that it inherits filled in."""

import ast
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from icount.suite.faults import Fault
from icount.suite.fields import check_name
from icount.suite.ids import format_value
from icount.suite.model import Benchmark, Variant
from icount.suite.snippets import Code

OWN = "default"
"""The name of the benchmark's own `stmt` among its variants. It joins no id."""
_REPLACING = ("before_each", "context", "modes", "timeout")
_ADDING = ("requires", "tags")


class Implementation(NamedTuple):
    name: str | None
    """None for the benchmark's own statement."""
    keys: Benchmark
    variant: Variant = Variant.model_construct()


def implementations(benchmark: Benchmark) -> list[Implementation]:
    """The benchmark's own `stmt` is one of them, unless it is there for variants to inherit."""
    variants = benchmark.variants
    inherited = any(variant.stmt is None for variant in variants.values())
    own = benchmark.model_copy(update={"stmt": None} if inherited else {})
    found = [
        Implementation(name, _merged(benchmark, variant), variant)
        for name, variant in variants.items()
    ]
    if own.stmt:
        return [Implementation(None, own), *found]
    return [*found, Implementation(None, own)] if own.cpp else found


def _merged(benchmark: Benchmark, variant: Variant) -> Benchmark:
    keys = {key: getattr(variant, key) for key in _REPLACING if key in variant.model_fields_set}
    for key in _ADDING:
        keys[key] = tuple(dict.fromkeys(getattr(benchmark, key) + getattr(variant, key)))
    packages = tuple(module.partition(".")[0] for module in variant.imports)
    keys["stmt"] = variant.stmt or benchmark.stmt
    keys["requires"] = tuple(dict.fromkeys(keys["requires"] + packages))
    return benchmark.model_copy(update={**keys, "cpp": None})


def name_of(each: Implementation, params: Mapping[str, Any]) -> str | None:
    """What `--reference` calls a case of it."""
    if each.keys.variants_from:
        value = params[each.keys.variants_from]
        return value if isinstance(value, str) else format_value(value)
    return each.name or (OWN if each.keys.variants else None)


def check(line: int, benchmark: Benchmark) -> None:
    found = implementations(benchmark)
    for name in benchmark.variants:
        check_name(line, name, "a variant")
    if OWN in benchmark.variants and found[0].name is None:
        raise Fault(line, f"'{OWN}' is the name of the benchmark's own `stmt`: rename the variant")
    if benchmark.same_output is None:
        return
    python = [each.keys for each in found if each.keys.stmt]
    if sum(len(keys.modes) for keys in python) < 2 and not benchmark.has_variants:
        raise Fault(line, "`same_output` has nothing to compare: add `variants`, or more `modes`")
    for stmt in filter(None, (keys.stmt for keys in python)):
        if not _has_output(stmt.parse().body[-1]):
            raise Fault(
                stmt.snippet.line,
                "`same_output` compares the statement's last expression, and there is none: "
                "end `stmt` with the output, as in `f(x, out); out`",
            )


def _has_output(last: ast.stmt) -> bool:
    return isinstance(last, ast.Expr | ast.Assign | ast.AugAssign)


def reads_its_name(parts: Iterable[Code]) -> bool:
    """Only then does renaming a variant change what is measured."""
    nodes = (node for code in parts for node in ast.walk(code.parse()))
    return any(isinstance(node, ast.Name) and node.id == "variant" for node in nodes)
