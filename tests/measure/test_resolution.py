"""Which times are too short to judge."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from icount.measure.side import Entry
from icount.measure.timing.rounds import _record
from icount.suite.case import Case, Snippet


@pytest.mark.parametrize(
    ("floors", "flagged"),
    [([9000, 20, 20], False), ([20, 20, 9000], False), ([9000, 9000, 20], True)],
)
def test_one_disturbed_process_does_not_put_a_case_below_the_resolution(floors, flagged):
    entry = Entry(Case("a", Path(), Snippet("pass", 1), ""))
    for floor in floors:
        _record(SimpleNamespace(entry=entry, calls=1, samples=[14_000.0], floor_ns=floor), 1, None)
    assert ("below_resolution" in entry.notes) == flagged
