"""One case's results over the commits of a history, followed through renames."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from icount.compare.matching import match_cases
from icount.results.comparability import own_threshold
from icount.results.environment import Environment
from icount.results.history import Figures
from icount.results.run import Result, Run

BASELINE = -1
"""The baseline's place among the commits, so that renames carry it along as well."""

Measured = tuple[Figures, Environment]


@dataclass
class Track:
    id: str
    results: dict[int, list[Measured]]
    """By the place of their commit; the last measured comes last."""
    former_ids: list[str] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.former_ids

    @property
    def threshold(self) -> str | None:
        """The case's own at its newest commit, or else in the baseline, as in a comparison."""
        newest = self.results[max(self.results)]
        return own_threshold(self.results.get(BASELINE, newest)[-1][0], newest[-1][0])


def follow(runs: Iterable[tuple[int, Environment, Sequence[Figures]]]) -> list[Track]:
    """The cases of runs that are each given with the place of their commit."""
    results: dict[str, dict[int, list[Measured]]] = defaultdict(dict)
    aliases = defaultdict(set)
    for place, environment, cases in runs:
        for case in cases:
            results[case.id].setdefault(place, []).append((case, environment))
            if case.aliases:
                aliases[case.id].add(case.aliases)
    by_end = defaultdict(list)
    for id, found in results.items():
        names = {name for listed in aliases[id] for name in json.loads(listed)}
        by_end[max(found)].append(Track(id, found, aliases=names))
    # From the newest back, so that a chain of renames ends up under today's id.
    tracks: dict[str, Track] = {}
    for end in sorted(by_end, reverse=True):
        ended = {track.id: track for track in by_end[end]}
        for match in match_cases([_names(ended)], [_names(tracks)]) if tracks else ():
            if match.old and match.new:
                old, heir = ended[match.old[0].id], tracks[match.new[0].id]
                if old.results.keys().isdisjoint(heir.results):  # else they are two cases
                    heir.results |= old.results
                    heir.aliases |= {old.id, *old.aliases}
                    heir.former_ids.append(ended.pop(old.id).id)
        tracks |= ended
    return list(tracks.values())


def _names(tracks: dict[str, Track]) -> Run:
    cases = [Result(id=t.id, status="skipped", aliases=sorted(t.aliases)) for t in tracks.values()]
    return Run(cases=cases)
