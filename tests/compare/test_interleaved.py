"""Verdicts on the times of an A/B."""

import random
import statistics

import pytest

import icount
from harness import RECORDED, cli, run_of
from icount.results.environment import Environment
from icount.results.run import Count, Note, Pairing, Process, Result, Timing


def ab(change, pairs, sd=0.005, counts=None):
    rng = random.Random(1)
    runs = []
    for index, (side, scale) in enumerate([("a", 1), ("b", 1 + change)]):
        medians = [1000 * scale * rng.lognormvariate(0, sd) for _ in range(pairs)]
        processes = [Process(samples_ns=[median] * 3) for median in medians]
        case = Result(
            id="x",
            time=Timing(median_ns=statistics.median(medians), processes=processes),
            instructions=counts and Count(per_call=float(counts[index])),
        )
        runs.append(run_of(case, pairing=Pairing(id="1", side=side, cases=1, max_pairs=40)))
    return runs


@pytest.mark.parametrize(
    ("change", "verdict", "code"),
    [(0, "unchanged", 0), (0.05, "regressed", 1), (-0.05, "improved", 0)],
)
def test_interleaved_time_gates_without_a_threshold(change, verdict, code):
    comparison = icount.compare_runs(*ab(change, 8))
    assert (comparison["x"].verdict, comparison.exit_code) == (verdict, code)
    assert comparison["x"].time.low < change < comparison["x"].time.high


def test_too_few_pairs_support_no_verdict_however_large_the_change():
    comparison = icount.compare_runs(*ab(1.0, 3))
    assert (comparison["x"].verdict, comparison.exit_code) == ("inconclusive", 3)
    assert "raise --budget" in comparison["x"].reason


def test_an_inconclusive_case_says_what_would_settle_it():
    reason = icount.compare_runs(*ab(0, 12, sd=0.04))["x"].reason
    assert "--threshold time=" in reason
    assert "after 12 pairs" in reason


def test_runs_of_two_different_abs_are_not_taken_for_pairs():
    old, new = ab(0.05, 8)
    other = new.model_copy(update={"pairing": new.pairing.model_copy(update={"id": "2"})})
    assert icount.compare_runs(old, other)["x"].time.method == "not judged"


def test_counts_and_time_that_disagree_are_pointed_out():
    case = icount.compare_runs(*ab(0.3, 8, counts=(100, 100)))["x"]
    assert case.verdict == "regressed"
    assert any("counts and time disagree" in note for note in case.notes)
    assert not icount.compare_runs(*ab(0.3, 8, counts=(100, 130)))["x"].notes


def test_a_recorded_ab_gives_its_verdicts_again_with_causes():
    outcome = cli("compare", RECORDED / "a.json", RECORDED / "b.json", "--format", "json")
    cases = {case["id"]: case for case in outcome.json()["cases"]}
    assert outcome.code == 1
    assert [cases[name]["verdict"] for name in ("train", "total", "fresh")] == [
        "regressed",
        "improved",
        "added",
    ]
    assert cases["total"]["time"]["verdict"] == "improved"
    assert cases["train"]["causes"][0]["name"] == "aten::clone"
    assert "very same code" not in outcome.err


def test_swapping_the_sides_mirrors_the_verdicts():
    comparison = icount.compare_runs(RECORDED / "b.json", RECORDED / "a.json", gate="counts")
    assert [comparison[name].verdict for name in ("train", "total")] == ["improved", "regressed"]


@pytest.mark.parametrize(
    ("change", "verdict"), [(0, "unchanged"), (1, "inconclusive"), (9, "regressed")]
)
def test_a_drifting_case_is_left_to_its_count_unless_its_time_rose(change, verdict):
    old, new = ab(change, 8, counts=(100, 100))
    new.cases[0].notes.append(Note(code="drift", text="it drifts"))
    assert icount.compare_runs(old, new)["x"].verdict == verdict


def test_a_regression_in_time_outranks_counts_that_are_not_comparable():
    old, new = ab(1, 8, counts=(100, 100))
    old, new = (
        run.model_copy(update={"environment": Environment(arch=arch)})
        for run, arch in ((old, "a"), (new, "b"))
    )
    assert icount.compare_runs(old, new).exit_code == 1


@pytest.mark.parametrize("change", [0, 0.015, 0.025, 0.04, 1.0])
def test_an_inconclusive_time_shows_no_interval_that_would_settle_it(change):
    for pairs in range(6, 41):
        old, new = ab(change, pairs, sd=0.015)
        among_many = {"pairing": new.pairing.model_copy(update={"cases": 50})}
        time = icount.compare_runs(old, new.model_copy(update=among_many))["x"].time
        if time.low is None:
            assert time.verdict == "inconclusive"
            continue
        within, beyond = time.low >= 1 / 1.02 - 1 and time.high <= 0.02, time.low > 0.02
        assert within == (time.verdict == "unchanged"), pairs
        assert time.verdict == "regressed" or not beyond, pairs
