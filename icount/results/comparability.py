"""What makes two measurements unfit to be compared, and what only deserves a warning."""

from collections.abc import Iterable
from typing import Protocol

from icount.metrics import METRICS
from icount.results.environment import Environment
from icount.results.run import Result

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
    for fact, a, b in _differences(old, new, METRICS[metric].must_match):
        what = _MUST_MATCH_WORDS.get(fact, f"values of {fact}")
        return f"they come from different {what} ({a} and {b})"
    return None


def why_counts_differ(old: Environment, new: Environment) -> str | None:
    """Why they cannot share a baseline: the first reason that any metric has."""
    return next(filter(None, (why_environments_differ(old, new, name) for name in METRICS)), None)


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
    if not old.torch or old.torch != new.torch or old.imports.keys() != new.imports.keys():
        return None
    if any(origin.digest != new.imports[name].digest for name, origin in old.imports.items()):
        return None
    loaded = "".join(f", {name} from {origin.file}" for name, origin in new.imports.items())
    variables = sorted({name for name, _ in old.env.items() ^ new.env.items()})
    rest = f" Only {', '.join(variables)} differs." if variables else ""
    return f"both sides run the very same code: torch from {old.torch.file}{loaded}.{rest}"


def _differences(
    old: Environment, new: Environment, facts: Iterable[str]
) -> list[tuple[str, str, str]]:
    before, after = old.flattened(), new.flattened()
    return [
        (key, before[key], after[key])
        for key in facts
        if key in before and key in after and before[key] != after[key]
    ]
