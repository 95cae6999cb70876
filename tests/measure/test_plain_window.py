"""When calls that differ only in their times may be counted in a plain window."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from calls import STEADY, call
from icount.measure.counting.fork_engine import ForkEngine
from icount.measure.counting.sampling import later_calls
from icount.measure.counting.windows import Dumps
from icount.measure.probing import Behaviour
from icount.measure.side import Counted, Rehearsal
from icount.suite.case import Case, Snippet


@pytest.mark.parametrize(
    ("metric", "factor", "kept"),
    [
        ("instructions", 1.001, 1),
        ("instructions", 1.02, 50),
        ("cycles", 1.01, 1),
        ("cycles", 1.3, 50),
    ],
)
def test_the_whole_period_stands_where_any_of_its_figures_differs(metric, factor, kept):
    by_period = {
        1: Counted(call().counts),
        50: Counted(call(**{metric: STEADY[metric] * factor}).counts),
    }

    class Replaying(ForkEngine):
        def __init__(self):
            self._count = lambda rehearsal: by_period[rehearsal.behaviour.period]

    case = Case("a", Path(), Snippet("pass", 1), "")
    rehearsal = Rehearsal(case, "", behaviour=Behaviour(period=50, by_times=True))
    assert Replaying().count(rehearsal) == by_period[kept]


@pytest.mark.parametrize(("factor", "uneven"), [(1.011, False), (1.05, True)])
def test_times_that_noise_made_uneven_do_not_move_a_count(factor, uneven):
    """torch.rand(4, 4) refills its generator on every 39th call, which adds 1.1%."""
    by_kind = {
        False: Counted(call().counts),
        True: Counted(call(instructions=STEADY["instructions"] * factor).counts),
    }

    class Replaying(ForkEngine):
        def __init__(self):
            self._count = lambda rehearsal: by_kind[rehearsal.behaviour.uneven]

    case = Case("a", Path(), Snippet("pass", 1), "")
    rehearsal = Rehearsal(case, "", behaviour=Behaviour(uneven=True, by_times=True))
    assert Replaying().count(rehearsal) == by_kind[uneven]


@pytest.mark.parametrize(("third", "uneven"), [(78_567, False), (105_000, True)])
def test_calls_whose_raw_totals_differ_are_uneven_only_if_their_counts_do(third, uneven):
    """In one of a scripted module's calls, malloc's tidying up took the total from 90k to 117k."""
    counts = {Path("1"): 78_567, Path("2"): 78_567, Path("3"): third}
    windows = SimpleNamespace(
        threaded=False,
        one_at_a_time=lambda period: Dumps([[dump] for dump in counts], 1, steady=False),
        uneven=lambda singly, seconds: Dumps([list(counts)], 1, error=0.02),
    )
    case = Case("a", Path(), Snippet("pass", 1), "", before_each=Snippet("pass", 1))
    dumps = later_calls(windows, Rehearsal(case, ""), None, counts.get)
    assert dumps.steady
    assert (dumps.error is not None) == uneven
