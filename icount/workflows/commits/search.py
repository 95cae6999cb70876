"""`bisect`: finds the commits that moved a count, of whichever exact metric moved."""

import contextlib
import os
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from icount.compare.causes import find_causes
from icount.compare.model import CaseComparison, Comparison
from icount.compare.policy import Policy
from icount.compare.runs import compare_runs
from icount.errors import IcountError, InputError, Interrupted
from icount.measure.build import locate
from icount.measure.options import Options, Progress
from icount.measure.running import Python
from icount.measure.session import Session
from icount.measure.state import RunState
from icount.metrics import METRICS
from icount.results.run import Run, last_line
from icount.suite.case import Case
from icount.workflows.commits.bisection import Bisection, Finding, Kind, Move
from icount.workflows.commits.repository import Commit, Repository
from icount.workflows.commits.staging import Stage, repository_of

CountAt = Callable[[Commit, Collection[str]], Run]
"""Counts the cases with these ids at a commit. Raises IcountError where it cannot."""

# A stretch that holds this much of a change is where it happened, even if drift the other way
# keeps it under the threshold. Even drift gives each half a half.
_MOST = 2 / 3


class _Counts:
    """The runs of the commits that were visited, each measured once for all cases."""

    def __init__(self, count: CountAt, ids: Collection[str], threshold: Sequence[str]) -> None:
        self._count, self._threshold = count, threshold
        self._comparisons: dict[tuple[Commit, Commit], Comparison] = {}
        self.ids = ids
        """The cases to count at further commits."""
        self.followed: dict[str, str] = {}
        """The metric by which each case that was counted at both ends is searched."""
        self.runs: dict[Commit, Run] = {}
        self.skipped: dict[Commit, str] = {}
        self.interrupted = False

    def visit(self, commit: Commit) -> None:
        self.runs[commit] = self._count(commit, self.ids)

    def usable(self, commit: Commit, id: str) -> bool:
        """Whether the case has a count at this commit. After Ctrl-C nothing more is measured."""
        if commit not in self.runs and commit not in self.skipped and not self.interrupted:
            try:
                self.visit(commit)
            except IcountError as error:
                self.skipped[commit] = str(error)
            except KeyboardInterrupt:
                self.interrupted = True
        if commit not in self.runs:
            return False
        result = self.runs[commit][id]
        if self.followed[id] in result.counts:
            return True
        why = f"{result.status}: {last_line(result.reason)}"
        if result.status == "ok":
            why = f"has no {self.followed[id]}"
        self.skipped.setdefault(commit, f"{id} {why}")
        return False

    def figures(self, commit: Commit) -> dict[str, float]:
        """Each case's count in the metric that is followed, or else in its first exact one."""
        found = {}
        for case in self.runs[commit].cases:
            metric = self.followed.get(case.id) or next(iter(case.counts), None)
            if metric and (figure := case.figure(metric)) is not None:
                found[case.id] = figure
        return found

    def comparison(self, old: Commit, new: Commit) -> Comparison:
        if (old, new) not in self._comparisons:
            self._comparisons[old, new] = compare_runs(
                self.runs[old], self.runs[new], threshold=self._threshold, gate="counts"
            )
        return self._comparisons[old, new]

    def move(self, old: Commit, new: Commit, id: str) -> Move:
        metric = self.followed[id]
        change = self.comparison(old, new)[id].changes[metric]
        return Move(id, metric, change.old, change.new, change.change, change.verdict)

    def explained(self, old: Commit, new: Commit, id: str) -> Move:
        """The move with its causes, which for a fall are what became cheaper."""
        move = self.move(old, new, id)
        before, after = (self.runs[commit][id] for commit in (old, new))
        if move.new > move.old:
            return replace(move, causes=find_causes(before, after, [move.metric]))
        fell = find_causes(after, before, [move.metric])
        # Their lines are the older commit's, and what changed there would read backwards.
        undone = (
            replace(c, delta=-c.delta, delta_calls=0 - c.delta_calls, what=None) for c in fell
        )
        return replace(move, causes=tuple(undone))


class _Stretch(NamedTuple):
    kind: Kind
    line: tuple[Commit, ...]
    """From the commit before it to its last."""


def search(
    repository: Repository,
    line: Sequence[Commit],
    ids: Collection[str],
    count: CountAt,
    threshold: Sequence[str] = (),
) -> Bisection:
    """Account for every case that differs between the ends of `line`."""
    good, bad = line[0], line[-1]
    counts = _Counts(count, ids, threshold)
    counts.visit(good)
    counts.visit(bad)
    ends = counts.comparison(good, bad)
    counts.followed = {case.id: metric for case in ends.cases if (metric := _to_follow(case))}
    cases = [counts.move(good, bad, id) for id in counts.followed]
    counts.ids = [move.id for move in cases if _moved(move)]
    found: dict[_Stretch, list[Move]] = defaultdict(list)
    for id in counts.ids:
        for stretch in _Search(repository, counts, id).account(tuple(line)):
            found[stretch].append(counts.explained(stretch.line[0], stretch.line[-1], id))
    unsearched = [
        f"{case.id} was not searched: {last_line(case.reason)}"
        for case in ends.cases
        if case.verdict not in ("regressed", "improved", "unchanged") and case.id not in counts.ids
    ]
    unsearched += [f"{id} was not searched: {reason}" for id, reason in ends.skipped.items()]
    doubts = [
        f"{case.id} is inconclusive between the ends: {case.reason}"
        for case in ends.cases
        if case.verdict == "inconclusive" and case.id in counts.ids
    ]
    order = repository.order(good, bad)

    def place(commit: Commit) -> int:
        return order.get(commit.id, -1)  # a merged branch may start before `good`

    stretches = sorted(found, key=lambda stretch: (place(stretch.line[-1]), -len(stretch.line)))
    return Bisection(
        good,
        bad,
        tuple(cases),
        tuple(Finding(each.kind, each.line[1:], tuple(found[each])) for each in stretches),
        {commit: counts.figures(commit) for commit in sorted(counts.runs, key=place)},
        {commit: counts.skipped[commit] for commit in sorted(counts.skipped, key=place)},
        (*ends.warnings, *unsearched, *doubts),
        not counts.interrupted,
    )


