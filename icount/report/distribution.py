"""The timed blocks of a case, binned on one axis for both sides."""

from dataclasses import dataclass

import numpy as np

from icount.results.run import Result

_BINS = 40
# One block that was descheduled would squeeze all the others into the first bin.
_TAILS = (0.5, 98)
_MARGIN = 0.04


@dataclass(frozen=True)
class Spread:
    heights: list[float]
    """Of each bin, with the tallest of either side at 1."""
    processes: list[float]
    """Each one's median."""
    median: float


@dataclass(frozen=True)
class Distribution:
    """In nanoseconds a call."""

    low: float
    high: float
    sides: dict[str, Spread]
    beyond: int
    """How many blocks lie outside the axis."""

    def position(self, nanoseconds: float) -> float:
        return (nanoseconds - self.low) / (self.high - self.low)


def distribution_of(results: dict[str, Result]) -> Distribution | None:
    """None where no side kept its samples."""
    timings = {name: r.time for name, r in results.items() if r.time and r.time.processes}
    if not timings:
        return None
    blocks = {
        name: np.concatenate([process.samples_ns for process in timing.processes])
        for name, timing in timings.items()
    }
    medians = {name: [p.median_ns for p in timing.processes] for name, timing in timings.items()}
    inside = [
        float(value)
        for name, timing in timings.items()
        for value in (*np.percentile(blocks[name], _TAILS), *medians[name], timing.median_ns)
    ]
    margin = _MARGIN * max(max(inside) - min(inside), _MARGIN * max(inside))
    low, high = max(0.0, min(inside) - margin), max(inside) + margin
    counts = {name: np.histogram(times, _BINS, (low, high))[0] for name, times in blocks.items()}
    shares = {name: counts[name] / len(blocks[name]) for name in blocks}
    tallest = max(share.max() for share in shares.values()) or 1.0
    sides = {
        name: Spread((shares[name] / tallest).tolist(), medians[name], timing.median_ns)
        for name, timing in timings.items()
    }
    return Distribution(
        low, high, sides, sum(len(blocks[n]) - int(counts[n].sum()) for n in blocks)
    )
