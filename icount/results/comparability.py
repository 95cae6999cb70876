"""What makes two measurements unfit to be compared, and what only deserves a warning."""

from typing import Protocol

from icount.results.environment import Environment
from icount.results.run import Result

# The notes under which a metric cannot be trusted to show that nothing got worse.
BLINDING_NOTES = {
    "instructions": ("child_process", "busy_thread"),
    "time": ("drift", "below_resolution"),
}
_MUST_AGREE = {
    "arch": "architectures",
    "counting.engine": "engines",
    "counting.pricing": "pricing versions",
    "counting.dispatch": "CPU dispatch levels",
}
_MOVES_COUNTS = {
    "libc": "libc",
    "python.version": "Python",
    "python.compiler": "Python's compiler",
    "counting.allocator": "Python's allocator",
    "valgrind": "Valgrind",
}
_MOVES_TIMES = {"cpu": "the CPU", "timing_dispatch": "the CPU dispatch level of the timings"}


class _Defined(Protocol):
    @property
    def definition(self) -> str | None: ...
    @property
    def threshold(self) -> str | None: ...


def own_threshold(old: _Defined, new: _Defined) -> str | None:
    """The new definition's. An old one counts only as the margin of an expected count."""
    return new.threshold or (None if old.definition else old.threshold)


def is_blind(result: Result, metric: str) -> bool:
    return any(note.code in BLINDING_NOTES[metric] for note in result.notes)


def why_counts_differ(old: Environment, new: Environment) -> str | None:
    found = _differences(old, new, _MUST_AGREE)
    return next((f"they come from different {what} ({a} and {b})" for what, a, b in found), None)


def why_not_comparable(old: Result, new: Result) -> str | None:
    if old.definition and new.definition and old.definition != new.definition:
        return "its definition was edited, so the sides ran different code"
    return None


def cautions(old: Environment, new: Environment, *, timed: bool) -> list[str]:
    watched = _MOVES_COUNTS | (_MOVES_TIMES if timed else {})
    return [
        f"{what} differs ({a} and {b}), which may account for some of any change"
        for what, a, b in _differences(old, new, watched)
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
    old: Environment, new: Environment, watched: dict[str, str]
) -> list[tuple[str, str, str]]:
    before, after = old.flattened(), new.flattened()
    return [
        (what, before[key], after[key])
        for key, what in watched.items()
        if key in before and key in after and before[key] != after[key]
    ]
