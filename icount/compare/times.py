"""The verdict on one case's times, by the best method that the way they were measured allows."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

import icount_stats as stats
from icount.compare.model import Change
from icount.errors import plural
from icount.metrics import Metric, Threshold, Thresholds
from icount.results.run import Pairing, Process, Timing

# The estimate is rough, and cases with the same advice share one footnote.
_ROUND_PAIRS = (60, 100, 200, 500)
# No noise between two steady measurements on one kind of processor comes near this.
_GROSS = Threshold(3, "x")
_SEPARATE_RUNS = (
    "separate runs differ by the machine's drift, which one run a side cannot show. Use "
    f"`icount ab`, give {stats.MIN_RUNS} or more new runs, or set --threshold {{}}=X%"
)


def paired_figures(
    old: Sequence[Process], new: Sequence[Process]
) -> tuple[list[float], list[float]]:
    """One figure a process. Their ratio is that of adjacent blocks, which share any drift."""
    pairs = list(zip(old, new, strict=False))
    before = [a.median_ns for a, _ in pairs]
    ratios = [
        statistics.median(math.log(y / x) for x, y in zip(a.samples_ns, b.samples_ns, strict=False))
        for a, b in pairs
    ]
    return before, [figure * math.exp(ratio) for figure, ratio in zip(before, ratios, strict=True)]


def taking_turns(
    old: Sequence[Process], new: Sequence[Process]
) -> tuple[list[Process], list[Process]]:
    """Of two cases of one run, the processes that were interleaved, in pairs."""
    partners: dict[str | None, Process] = {process.turn: process for process in old if process.turn}
    pairs = [(partners.pop(process.turn), process) for process in new if process.turn in partners]
    return [first for first, _ in pairs], [second for _, second in pairs]


def judge_interleaved(
    metric: Metric, old: Timing, new: Timing, given: Thresholds, pairing: Pairing
) -> Change:
    threshold = given.of(metric)
    before, after = paired_figures(old.processes, new.processes)
    cases, most = pairing.cases, pairing.max_pairs
    found = stats.judge_pairs(before, after, threshold.fraction, cases, max_pairs=most)
    change = Change(
        old.median_ns,
        # Two medians from a drifting machine can contradict the pairs, even in sign.
        new.median_ns if found.change is None else old.median_ns * (1 + found.change),
        found.verdict.value,
        "interleaved" if found.pairs >= stats.looks(cases, max_pairs=most)[0] else "not judged",
        found.change,
        *found.shown,
        str(threshold),
        pairs=found.pairs,
        detectable=stats.detectable_change(before, after, cases, max_pairs=most),
    )
    if change.verdict != "inconclusive":
        return change
    return replace(
        change, reason=_what_would_settle(metric.name, before, after, threshold, pairing)
    )


def _what_would_settle(
    metric: str, before: list[float], after: list[float], threshold: Threshold, pairing: Pairing
) -> str:
    cases, most = pairing.cases, pairing.max_pairs
    needed = stats.pairs_needed(before, after, threshold.fraction, cases, max_pairs=most)
    wider = stats.settling_threshold(before, after, cases, max_pairs=most)
    if needed is None:
        ways = ["the change lies too near the threshold for more to help"]
    elif len(before) >= most:
        needed = next((pairs for pairs in _ROUND_PAIRS if pairs > max(needed, most)), needed)
        ways = [f"{needed} should settle it: give --max-pairs {needed}, and a --budget to match"]
    elif needed <= most:
        ways = [f"{most} should settle it: raise --budget"]
    else:
        needed = next((pairs for pairs in _ROUND_PAIRS if pairs >= needed), needed)
        ways = [f"{needed} should settle it: raise --budget, with --max-pairs {needed}"]
    if wider is not None:
        ways.append(f"it is unchanged under --threshold {metric}={math.ceil(wider * 100)}%")
    pairs = plural(len(before), "pair")
    return f"its {metric} is unsettled after {pairs}; {'; '.join(ways)}"


def judge_separate(
    metric: Metric, old: Sequence[Timing], new: Sequence[Timing], given: Thresholds, cases: int
) -> Change:
    before, after = [t.median_ns for t in old], [t.median_ns for t in new]
    figures = statistics.fmean(before), statistics.fmean(after)
    threshold = given.of(metric)
    if max(len(old), len(new)) >= stats.MIN_RUNS:
        found = stats.judge_runs(before, after, threshold.fraction, cases)
        change = Change(
            *figures,
            found.verdict.value,
            "prediction interval",
            found.change,
            *found.shown,
            str(threshold),
        )
        if change.verdict != "inconclusive":
            return change
        return replace(change, reason="the runs scatter too widely: add runs, or use `icount ab`")
    plain = figures[1] / figures[0] - 1
    if metric.name not in given:
        reason = _SEPARATE_RUNS.format(metric.name)
        return Change(*figures, "inconclusive", "not judged", plain, reason=reason)
    verdict = stats.judge_exact(*figures, threshold.fraction).verdict
    return Change(*figures, verdict.value, "threshold only", plain, threshold=str(threshold))


def is_gross(old: float, new: float, threshold: Threshold) -> bool:
    """So much longer that no count and no note may clear the case."""
    return new > old * (1 + max(_GROSS.fraction, threshold.fraction))


def judge_gross(change: Change, old: Timing, new: Timing, *, same_cpu: bool) -> Change:
    """Of separate runs. Another processor or a busy machine can do that much by itself."""
    steady = new.settled and old.settled is not False
    if same_cpu and change.verdict == "regressed" and change.method == "prediction interval":
        return change
    plain = Change(change.old, change.new, "regressed", "threshold only", change.change)
    if same_cpu and steady:
        return replace(plain, threshold=str(_GROSS))
    doubt = "whose machine may have been busy" if same_cpu else "perhaps on another CPU"
    reason = (
        f"it takes {change.new / change.old:,.1f} times as long, but in a separate run, {doubt}: "
        "time it with `icount ab`"
    )
    return replace(plain, verdict="inconclusive", method="not judged", reason=reason)


def shape_notes(old: Timing, new: Timing) -> list[str]:
    """What a verdict on the typical pair of processes leaves out."""
    ratios = [b / a for a, b in zip(*paired_figures(old.processes, new.processes), strict=True)]
    if modes := stats.two_modes(ratios):
        low, high = (mode - 1 for mode in modes)
        return [f"its pairs of processes fall into two groups, near {low:+.0%} and {high:+.0%}"]
    if stats.outliers(ratios):
        return ["some of its processes lay far from the rest; the verdict is on the typical one"]
    return []
