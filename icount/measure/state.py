"""The one thing that changes during a measurement. It can become runs at any moment."""

import os
from collections.abc import Iterable, Mapping, Sequence

from icount.measure.side import CaseState, Side
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.journal import Journal
from icount.results.run import Pairing, Run, Shard


class RunState:
    def __init__(
        self,
        sides: Sequence[Side],
        pairing: Pairing | None = None,
        shard: Shard | None = None,
        earlier: Mapping[str, Environment] | None = None,
        journals: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        """`earlier` holds, by the name of a side, the environment of the run that it resumes."""
        self._sides = {side.name: side for side in sides}
        self._pairing, self._shard, self._earlier = pairing, shard, earlier or {}
        self._paths = journals
        self._journals: list[Journal] = []

    @property
    def sides(self) -> list[Side]:
        return list(self._sides.values())

    def put(self, side: Side) -> Side:
        """In place of the side with its name."""
        self._sides[side.name] = side
        return side

    def record(self, states: Iterable[tuple[str, CaseState]]) -> None:
        """Take in measured cases, each with the name of its side, and add them to the journals."""
        ids = set()
        sides = dict(self._sides)
        for name, state in states:
            sides[name] = sides[name].with_states([state])
            ids.add(state.case.id)
        self._sides = sides  # all at once, so that an interrupt splits no pair
        if self._journals:
            parts = self._runs([side.only(sorted(ids)) for side in self.sides], complete=False)
            for journal, part in zip(self._journals, parts, strict=True):
                journal.add(part)
        elif self._paths:  # an older journal goes only when there is something to put in its place
            for path, whole in zip(self._paths, self.runs(complete=False), strict=True):
                self._journals.append(Journal(path, whole))

    def runs(self, *, complete: bool) -> list[Run]:
        return self._runs(self.sides, complete=complete)

    def close(self) -> None:
        for journal in self._journals:
            journal.close()

    def _runs(self, sides: Sequence[Side], *, complete: bool) -> list[Run]:
        runs = []
        for letter, side in zip("ab", sides, strict=False):
            run = side.run(complete)
            earlier = self._earlier.get(side.name, run.environment)
            marks = {
                "pairing": self._pairing and self._pairing.model_copy(update={"side": letter}),
                "shard": self._shard,
                "environment": fingerprint.joined(run.environment, earlier),
            }
            runs.append(run.model_copy(update=marks))
        return runs