class _Search:
    """For one case. Every half that moved is opened, so a second step hides behind no first."""

    def __init__(self, repository: Repository, counts: _Counts, id: str) -> None:
        self._repository, self._counts, self._id = repository, counts, id

    def account(self, line: tuple[Commit, ...]) -> list[_Stretch]:
        """The steps along a line whose ends differ, and the drift between them."""
        found, rest = [], 0
        for low, high in self._steps(line, 0, len(line) - 1):
            found += self._drift(line[rest : low + 1])
            if high - low > 1:
                found.append(_Stretch("range", line[low : high + 1]))
            else:
                found += self._inside(line[low], line[high])
            rest = high
        return found + self._drift(line[rest:])

    def _steps(self, line: Sequence[Commit], low: int, high: int) -> Iterator[tuple[int, int]]:
        """The stretches that moved and cannot be split."""
        whole = self._move(line[low], line[high])
        usable = (i for i in _spread(low, high) if self._counts.usable(line[i], self._id))
        middle = next(usable, None)
        if middle is None:
            if _moved(whole):
                yield low, high
            return
        for start, end in ((low, middle), (middle, high)):
            half = self._move(line[start], line[end])
            if _moved(half) or _holds_most(half, whole):
                yield from self._steps(line, start, end)

    def _drift(self, line: tuple[Commit, ...]) -> list[_Stretch]:
        drifted = len(line) > 1 and _moved(self._move(line[0], line[-1]))
        return [_Stretch("drift", line)] if drifted else []

    def _inside(self, parent: Commit, commit: Commit) -> list[_Stretch]:
        """A merge is to blame only for what none of its branches did by itself."""
        whole = self._move(parent, commit)
        for other in commit.parents:
            base = self._repository.merge_base(parent.id, other)
            if base is None or base.id == other:
                continue
            tip = self._repository.commit(other)
            if all(self._counts.usable(end, self._id) for end in (base, tip)):
                branch = self._move(base, tip)
                if _moved(branch) and _holds_most(branch, whole):
                    return self.account(tuple(self._repository.line(base, tip)))
        return [_Stretch("commit", (parent, commit))]

    def _move(self, old: Commit, new: Commit) -> Move:
        return self._counts.move(old, new, self._id)


def _to_follow(ends: CaseComparison) -> str | None:
    """The first exact metric behind its verdict, so a loss before a gain. Else the first."""

    def rank(name: str) -> tuple[bool, bool]:
        verdict = ends.changes[name].verdict
        return verdict != "regressed", not verdict == ends.verdict == "improved"

    exact = [name for name in ends.changes if METRICS[name].exact]
    return min(exact, key=rank, default=None)


def _moved(move: Move) -> bool:
    return move.verdict in ("regressed", "improved")


def _holds_most(part: Move, whole: Move) -> bool:
    return whole.new != whole.old and (part.new - part.old) / (whole.new - whole.old) >= _MOST


def _spread(low: int, high: int) -> Iterator[int]:
    """The middle, then the quarters and so on: the neighbours of a broken commit often are too."""
    pending = deque([(low, high)])
    while pending:
        start, end = pending.popleft()
        if end - start > 1:
            middle = (start + end) // 2
            yield middle
            pending += [(start, middle), (middle, end)]


def bisect(
    cases: Sequence[Case],
    good: str,
    bad: str = "HEAD",
    *,
    build: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    python: Python = None,
    env: Mapping[str, str] | None = None,
    threshold: str | Iterable[str] = (),
    options: Options | None = None,
    progress: Progress | None = None,
) -> Bisection:
    """Find the commits after `good`, up to `bad`, that moved a count by more than `threshold`.

    Nothing is timed. The other arguments are those of `run_ab_git`. An end that cannot be built
    raises; a commit between them is skipped.
    """
    options = replace(options or Options(), measure="counts")
    if options.shard or options.scheduler:
        raise InputError("a bisection runs on one machine: leave out `shard` and `scheduler`")
    report = progress or (lambda step: None)
    thresholds = [threshold] if isinstance(threshold, str) else list(threshold)
    Policy.parse(thresholds)
    found = repository_of(cases, repo)
    line = found.line(found.commit(good), found.commit(bad))
    stage = Stage(found, locate(python, env), build, options, report)
    with contextlib.closing(stage), Session(options, report) as warm:

        def count(commit: Commit, ids: Collection[str]) -> Run:
            with stage.side(commit, [case for case in cases if case.id in ids]) as side:
                state = RunState([side])
                if side.build is stage.shared:
                    warm.count(state)
                else:
                    with Session(options, report) as alone:
                        alone.count(state)
                return state.runs(complete=True)[0]

        bisection = search(found, line, {case.id for case in cases}, count, thresholds)
    if not bisection.complete:
        raise Interrupted(result=bisection)
    return bisection
