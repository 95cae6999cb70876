"""From the `aliases` of a benchmark to the ids that each of its cases used to have."""

import re
from collections.abc import Iterator, Mapping

from icount.suite import variants
from icount.suite.faults import Fault, did_you_mean
from icount.suite.ids import DEFAULT_LABELS, brackets
from icount.suite.limits import MAX_ID_LENGTH
from icount.suite.nodes import Scalar
from icount.suite.variants import Implementation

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
            known = {"variant": variants.OWN} | labels | way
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
