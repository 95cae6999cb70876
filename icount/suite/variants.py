"""The implementations of one benchmark, each with the keys that it inherits filled in."""

import ast
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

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


def reads_its_name(parts: Iterable[Code]) -> bool:
    """Only then does renaming a variant change what is measured."""
    nodes = (node for code in parts for node in ast.walk(code.parse()))
    return any(isinstance(node, ast.Name) and node.id == "variant" for node in nodes)
