"""The few operators that account for a change."""

from collections import defaultdict
from dataclasses import dataclass

from icount.metrics import INSTRUCTIONS
from icount.profile.frames import is_operator
from icount.profile.profile import Profile

_SHOWN = 3
_SMALLEST_SHARE = 0.001  # of the old count: two copies of one build differ by less


@dataclass(frozen=True)
class Cause:
    name: str
    """An operator, a layer such as `(bindings)`, or a Python function."""
    delta: float
    """In the unit of `metric`, for one call of the statement."""
    delta_calls: float
    function: str | None = None
    """The Python function to look at, with its file and line on the new side."""
    file: str | None = None
    line: int | None = None
    source: str | None = None
    """The text of that line."""
    what: str | None = None
    """What changed there, such as `now calls deepcopy` or `runs 200 times, was 20`."""
    metric: str = INSTRUCTIONS.name
    in_repository: bool = False
    """Whether `file` is below the root of a git repository, and not of an installed package."""


def top_causes(old: Profile, new: Profile) -> tuple[Cause, ...]:
    """An operator that is called more often is charged with all that it calls.

    One more `clone` then reads as `aten::clone`, not as the `copy_` and `empty_strided` inside it.
    """
    deltas: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for sign, profile in ((-1, old), (1, new)):
        for stack, (calls, own) in profile.stacks.items():
            deltas[stack][0] += sign * calls / profile.repeats
            deltas[stack][1] += sign * own / profile.repeats
    recalled = {s for s, (calls, _) in deltas.items() if calls and s and is_operator(s[-1])}
    causes: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for stack, (more_calls, more) in deltas.items():
        owner = next((stack[:n] for n in range(1, len(stack)) if stack[:n] in recalled), stack)
        cause = causes[owner[-1] if owner else new.root]
        cause[0] += more
        cause[1] += more_calls if owner == stack and stack in recalled else 0
    floor = _SMALLEST_SHARE * old.total / old.repeats
    ranked = sorted(causes.items(), key=lambda item: (-item[1][0], item[0]))[:_SHOWN]
    return tuple(Cause(name, own, calls) for name, (own, calls) in ranked if own > floor)
