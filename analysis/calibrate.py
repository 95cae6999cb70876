"""Measure the error rates of icount_stats by simulation, and fail if one misses its target.

The figures in the docs come from `python analysis/calibrate.py --plot docs/images/calibration.png`.
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icount_stats import (
    DEFAULT_MAX_PAIRS,
    Verdict,
    is_futile,
    judge_pairs,
    looks,
    outliers,
    two_modes,
)
from icount_stats.inputs import Array

CASES = 20
THRESHOLD = 0.02
SD_RANGE = (0.008, 0.025)
CURVE = (0.0, 0.005, 0.01, 0.015, 0.02, 0.025, 0.03, 0.035, 0.04, 0.05)

# Takes the generator, the SD and a count, and gives so many errors of log(new/old).
# Contamination and modes come on top of that SD.
Noise = Callable[[np.random.Generator, float, int], Array]


def normal(rng: np.random.Generator, sd: float, count: int) -> Array:
    return rng.normal(0, sd, count)


def student(rng: np.random.Generator, sd: float, count: int) -> Array:
    return wide_student(rng, sd, count) / math.sqrt(3)


def wide_student(rng: np.random.Generator, sd: float, count: int) -> Array:
    """With `sd` as the scale of t(3), the true SD is 1.7 times that: beyond SD_RANGE."""
    return sd * rng.standard_t(3, count)


def contaminated(rng: np.random.Generator, sd: float, count: int) -> Array:
    """One pair in twenty is ten times as noisy."""
    return normal(rng, sd, count) * np.where(rng.random(count) < 0.05, 10, 1)


def slow_mode(rng: np.random.Generator, count: int) -> Array:
    """Three processes in ten run 10% slower."""
    return np.where(rng.random(count) < 0.3, math.log(1.1), 0.0)


def bimodal(rng: np.random.Generator, sd: float, count: int) -> Array:
    return normal(rng, sd, count) + slow_mode(rng, count) - slow_mode(rng, count)


IN_RANGE: dict[str, Noise] = {"normal": normal, "t(3)": student, "contaminated": contaminated}

# The last two are harsher than the procedure is sized for. They may cost power and pairs, which
# is shown without failing the run, but they must keep the targets for wrong verdicts.
NOISES: dict[str, Noise] = {**IN_RANGE, "wide t(3)": wide_student, "two modes": bimodal}


@dataclass(frozen=True)
class Rates:
    failed_suites: float
    regressed: float
    unchanged: float
    pairs: float
    spent: float
    """The pairs, as a share of those at the last look."""


@dataclass(frozen=True)
class Target:
    label: str
    change: float
    figure: str
    """A field of Rates."""
    at_most: bool
    bound: float
    noises: tuple[str, ...] = tuple(IN_RANGE)

    def met_by(self, value: float) -> bool:
        return value <= self.bound if self.at_most else value >= self.bound

    def show(self, value: float) -> str:
        return f"{value:.1f}" if self.figure == "pairs" else f"{value:.2%}"


TARGETS = (
    Target("identical: suites that fail", 0.0, "failed_suites", True, 0.005, tuple(NOISES)),
    Target("+1% everywhere: suites that fail", 0.01, "failed_suites", True, 0.025, tuple(NOISES)),
    Target("+3%: cases regressed", 0.03, "regressed", False, 0.92),
    Target("+5%: cases regressed", 0.05, "regressed", False, 0.995),
    Target("identical: cases unchanged", 0.0, "unchanged", False, 0.99),
    Target("identical: pairs a case", 0.0, "pairs", True, 20),
    Target("+2%: cases unchanged", 0.02, "unchanged", True, 0.05, tuple(NOISES)),
    Target("+2%: share of the most pairs", 0.02, "spent", True, 0.85, tuple(NOISES)),
)

Results = dict[tuple[str, float], Rates]


def measure(old: Array, new: Array, max_pairs: int) -> tuple[Verdict, int]:
    """The verdict and the pairs that it takes, stopping as `icount ab` does."""
    schedule = looks(CASES, max_pairs=max_pairs)
    for pairs in range(schedule[0], schedule[-1] + 1):
        so_far = old[:pairs], new[:pairs], THRESHOLD, CASES
        if pairs in schedule and (found := judge_pairs(*so_far, max_pairs=max_pairs)).settled:
            return found.verdict, pairs
        if is_futile(*so_far, max_pairs=max_pairs):
            break
    return Verdict.INCONCLUSIVE, pairs


def simulate(
    noise: Noise, change: float, suites: int, max_pairs: int, rng: np.random.Generator
) -> Rates:
    """Run suites in which every case has the same true change, and an SD of its own."""
    old = np.ones(looks(CASES, max_pairs=max_pairs)[-1])
    failed = regressed = unchanged = pairs = 0
    for _ in range(suites):
        verdicts = []
        for sd in rng.uniform(*SD_RANGE, CASES):
            new = (1 + change) * np.exp(noise(rng, sd, len(old)))
            verdict, taken = measure(old, new, max_pairs)
            verdicts.append(verdict)
            pairs += taken
        failed += Verdict.REGRESSED in verdicts
        regressed += verdicts.count(Verdict.REGRESSED)
        unchanged += verdicts.count(Verdict.UNCHANGED)
    total = suites * CASES
    mean = pairs / total
    return Rates(failed / suites, regressed / total, unchanged / total, mean, mean / len(old))


def calibrate(
    suites: int, seed: int, curve: Sequence[float] = (), max_pairs: int = DEFAULT_MAX_PAIRS
) -> Results:
    """Simulate each change that a target names, and those of `curve` on a tenth of the suites."""
    sizes = dict.fromkeys(curve, math.ceil(suites / 10)) | {t.change: suites for t in TARGETS}
    results = {}
    for index, (name, noise) in enumerate(NOISES.items()):
        for change, size in sizes.items():
            rng = np.random.default_rng([seed, index, round(change * 1000)])
            results[name, change] = simulate(noise, change, size, max_pairs, rng)
    return results


def misses(results: Results) -> list[str]:
    return [
        f"{target.label} ({name})"
        for target in TARGETS
        for name in target.noises
        if not target.met_by(getattr(results[name, target.change], target.figure))
    ]


def target_rows(results: Results) -> Iterator[list[str]]:
    yield ["figure", "target", *NOISES]
    for target in TARGETS:
        row = [target.label, ("<= " if target.at_most else ">= ") + target.show(target.bound)]
        for name in NOISES:
            value = getattr(results[name, target.change], target.figure)
            shortfall = "MISSED" if name in target.noises else "missed*"
            row.append(f"{target.show(value)} {'met' if target.met_by(value) else shortfall}")
        yield row


def flag_rows(sets: int, seed: int) -> Iterator[list[str]]:
    """How often a set of processes is flagged; each carries half the variance of a pair."""
    noises: dict[str, Noise] = {
        **IN_RANGE,
        "two modes": lambda rng, sd, count: normal(rng, sd, count) + slow_mode(rng, count),
    }
    yield ["sets flagged", "processes", *noises]
    for flag in (outliers, two_modes):
        for count in (5, 12, 40):
            row = [flag.__name__, str(count)]
            for noise in noises.values():
                rng = np.random.default_rng([seed, count])
                sds = rng.uniform(*SD_RANGE, sets) / math.sqrt(2)
                flagged = sum(bool(flag(np.exp(noise(rng, sd, count)))) for sd in sds)
                row.append(f"{flagged / sets:.1%}")
            yield row


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.8), layout="constrained")
    panels = (
        ("regressed", "Cases regressed (%)", 100),
        ("unchanged", "Cases unchanged (%)", 100),
        ("pairs", "Mean pairs a case", 1),
    )
    colours = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7")
    for position, (field, title, scale) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), position)
        for name, colour, marker in zip(NOISES, colours, "os^vD", strict=True):
            values = [scale * getattr(results[name, change], field) for change in CURVE]
            axes.plot(np.multiply(CURVE, 100), values, c=colour, marker=marker, ms=3.5, label=name)
        targets = [target for target in TARGETS if target.figure == field]
        changes, bounds = [100 * t.change for t in targets], [scale * t.bound for t in targets]
        axes.plot(changes, bounds, "k_", ms=14, mew=1.5, label="target")
        axes.axvline(100 * THRESHOLD, c="grey", ls=":", label="threshold")
        axes.set(title=title, xlabel="True slowdown (%)")
        axes.set_ylim(bottom=0 if field == "pairs" else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--suites", type=int, default=2000, help="for each figure (default: 2000)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-pairs", type=int, default=DEFAULT_MAX_PAIRS, help="the last look")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="also draw the curves")
    options = parser.parse_args(argv)
    if options.suites < 1 or options.seed < 0:
        parser.error("--suites must be positive, and --seed must not be negative")
    try:
        schedule = looks(CASES, max_pairs=options.max_pairs)
    except ValueError as error:
        parser.error(str(error))

    curve = CURVE if options.plot else ()
    results = calibrate(options.suites, options.seed, curve, options.max_pairs)
    print(
        f"{options.suites} suites of {CASES} cases, threshold {THRESHOLD:.0%}, "
        f"SD {SD_RANGE[0]:.1%} to {SD_RANGE[1]:.1%}, looks at {schedule} pairs\n"
    )
    print_table(list(target_rows(results)))
    print("* Noise beyond the range that this target is for; does not fail the run.\n")
    print_table(list(flag_rows(options.suites, options.seed)))
    if options.plot:
        plot(results, options.plot)
    missed = misses(results)
    print("\nMissed: " + "; ".join(missed) if missed else "\nEvery target is met within its range.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
