"""Which times are too short to judge."""

from pathlib import Path

import pytest

from icount.measure.side import CaseState
from icount.measure.timing.rounds import with_timing
from icount.measure.timing.turns import Timed
from icount.results.run import Process
from icount.suite.case import Case, Snippet


@pytest.mark.parametrize(
    ("floors", "flagged"),
    [([9000, 20, 20], False), ([20, 20, 9000], False), ([9000, 9000, 20], True)],
)
def test_one_disturbed_process_does_not_put_a_case_below_the_resolution(floors, flagged):
    state = CaseState(Case("a", Path(), Snippet("pass", 1), ""))
    for floor in floors:
        state = with_timing(state, Timed(Process(samples_ns=[14_000.0]), floor), cores=1)
    assert state.result().noted("below_resolution") == flagged
