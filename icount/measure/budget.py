"""How long the timing may take where the user has not said."""

from collections.abc import Sequence

from icount.measure.source import compiler
from icount.suite import Case

# By the number of sides, as (seconds, seconds a case). They let small cases reach a verdict.
_BUDGETS = {1: (30, 1), 2: (90, 5)}
_COMPILING = 40  # more for each side of a case that compiles, as it does in every process


def default_budget(cases: Sequence[Case], sides: int) -> float:
    base, each = _BUDGETS[sides]
    compiling = sides * sum(compiler(case) == "inductor" for case in cases)
    return base + each * len(cases) + _COMPILING * compiling
