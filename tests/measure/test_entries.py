"""All that is known about a case survives the way through a stored result."""

from pathlib import Path

import pytest

from icount.measure.side import Entry
from icount.results.run import Count, Process, Result
from icount.suite.case import Case, Snippet

CASE = Case("add", Path("suite.yaml"), Snippet("x + y", 1), "hash")
MEASURED = Entry(
    CASE,
    notes={"drift": "it drifts"},
    count=Count(per_call=10.0),
    processes=[Process(calls=3, samples_ns=[1.0, 2.0])],
    settled=True,
    seconds=1.5,
)


@pytest.mark.parametrize(
    "entry",
    [
        MEASURED,
        Entry(CASE),
        Entry(CASE, "failed", "ZeroDivisionError"),
        Entry(CASE, "skipped", "it needs cuda"),
        Entry(CASE, notes={"device": "GPU"}, processes=MEASURED.processes),
    ],
)
def test_restore_undoes_result(entry):
    restored = Entry(CASE)
    restored.restore(Result.model_validate_json(entry.result().model_dump_json()))
    assert restored == entry


def test_a_loners_family_is_its_id():
    assert CASE.family == "add"
