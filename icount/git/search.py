"""The search itself: which commits to measure, and what their counts show."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from icount.git.bisection import Bisection, Finding, Kind, Move
from icount.git.ledger import Counter, Ledger
from icount.git.repository import Commit, Repository
from icount.results.run import last_line

# A stretch that holds this much of a change is where it happened, even if drift the other way
# keeps it under the threshold. Even drift gives each half a half.
_MOST = 2 / 3


class _Stretch(NamedTuple):
    kind: Kind
    line: tuple[Commit, ...]
    """From the commit before it to its last."""


def search(
    repository: Repository,
    line: Sequence[Commit],
    ids: Collection[str],
    count: Counter,
    threshold: Sequence[str] = (),
) -> Bisection:
    """Account for every case that differs between the ends of `line`."""
    good, bad = line[0], line[-1]
    ledger = Ledger(count, ids, threshold)
    ledger.visit(good)
    ledger.visit(bad)
    ends = ledger.comparison(good, bad)
    cases = [ledger.move(good, bad, case.id) for case in ends.cases if case.instructions]
    ledger.ids = [move.id for move in cases if _moved(move)]
    found: dict[_Stretch, list[Move]] = defaultdict(list)
    for id in ledger.ids:
        for stretch in _Search(repository, ledger, id).account(tuple(line)):
            found[stretch].append(ledger.explained(stretch.line[0], stretch.line[-1], id))
    unsearched = [
        f"{case.id} was not searched: {last_line(case.reason)}"
        for case in ends.cases
        if case.verdict not in ("regressed", "improved", "unchanged")
    ]
    unsearched += [f"{id} was not searched: {reason}" for id, reason in ends.skipped.items()]
    return Bisection(
        good,
        bad,
        tuple(cases),
        tuple(Finding(kind, line[1:], tuple(moves)) for (kind, line), moves in found.items()),
        {
            commit: {case.id: case.instructions.per_call for case in run.cases if case.instructions}
            for commit, run in ledger.runs.items()
        },
        ledger.skipped,
        (*ends.warnings, *unsearched),
        not ledger.interrupted,
    )


class _Search:
    """For one case. Every half that moved is opened, so a second step hides behind no first."""

    def __init__(self, repository: Repository, ledger: Ledger, id: str) -> None:
        self._repository, self._ledger, self._id = repository, ledger, id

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
        usable = (i for i in _spread(low, high) if self._ledger.usable(line[i], self._id))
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
            if all(self._ledger.usable(end, self._id) for end in (base, tip)):
                branch = self._move(base, tip)
                if _moved(branch) and _holds_most(branch, whole):
                    return self.account(tuple(self._repository.line(base, tip)))
        return [_Stretch("commit", (parent, commit))]

    def _move(self, old: Commit, new: Commit) -> Move:
        return self._ledger.move(old, new, self._id)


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
