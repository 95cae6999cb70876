"""All that is known about a case survives the way through a stored result."""

from pathlib import Path

import pytest

from icount.measure.side import CaseState
from icount.results.run import Count, Note, Process, Result
from icount.suite.case import Case, Snippet

CASE = Case("add", Path("suite.yaml"), Snippet("x + y", 1), "hash")
MEASURED = CaseState(
    CASE,
    notes=(Note(code="drift", text="it drifts"),),
    counts={"instructions": Count(per_call=10.0)},
    processes=(Process(calls=3, samples_ns=[1.0, 2.0]),),
    settled=True,
    seconds=1.5,
)


@pytest.mark.parametrize(
    "state",
    [
        MEASURED,
        CaseState(CASE),
        CaseState(CASE, "failed", "ZeroDivisionError"),
        CaseState(CASE, "skipped", "it needs cuda"),
        CaseState(CASE, notes=(Note(code="device", text="GPU"),), processes=MEASURED.processes),
    ],
)
def test_a_result_gives_back_the_state_that_it_was_made_of(state):
    stored = Result.model_validate_json(state.result().model_dump_json())
    assert CaseState.of(CASE, stored) == state


def test_a_loners_family_is_its_id():
    assert CASE.family == "add"
