"""The figures that a measurement can have. Outside them, a ratio or a sum could overflow."""

from collections.abc import Iterator

from icount.results.run import Result

# Wide enough for a loop that the compiler removed, and for all that Callgrind can count.
SMALLEST, LARGEST = 1e-12, 1e21
MOST_CALLS = 2**63 - 1  # what a history can store


def is_measurable(figure: float) -> bool:
    return not figure or SMALLEST <= abs(figure) <= LARGEST


def unmeasurable(case: Result) -> str | None:
    """The words for a message, where the case has a figure that no measurement can be."""
    key = next(_faulty_keys(case), None)
    return key and f"{key} is outside the limits of {SMALLEST:g} to {LARGEST:g}: measure it again"


def _faulty_keys(case: Result) -> Iterator[str]:
    count, time = case.instructions, case.time
    if case.weight > LARGEST:
        yield "weight"
    if count:
        if not is_measurable(count.per_call):
            yield "instructions.per_call"
        if not is_measurable(count.raw_per_call or 0):
            yield "instructions.raw_per_call"
        if count.spread > LARGEST:
            yield "instructions.spread"
        if (count.calls or 1) > MOST_CALLS:
            yield "instructions.calls"
        if count.simulated and max(map(abs, count.simulated.values())) > LARGEST:
            yield "instructions.simulated"
    if time:
        for key in ("median_ns", "low_ns", "high_ns"):
            if not is_measurable(getattr(time, key) or 0):
                yield f"time.{key}"
        for process in time.processes:
            samples = process.samples_ns
            if min(samples) < SMALLEST or max(samples) > LARGEST or process.calls > MOST_CALLS:
                yield "time.processes"
