"""Swapping the sides mirrors every verdict.

Failures, notes and raw counts are left out: each is meant to weigh more on one side.
"""

import random
import statistics

import pytest

import icount
from harness import run_of
from icount.results.run import Count, Pairing, Process, Result, Timing

MIRRORED = {
    "regressed": "improved",
    "improved": "regressed",
    "added": "removed",
    "removed": "added",
    "unchanged": "unchanged",
    "inconclusive": "inconclusive",
}
CASES = 60


def random_side(rng, side, repeats, paired):
    """Costs lie near 1,000, so that many a change is close to its threshold."""
    costs = {
        f"case{number}": 1000 * rng.choice([1, 1, rng.uniform(0.97, 1.03), rng.uniform(0.6, 1.6)])
        for number in range(CASES)
        if rng.random() < 0.9
    }
    pairing = Pairing(id="1", side=side, cases=CASES, max_pairs=40) if paired else None
    return [
        run_of(*(random_result(rng, id, cost) for id, cost in costs.items()), pairing=pairing)
        for _ in range(repeats)
    ]


def random_result(rng, id, cost):
    scatter = rng.choice([0.002, 0.05])
    medians = [cost * rng.lognormvariate(0, scatter) for _ in range(20)]
    processes = [Process(samples_ns=[median]) for median in medians]
    return Result(
        id=id,
        instructions=Count(per_call=float(round(cost)), spread=rng.choice([0.0, 0.0, 15.0])),
        time=Timing(median_ns=statistics.median(medians), processes=processes),
    )


@pytest.mark.parametrize("threshold", ["1%", "1.3x", "20instr,time=3%"])
@pytest.mark.parametrize("gate", ["counts", "time"])
@pytest.mark.parametrize(("repeats", "paired"), [(1, True), (1, False), (3, False)])
def test_swapping_the_sides_mirrors_every_verdict(repeats, paired, gate, threshold):
    rng = random.Random(f"{repeats} {paired} {gate} {threshold}")
    a, b = random_side(rng, "a", 1, paired), random_side(rng, "b", repeats, paired)
    forth = icount.compare_runs(a, b, gate=gate, threshold=threshold)
    back = icount.compare_runs(b, a, gate=gate, threshold=threshold)
    assert {c.id: MIRRORED[c.verdict] for c in forth.cases} == {c.id: c.verdict for c in back.cases}
    for case in forth.cases:
        mirrored = {name: MIRRORED[change.verdict] for name, change in case.changes.items()}
        assert mirrored == {name: c.verdict for name, c in back[case.id].changes.items()}
    assert len({case.verdict for case in forth.cases}) >= 4
