"""How a metric beyond instructions and time is gated and judged."""

import pytest

import icount
from harness import result, run_of
from icount.compare.policy import gated_metrics, parse_gate
from icount.metrics import METRICS, Metric, Threshold
from icount.results.notes import make_note


@pytest.fixture(autouse=True)
def locks(monkeypatch):
    row = Metric(
        name="locks", unit="locks", exact=True, threshold=Threshold(10, "%"), must_match=("libc",)
    )
    monkeypatch.setitem(METRICS, row.name, row)


def case(count, locks=None, id="a", **fields):
    return result(id, count, locks=locks and {"per_call": locks}, **fields)


@pytest.mark.parametrize(
    ("given", "metrics"),
    [
        (None, []),
        ([], []),
        ("counts", [name for name in [*METRICS, "locks"] if name != "time"]),
        ("time", ["time"]),
        ("both", [*METRICS, "locks"]),
        ("locks, time", ["time", "locks"]),
        (["locks", "instructions,locks"], ["instructions", "locks"]),
    ],
)
def test_a_gate_names_groups_or_metrics(given, metrics):
    assert gated_metrics(parse_gate(given)) == metrics


@pytest.mark.parametrize("option", [{"gate": "locks,lock"}, {"threshold": "lock=1%"}])
def test_an_unknown_metric_is_refused_with_the_known_ones(option):
    with pytest.raises(icount.InputError, match=r"'lock.*names no metric.*instructions.*locks"):
        icount.compare_runs(run_of(case(1)), run_of(case(1)), **option)


@pytest.mark.parametrize(
    ("new", "options", "verdict"),
    [
        ((100, 105), {}, "unchanged"),
        ((100, 105), {"threshold": "1%"}, "unchanged"),
        ((100, 105), {"threshold": "locks=1%"}, "regressed"),
        ((100, 50), {}, "improved"),
        ((50, 200), {}, "regressed"),
        ((50, 200), {"gate": "counts"}, "regressed"),
        ((50, 200), {"gate": "instructions"}, "improved"),
        ((200, 100), {"gate": ["locks"]}, "unchanged"),
    ],
)
def test_the_worst_metric_that_gates_decides(new, options, verdict):
    comparison = icount.compare_runs(run_of(case(100, 100)), run_of(case(*new)), **options)
    assert comparison["a"].verdict == verdict


def test_a_metric_that_one_side_lacks_is_left_out_with_one_warning():
    old = run_of(case(100), case(100, id="b"), case(100, id="c"))
    new = run_of(case(100, 5), case(100, 5, id="b"), case(100, id="c"))
    comparison = icount.compare_runs(old, new, gate="counts")
    assert comparison.exit_code == 0
    assert comparison.warnings == ("2 cases compared without locks, which a side lacks: a, b",)
    assert "locks" not in comparison.to_dict()["cases"][0]


def test_a_gate_on_a_metric_that_no_side_has_gives_no_answer():
    comparison = icount.compare_runs(run_of(case(100)), run_of(case(100)), gate="locks")
    assert (comparison.exit_code, len(comparison.warnings)) == (3, 1)
    assert "--gate locks needs a metric" in comparison["a"].reason


def test_its_own_facts_must_match():
    old, new = (run_of(case(100, 5), environment={"libc": libc}) for libc in ("2.36", "2.40"))
    compared = icount.compare_runs(old, new)["a"]
    assert compared.instructions.verdict == "unchanged"
    assert "different values of libc (2.36 and 2.40)" in compared.changes["locks"].reason
    with pytest.raises(icount.InputError, match=r"libc is 2\.36 and 2\.40"):
        icount.merge_runs([old, run_of(case(1, id="b"), environment=new.environment)])


def test_a_note_that_blinds_counts_blinds_it_too():
    new = run_of(case(100, 1, notes=[make_note("busy_thread")]))
    change = icount.compare_runs(run_of(case(100, 5)), new)["a"].changes["locks"]
    assert (change.verdict, change.method) == ("inconclusive", "not judged")
