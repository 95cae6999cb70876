"""Costs that lie outside a short window of warm calls, under real Valgrind."""

import pytest

import icount

pytestmark = pytest.mark.slow

STEADY = "periodic[extra=0,period=10,phase=0]"
TENTH = "periodic[extra=1000,period=10,phase=0]"
THOUSANDTH = "periodic[extra=100000,period=1000,phase=0]"


@pytest.fixture
def find(counted):
    """A case by its id, with the parameters in any order."""

    def parts(id):
        return sorted(id.replace("[", ",").rstrip("]").split(","))

    return lambda id: next(case for case in counted.cases if parts(case.id) == parts(id))


@pytest.fixture
def compared(as_change, find):
    return lambda old, new: icount.compare_runs(*as_change(find(old).id, find(new).id))["case"]


@pytest.mark.parametrize(
    ("old", "new", "metric"),
    [
        (STEADY, TENTH, "instructions"),
        (STEADY, THOUSANDTH, "instructions"),
        ("periodic_and_restored[extra=0]", "periodic_and_restored[extra=7000]", "instructions"),
        ("by_chance[extra=300]", "by_chance[extra=1200]", "instructions"),
        ("garbage[cycles=False,others=0]", "garbage[cycles=True,others=0]", "instructions"),
        ("sleeps[worse=False]", "sleeps[worse=True]", "waits"),
        ("leaks[worse=False]", "leaks[worse=True]", "kept_bytes"),
        ("holds[n=100000]", "holds[n=1000000]", "peak_bytes"),
        ("walks[worse=False]", "walks[worse=True]", "cycles"),
        ("lazy_table[n=10]", "lazy_table[n=50000]", "first_call"),
        ("coroutine[n=1]", "coroutine[n=3]", "instructions"),
        ("used_up[n=10]", "used_up[n=100]", "first_call"),
    ],
)
def test_a_hidden_cost_is_a_regression(compared, old, new, metric):
    case = compared(old, new)
    assert (case.verdict, case.changes[metric].verdict) == ("regressed", "regressed")


def test_rare_work_counts_as_its_mean_in_any_phase(find):
    def count(id):
        return find(id).figure("instructions")

    a_step = (count(TENTH) - count(STEADY)) / 100  # both add 100 steps a call
    assert 30 < a_step < 400
    assert (count(THOUSANDTH) - count(STEADY)) / 100 == pytest.approx(a_step, rel=0.3)
    shifted = THOUSANDTH.replace("phase=0", "phase=371")
    assert count(shifted) == pytest.approx(count(THOUSANDTH), rel=0.001)
    assert find(THOUSANDTH).instructions.calls == 1000


def test_before_each_stays_out_of_a_period(find):
    assert find("periodic_and_restored[extra=0]").figure("instructions") < 20_000


def test_uneven_calls_get_their_mean_and_a_spread(find):
    case = find("by_chance[extra=1200]")
    assert case.noted("unsteady")
    assert 0 < case.instructions.spread < case.instructions.per_call / 2


def test_collecting_costs_the_same_however_much_the_set_up_made(find):
    alone, crowded = (find(f"garbage[cycles=True,others={n}]") for n in (0, 20000))
    assert crowded.figure("instructions") == pytest.approx(alone.figure("instructions"), rel=0.002)


def test_only_a_case_that_needs_it_is_counted_another_way(counted, find):
    assert [id for id in ("add", "mlp", "restored") if counted[id].instructions.adjusted] == []
    assert find(TENTH).instructions.adjusted == ["period"]
    assert find("garbage[cycles=True,others=0]").instructions.adjusted == ["garbage"]


def test_an_awaited_statement_counts_its_work_and_not_the_event_loop(counted):
    extra = counted["awaits"].figure("instructions") - counted["plain_total"].figure("instructions")
    assert 0 < extra < 1500


@pytest.mark.parametrize(
    ("id", "note"),
    [
        ("unstarted", "never_started"),
        ("used_up[n=10]", "spent_input"),
        ("later_call", "memoised"),
        ("deadline", "clock"),
        ("flushed", "flush_to_zero"),
    ],
)
def test_a_count_that_cannot_be_trusted_clears_nothing(counted, compared, id, note):
    assert counted[id].noted(note)
    assert compared(id, id).verdict == "inconclusive"


def test_a_throttle_does_not_move_the_count(counted):
    one, other = (counted[f"throttled[copy={n}]"] for n in (1, 2))
    assert one.instructions.adjusted == ["clock"]
    assert one.figure("instructions") == pytest.approx(other.figure("instructions"), rel=0.001)


def test_spinning_threads_raise_no_false_alarm(compared):
    one, other = (f"blas[copy={n},threads=2]" for n in (1, 2))
    assert compared(one, other).verdict in ("unchanged", "inconclusive")
