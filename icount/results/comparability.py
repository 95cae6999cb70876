"""What makes two measurements unfit to be compared, and what only deserves a warning."""

import re
from collections.abc import Iterable, Mapping
from typing import Protocol

from icount.metrics import INSTRUCTIONS, METRICS
from icount.results.environment import Environment
from icount.results.run import Count, Result

OUTDATED = "an earlier icount counted one side, and missed part of what this one counts"

_PRICING = "counting.pricing"
# The second changed only the counts that it marks as `adjusted`.
_FIRST_PRICING, _SECOND_PRICING = "1", "2"
_UNPRICED = "none"  # --engine torch names no version, so its old side may always be of the first
_ABSOLUTE_PATH = re.compile(r"(?:^|(?<=[:=,\s]))/(?!/)[^:,]*?([^:,/]+\.so[.\d]*)?(?=[:,]|$)")

# How messages call the facts that metrics depend on. Any other goes by its key.
_MUST_MATCH_WORDS = {
    "arch": "architectures",
    "counting.engine": "engines",
    "counting.pricing": "pricing versions",
    "counting.dispatch": "CPU dispatch levels",
}
_MOVED_BY_WORDS = {
    "python.version": "Python",
    "python.compiler": "Python's compiler",
    "counting.allocator": "Python's allocator",
    "valgrind": "Valgrind",
    "cpu": "the CPU",
    "timing_dispatch": "the CPU dispatch level of the timings",
}


class _Defined(Protocol):
    @property
    def definition(self) -> str | None: ...
    @property
    def threshold(self) -> str | None: ...


def own_threshold(old: _Defined, new: _Defined) -> str | None:
    """The new definition's. An old one counts only as the margin of an expected count."""
    return new.threshold or (None if old.definition else old.threshold)


def why_environments_differ(old: Environment, new: Environment, metric: str) -> str | None:
    """Why no figure of this metric can be compared between them."""
    facts = METRICS[metric].must_match
    if side_of_first_pricing(old, new):
        facts = tuple(fact for fact in facts if fact != _PRICING)
    return _first_mismatch(old, new, facts)


def side_of_first_pricing(old: Environment, new: Environment) -> str | None:
    """`old` or `new`, where the other has the second. Then `is_outdated` decides for each case."""
    versions = tuple(side.counting and side.counting.pricing for side in (old, new))
    if versions in ((_FIRST_PRICING, _SECOND_PRICING), (_UNPRICED, _UNPRICED)):
        return "old"
    return "new" if versions == (_SECOND_PRICING, _FIRST_PRICING) else None


def is_outdated(first: Mapping[str, Count], second: Mapping[str, Count]) -> bool:
    """Whether a case's counts under the first pricing version cannot meet those of the second."""
    adjusted = any(count.adjusted for count in second.values())
    return adjusted and may_be_of_first_pricing(first)


def may_be_of_first_pricing(counts: Mapping[str, Count]) -> bool:
    """A baseline names the version of its oldest row. The first had only plain instructions."""
    return list(counts) == [INSTRUCTIONS.name] and not counts[INSTRUCTIONS.name].adjusted


def _first_mismatch(old: Environment, new: Environment, facts: Iterable[str]) -> str | None:
    for fact, a, b in _differences(old, new, facts):
        what = _MUST_MATCH_WORDS.get(fact, f"values of {fact}")
        return f"they come from different {what} ({a} and {b})"
    return None


def why_counts_differ(old: Environment, new: Environment) -> str | None:
    """Why they cannot be averaged: the first reason that any metric has."""
    return _first_mismatch(old, new, (fact for m in METRICS.values() for fact in m.must_match))


def why_baseline_differs(baseline: Environment, new: Environment) -> str | None:
    """Why it cannot take rows from such a run. It can from one of the next pricing version."""
    if side_of_first_pricing(baseline, new) != "old":
        return why_counts_differ(baseline, new)
    reasons = (why_environments_differ(baseline, new, name) for name in METRICS)
    return next(filter(None, reasons), None)


def portable(variables: Mapping[str, str]) -> dict[str, str]:
    """Without absolute paths, which differ on every machine. A library keeps its name."""
    return {
        name: _ABSOLUTE_PATH.sub(lambda path: f".../{path[1]}" if path[1] else "...", value)
        for name, value in sorted(variables.items())
    }


def other_variables(baseline: Environment, new: Environment) -> str | None:
    """A warning where `--env` is not what the baseline was made with, if both say."""
    if not (baseline.states_env and new.states_env):
        return None
    before, after = portable(baseline.env), portable(new.env)
    found = [
        f"{name} was {before.get(name, 'not given')} and is {after.get(name, 'not given')}"
        for name in sorted({name for name, _ in before.items() ^ after.items()})
    ]
    if not found:
        return None
    return (
        f"--env differs from the baseline's, which may account for any change: {'; '.join(found)}"
    )


def why_not_comparable(old: Result, new: Result) -> str | None:
    if old.definition and new.definition and old.definition != new.definition:
        return "its definition was edited, so the sides ran different code"
    return None


def cautions(old: Environment, new: Environment, *, timed: bool) -> list[str]:
    watched = (fact for m in METRICS.values() if m.exact or timed for fact in m.moved_by)
    return [
        f"{_MOVED_BY_WORDS.get(fact, fact)} differs ({a} and {b}), which may account for some of "
        "any change"
        for fact, a, b in _differences(old, new, dict.fromkeys(watched))
    ]


def same_code(old: Environment, new: Environment) -> str | None:
    """A warning where both sides of an A/B loaded the very same files."""
    if not ((old.loaded and new.loaded and old.python == new.python) or old.torch):
        return None
    if old.torch != new.torch or old.imports.keys() != new.imports.keys():
        return None
    # Not every package that a case loads is among its `imports`.
    if not old.torch and old.loaded and new.loaded and old.loaded.code != new.loaded.code:
        return None
    if any(origin.digest != new.imports[name].digest for name, origin in old.imports.items()):
        return None
    loaded = "".join(f", {name} from {origin.file}" for name, origin in new.imports.items())
    variables = sorted({name for name, _ in old.env.items() ^ new.env.items()})
    rest = f" Only {', '.join(variables)} differs." if variables else ""
    facts = old.flattened()
    base = f"torch from {facts.get('torch.file')}" if old.torch else facts.get("python.executable")
    return f"both sides run the very same code: {base}{loaded}.{rest}"


def _differences(
    old: Environment, new: Environment, facts: Iterable[str]
) -> list[tuple[str, str, str]]:
    before, after = old.flattened(), new.flattened()
    return [
        (key, before[key], after[key])
        for key in facts
        if key in before and key in after and before[key] != after[key]
    ]
