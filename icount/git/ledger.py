"""The counts of the commits that a search has visited. No commit is measured twice."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from icount.breakdown.causes import Cause, top_causes
from icount.compare.model import Comparison
from icount.compare.runs import compare_runs
from icount.errors import IcountError
from icount.git.bisection import Move
from icount.git.repository import Commit
from icount.profile import codec
from icount.results.run import Run, last_line

Counter = Callable[[Commit, Collection[str]], Run]
"""Counts the cases with these ids at a commit. Raises IcountError where it cannot."""


class Ledger:
    def __init__(self, count: Counter, ids: Collection[str], threshold: Sequence[str]) -> None:
        self._count, self._threshold = count, threshold
        self._comparisons: dict[tuple[Commit, Commit], Comparison] = {}
        self.ids = ids
        """The cases to count at further commits."""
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
        if result.instructions is None:
            self.skipped.setdefault(commit, f"{id} {result.status}: {last_line(result.reason)}")
        return result.instructions is not None

    def comparison(self, old: Commit, new: Commit) -> Comparison:
        if (old, new) not in self._comparisons:
            self._comparisons[old, new] = compare_runs(
                self.runs[old], self.runs[new], threshold=self._threshold, gate="counts"
            )
        return self._comparisons[old, new]

    def move(self, old: Commit, new: Commit, id: str) -> Move:
        change = self.comparison(old, new)[id].instructions
        assert change is not None
        return Move(id, change.old, change.new, change.change, change.verdict)

    def explained(self, old: Commit, new: Commit, id: str) -> Move:
        """The move with its causes, which for a fall are what became cheaper."""
        move = self.move(old, new, id)
        counts = [self.runs[commit][id].instructions for commit in (old, new)]
        profiles = [codec.decode(c.profile, id, functions=False) for c in counts if c and c.profile]
        if len(profiles) < 2:
            return move
        if move.new > move.old:
            return replace(move, causes=top_causes(*profiles))
        fell = top_causes(*reversed(profiles))
        return replace(move, causes=tuple(Cause(c.name, -c.delta, 0 - c.delta_calls) for c in fell))
