"""Takes over what an earlier run finished, provided that it measured the very same build."""

from collections import defaultdict
from collections.abc import Sequence

from icount.errors import InputError
from icount.measure import code
from icount.measure.options import Options
from icount.measure.side import Entry, Side
from icount.results import fingerprint
from icount.results.run import Run

_AFRESH = "Leave out --resume to start afresh"
# The notes that timing leaves. The first are worked out again when a run ends.
_OF_ALL_PROCESSES = ("unsettled", "two_modes")
_OF_ANY_PROCESS = ("below_resolution", "oversubscribed")


class Resumption:
    """What is left to do. Without an earlier run, that is everything."""

    def __init__(self, sides: Sequence[Side], earlier: Sequence[Run], options: Options) -> None:
        """Fill in the entries. A failure is no measurement, so such a case is tried again."""
        self.environments = {s.name: r.environment for s, r in zip(sides, earlier, strict=False)}
        families: dict[str, list[Entry]] = defaultdict(list)
        for entry in (entry for side in sides for entry in side.entries.values()):
            families[entry.case.family].append(entry)
        if earlier:
            _check_kind(sides, earlier)
            _restore(sides, earlier, options)
        whole = all(run.complete for run in earlier)
        self.uncounted: set[str] = set()
        self.untimed: set[str] = set()
        """The families that lack a count, and those that need more timing."""
        for family, entries in families.items():
            working = _reopened(entries)
            if options.counts and any(_lacks_a_count(entry) for entry in working):
                self.uncounted.add(family)
            if options.times and not all(_timed(entry, whole, options) for entry in working):
                self.untimed.add(family)

    def check_files(self, side: Side) -> None:
        """Needs no process, so a rebuilt library is refused at once."""
        earlier = self.environments.get(side.name)
        if not (earlier and (then := earlier.loaded)):
            return
        found = [f"the code of {place} differs" for place in code.changed(then.code)]
        moved = side.build.search().items() ^ then.search.items()
        found += [f"{name} differs" for name in sorted({name for name, _ in moved})]
        if found:
            raise refusal(side.name, [fingerprint.Difference(text, True) for text in found])

    def check_facts(self, side: Side) -> None:
        if earlier := self.environments.get(side.name):
            now = side.environment()
            found = fingerprint.differences(earlier, now)
            places = [each.torch and each.torch.file for each in (earlier, now)]
            if places[0] != places[1]:  # another Python, whose other packages are unknown
                found.append(fingerprint.Difference(f"torch is {places[0]} and {places[1]}", True))
            if found:
                raise refusal(side.name, found)


def refusal(side: str, found: list[fingerprint.Difference]) -> InputError:
    return InputError(
        f"cannot resume: the build{f' of side {side}' if side else ''} has changed since the "
        f"earlier run: {fingerprint.listed(found)}. {_AFRESH}"
    )


def _check_kind(sides: Sequence[Side], earlier: Sequence[Run]) -> None:
    marks = [run.pairing for run in earlier]
    if [mark and mark.side for mark in marks] != ([None] if len(sides) == 1 else ["a", "b"]):
        kind = "a run of one build" if len(sides) == 1 else "the two sides of an A/B"
        raise InputError(f"cannot resume: what was measured earlier is not {kind}. {_AFRESH}")
    if len({mark and mark.id for mark in marks}) > 1:
        raise InputError(f"cannot resume: the two sides are not of one A/B. {_AFRESH}")
    if not all(run.environment.loaded for run in earlier):
        raise InputError(f"cannot resume: the earlier run does not record its code. {_AFRESH}")


def _restore(sides: Sequence[Side], earlier: Sequence[Run], options: Options) -> None:
    stale: set[str] = set()
    for side, run in zip(sides, earlier, strict=True):
        folders = set(run.environment.loaded.folders if run.environment.loaded else ())
        side.warnings += run.warnings
        results = {result.id: result for result in run.cases if result.status != "failed"}
        for entry in side.entries.values():
            result = results.get(entry.case.id)
            if not result or result.definition != entry.case.definition_hash:
                stale.add(entry.case.family)
                continue
            if new := sorted(set(map(str, entry.case.path)) - folders):
                moved = fingerprint.Difference(f"{new[0]} is new in `path`", True)
                raise refusal(side.name, [moved])
            entry.restore(result)
            count = entry.count
            if count and (not options.counts or bool(count.simulated) != options.simulate):
                entry.count = None
    for twins in zip(*(side.entries.values() for side in sides), strict=True):
        working = [entry for entry in twins if entry.status == "ok"]
        # A kill can fall between the two sides' records of one pair.
        pairs = min((len(entry.processes) for entry in working), default=0)
        for entry in working:
            _keep_processes(entry, pairs if options.times and entry.case.family not in stale else 0)


def _keep_processes(entry: Entry, number: int) -> None:
    if number < len(entry.processes):
        del entry.processes[number:]
        entry.settled = False
    for note in (*_OF_ALL_PROCESSES, *(() if number else _OF_ANY_PROCESS)):
        entry.notes.pop(note, None)


def _reopened(family: list[Entry]) -> list[Entry]:
    """What was skipped gets another look, unless that would mean timing the others again."""
    if not any(entry.processes for entry in family):
        for entry in family:
            entry.status, entry.reason = "ok", None
    return [entry for entry in family if entry.status == "ok"]


def _lacks_a_count(entry: Entry) -> bool:
    return entry.count is None and (entry.countable or not entry.processes)


def _timed(entry: Entry, whole: bool, options: Options) -> bool:
    number = len(entry.processes)
    return number > 0 and (whole or entry.settled or number >= options.max_pairs)
