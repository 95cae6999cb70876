"""Measure the error rates of change points by simulation, and fail if one misses its target.

The figures in the manual come from `python analysis/calibrate_changes.py`.
"""

import argparse
import math
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from calibrate import NOISES as PAIR_NOISES
from calibrate import Noise, normal, print_table, slow_mode
from icount_stats import Step, rank_steps, two_states
from icount_stats.inputs import Array

SD = 0.02
# The tests inside rank_steps spend 1.5%; the rest allows for the simulation's own error.
MOST_FALSE_ALARMS = 0.025


def sticky(rng: np.random.Generator, sd: float, count: int) -> Array:
    """AR(1): each error keeps half of the one before."""
    errors = normal(rng, sd, count)
    for index in range(1, count):
        errors[index] = errors[index - 1] / 2 + errors[index] * math.sqrt(3) / 2
    return errors


INDEPENDENT: dict[str, Noise] = {
    **{name: PAIR_NOISES[name] for name in ("normal", "t(3)", "contaminated")},
    "two states": lambda rng, sd, count: normal(rng, sd, count) + slow_mode(rng, count),
}
NOISES = {**INDEPENDENT, "autocorrelated": sticky}


class Scenario(NamedTuple):
    label: str
    length: int
    slowed: range = range(0)
    change: float = 0.0
    hit: Callable[[Array, range], bool] = lambda values, _: bool(rank_steps(values))


def _edges(values: Array, slowed: range) -> list[int]:
    return [edge for edge in (slowed.start, slowed.stop) if edge < len(values)]


def _holds(step: Step, edge: int) -> bool:
    return step.earliest <= edge <= step.latest


def in_range(values: Array, slowed: range) -> bool:
    steps = rank_steps(values)
    return all(any(_holds(step, edge) for step in steps) for edge in _edges(values, slowed))


def exactly(values: Array, slowed: range) -> bool:
    return [step.index for step in rank_steps(values)] == _edges(values, slowed)


def flagged(values: Array, _: range) -> bool:
    return two_states(values, 0.02) is not None


UNCHANGED = [Scenario(f"no change in {n}: any found", n) for n in (20, 100, 1000)]
SCENARIOS = [
    *UNCHANGED,
    Scenario("+2% halfway through 100: found", 100, range(50, 100), 0.02),
    Scenario("+5% halfway through 20: found", 20, range(10, 20), 0.05),
    Scenario("+5% halfway through 100: in the range", 100, range(50, 100), 0.05, in_range),
    Scenario("+10% halfway through 100: that commit alone", 100, range(50, 100), 0.1, exactly),
    Scenario("+10% in the last 5 of 100: in the range", 100, range(95, 100), 0.1, in_range),
    Scenario("+10% for 10 of 200: both ends in range", 200, range(90, 100), 0.1, in_range),
    Scenario("no change in 50: two states flagged", 50, hit=flagged),
]


def rate(scenario: Scenario, noise: Noise, trials: int, seed: int) -> float:
    rng = np.random.default_rng([seed, scenario.length])
    truth = np.ones(scenario.length)
    truth[scenario.slowed] += scenario.change
    series = (truth * np.exp(noise(rng, SD, scenario.length)) for _ in range(trials))
    return sum(scenario.hit(values, scenario.slowed) for values in series) / trials


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--series", type=int, default=2000, help="for each figure (default: 2000)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    if options.series < 1 or options.seed < 0:
        parser.error("--series must be positive, and --seed must not be negative")
    rows, missed = [["series", *NOISES]], []
    for scenario in SCENARIOS:
        rates = {
            name: rate(scenario, noise, options.series, options.seed)
            for name, noise in NOISES.items()
        }
        rows.append([scenario.label, *(f"{value:.1%}" for value in rates.values())])
        if scenario in UNCHANGED:
            over = (name for name in INDEPENDENT if rates[name] > MOST_FALSE_ALARMS)
            missed += [f"{scenario.label} ({name})" for name in over]
    print_table(rows)
    if missed:
        print(f"\nAbove {MOST_FALSE_ALARMS:.1%}: {'; '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
