"""All that is known about a case survives the way through a stored result."""

import contextlib
from dataclasses import replace
from pathlib import Path

import pytest

import icount
from icount.measure.build import elsewhere
from icount.measure.resuming import resumed
from icount.measure.side import BuildFacts, CaseState, Side
from icount.measure.state import RunState
from icount.metrics import METRICS, Metric, Threshold
from icount.results.environment import Counting, Environment, Loaded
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


def test_any_exact_metric_goes_through_the_journal_into_a_resumed_run(monkeypatch, tmp_path):
    row = Metric(name="locks", unit="locks", exact=True, threshold=Threshold(10, "%"))
    monkeypatch.setitem(METRICS, row.name, row)
    counts = {**MEASURED.counts, "locks": Count(per_call=2.0)}
    fresh = Side.of(elsewhere(None, None), [CASE, replace(CASE, id="later")])
    counting = Counting(engine="torch", pricing="none")
    side = fresh.with_facts(BuildFacts(Environment(loaded=Loaded(), counting=counting)))
    with contextlib.closing(RunState([side], journals=[tmp_path / "journal"])) as state:
        state.record([("", CaseState(CASE, counts=counts))])
        state.record([("", replace(MEASURED, counts=counts))])
    earlier = icount.load_run(tmp_path / "journal")
    (again,), left = resumed([fresh], [earlier], icount.Options(engine="torch"))
    assert again.states["add"] == replace(MEASURED, counts=counts, reused=True)
    assert left.uncounted == left.untimed == {"later"}
    (again,), left = resumed([fresh], [earlier], icount.Options())
    assert again.states["add"] == replace(MEASURED, counts={}, notes=())
    assert (left.counted, left.uncounted, left.untimed) == ({"add"}, {"add", "later"}, {"later"})


def test_a_loners_family_is_its_id():
    assert CASE.family == "add"
