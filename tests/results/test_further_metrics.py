"""How runs, journals and baselines hold a metric beyond instructions and time."""

import contextlib
import json

import pytest

import icount
from harness import result, run_of
from icount.metrics import METRICS, Metric, Threshold
from icount.results.baseline import format_baseline, parse_baseline
from icount.results.journal import Journal
from icount.results.run import Count, Process, Result, Timing

BASELINE = """icount baseline 2

environment

case a
  instructions 100
  calls 16
  locks 2.5 calls 8 spread 0.5
  stall_ns 40

case b
  locks 0

end
"""


@pytest.fixture(autouse=True)
def rows(monkeypatch):
    for name, unit, exact in [("locks", "locks", True), ("stall", "ns", False)]:
        row = Metric(name=name, unit=unit, exact=exact, threshold=Threshold(10, "%"))
        monkeypatch.setitem(METRICS, name, row)


def test_it_is_written_only_where_it_was_measured():
    cases = [
        Result(id="a", locks={"per_call": 2}, stall=None),
        Result(id="b", status="failed", locks={"per_call": 2}),
    ]
    a, b = json.loads(run_of(*cases).to_json())["cases"]
    assert cases[0].measurements == {"locks": Count(per_call=2)}
    assert (a["locks"]["per_call"], a["instructions"], "stall" in a) == (2, None, False)
    assert "locks" not in b


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"locks": {"per_call": -1}}, "locks.per_call"),
        ({"locks": {"per_call": 1e30}}, "locks.per_call is outside the limits"),
        ({"stall": {"per_call": 1}}, "stall.median_ns"),
    ],
)
def test_a_faulty_figure_is_refused_by_its_key(tmp_path, fields, said):
    path = tmp_path / "run.json"
    path.write_text(json.dumps({"format": 1, "environment": {}, "cases": [{"id": "a", **fields}]}))
    with pytest.raises(icount.InputError, match=said):
        icount.load_run(path)


def test_a_journal_writes_each_count_and_process_once(tmp_path):
    path, processes = tmp_path / "journal", []
    with contextlib.closing(Journal(path, run_of())) as journal:
        for sample in (11.5, 12.5, 13.5):
            processes = [*processes, Process(samples_ns=[sample])]
            stall = Timing(median_ns=1, processes=processes)
            run = run_of(result("a", 100, locks=Count(per_call=77.5), stall=stall))
            journal.add(run)
    assert icount.load_run(path) == run
    assert [path.read_text().count(figure) for figure in ("77.5", "11.5")] == [1, 1]


def test_it_takes_one_line_of_a_baseline():
    run = parse_baseline(BASELINE, "f")
    assert run["a"].measurements == {
        "instructions": Count(per_call=100, calls=16),
        "locks": Count(per_call=2.5, calls=8, spread=0.5),
        "stall": Timing(median_ns=40),
    }
    assert format_baseline(run) == BASELINE


@pytest.mark.parametrize(
    ("new", "said"),
    [
        ("spred 0.5", "f:8: unknown key 'spred': use raw, calls, spread"),
        ("spread", "f:8: 'spread' must be a plain number"),
        ("calls 4", "f:8: 'calls' is given twice"),
    ],
)
def test_a_fault_in_that_line_is_named(new, said):
    with pytest.raises(icount.InputError, match=said):
        parse_baseline(BASELINE.replace("spread 0.5", new), "f")


def test_a_row_gains_it_by_default_but_no_time(tmp_path):
    path, run = tmp_path / "f", run_of(result("a", 100, 7, locks=Count(per_call=2)))
    icount.update_baseline(path, run_of(result("a", 100)))
    icount.update_baseline(path, run)
    assert list(icount.load_run(path)["a"].measurements) == ["instructions", "locks"]
