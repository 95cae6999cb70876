"""The implementations of one benchmark, and the ids that their cases used to have."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from icount.suite.faults import MAX_ID_LENGTH, Fault, did_you_mean
from icount.suite.identity import DEFAULT_LABELS, brackets, format_value
from icount.suite.model import Benchmark, Variant
from icount.suite.nodes import Scalar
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


_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def former_ids(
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
            known = {"variant": OWN} | labels | way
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


def check(each: Implementation) -> None:
    known = [*each.keys.params.names, *DEFAULT_LABELS, *["variant"] * bool(each.keys.variants)]
    for alias in (*each.keys.aliases, *each.variant.aliases):
        if len(alias.text) > MAX_ID_LENGTH:
            raise Fault(alias.line, f"aliases: over the limit of {MAX_ID_LENGTH:,} characters")
        for placeholder in _PLACEHOLDER.findall(alias.text):
            if placeholder not in known:
                hint = did_you_mean(placeholder, known) or f"use one of {', '.join(known)}"
                raise Fault(alias.line, f"aliases: {{{placeholder}}} is not a parameter: {hint}")
