"""Turns the sides of a measurement into runs, at its end and, for the journals, as it goes."""

import copy
import os
from collections.abc import Collection, Mapping, Sequence

from icount.measure.side import Side
from icount.results import fingerprint
from icount.results.environment import Environment
from icount.results.journal import Journal
from icount.results.run import Pairing, Run, Shard


class Keeper:
    def __init__(
        self,
        sides: Sequence[Side],
        pairing: Pairing | None,
        shard: Shard | None,
        earlier: Mapping[str, Environment],
        journals: Sequence[str | os.PathLike[str]],
    ) -> None:
        self._sides, self._pairing, self._shard, self._earlier = sides, pairing, shard, earlier
        self._paths = journals
        self._journals: list[Journal] = []

    def runs(self, complete: bool, ids: Collection[str] | None = None) -> list[Run]:
        found = []
        for letter, side in zip("ab", self._sides, strict=False):
            if ids is not None:
                side = copy.copy(side)
                side.entries = {id: side.entries[id] for id in sorted(ids)}
            mark = self._pairing and self._pairing.model_copy(update={"side": letter})
            run = side.run(complete, mark)
            earlier = self._earlier.get(side.name, run.environment)
            environment = fingerprint.joined(run.environment, earlier)
            warnings = list(dict.fromkeys(run.warnings))
            news = {"shard": self._shard, "environment": environment, "warnings": warnings}
            found.append(run.model_copy(update=news))
        return found

    def keep(self, ids: Collection[str]) -> None:
        """An older journal is replaced only now, when there is something to put in its place."""
        if self._journals:
            for journal, part in zip(self._journals, self.runs(False, ids), strict=True):
                journal.add(part)
        elif self._paths:
            for path, whole in zip(self._paths, self.runs(False), strict=True):
                self._journals.append(Journal(path, whole))

    def close(self) -> None:
        for journal in self._journals:
            journal.close()
