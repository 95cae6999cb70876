"""From the results of one case in several runs to the row that a baseline keeps."""

import statistics
from collections.abc import Collection, Sequence

from icount.compare.policy import Gate
from icount.results.comparability import BLINDING_NOTES
from icount.results.run import Count, Note, Result, Timing
from icount.thresholds import METRICS

GATED: dict[Gate | None, set[str]] = {
    None: set(),
    "counts": {"instructions"},
    "time": {"time"},
    "both": set(METRICS),
}

# The notes that can change a verdict. The others come and go with the machine's load.
_DECISIVE_NOTES = {name: ("background_thread", *codes) for name, codes in BLINDING_NOTES.items()}


def metrics_of(*results: Result | None) -> set[str]:
    return {m for result in results if result for m in METRICS if result.figure(m) is not None}


def decisive_notes(results: Sequence[Result], metrics: Collection[str]) -> dict[str, Note]:
    codes = {code for metric in metrics for code in _DECISIVE_NOTES[metric]}
    return {note.code: note for result in results for note in result.notes if note.code in codes}


def mean_row(results: Sequence[Result], metrics: Collection[str], kept: Result | None) -> Result:
    """`metrics` come from the results, and any other from the row `kept`."""
    others = [kept] if kept else []
    sources = {metric: results if metric in metrics else others for metric in METRICS}
    counts = [result.instructions for result in sources["instructions"] if result.instructions]
    times = [result.time.median_ns for result in sources["time"] if result.time]
    notes: dict[str, Note] = {}
    for metric, found in zip(METRICS, (counts, times), strict=True):
        notes |= decisive_notes(sources[metric], [metric]) if found else {}
    return Result(
        id=results[-1].id,
        definition=next((r.definition for r in (*results, *others) if r.definition), None),
        instructions=_mean_count(counts) if counts else None,
        time=Timing(median_ns=float(f"{statistics.fmean(times):.7g}")) if times else None,
        notes=list(notes.values()),
    )


def _mean_count(counts: Sequence[Count]) -> Count:
    values = [count.per_call for count in counts]
    raws = [count.raw_per_call for count in counts if count.raw_per_call is not None]
    mean = _mean(values)
    # Operators cannot be averaged: a fraction of a call would read as one more call.
    nearest = min(counts, key=lambda count: (abs(count.per_call - mean), count.per_call))
    return Count(
        per_call=mean,
        raw_per_call=_mean(raws) if raws else None,
        calls=nearest.calls,
        spread=max(round(max(values) - min(values), 4), *(count.spread for count in counts)),
        profile=nearest.profile,
    )


def _mean(values: Sequence[float]) -> float:
    return values[0] if len(set(values)) == 1 else round(statistics.fmean(values), 4)
