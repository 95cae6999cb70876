"""Which old case each new one continues: by id, by alias, then ignoring letter case and spacing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from icount.results.run import Result, Run


class Match(NamedTuple):
    """One case's results in the runs of each side. A side that lacks it has none."""

    old: list[Result]
    new: list[Result]
    loose: bool = False


def match_cases(old: Sequence[Run], new: Sequence[Run]) -> list[Match]:
    before, after = _by_id(old), _by_id(new)
    matches = [Match(before.pop(name), after.pop(name)) for name in list(after) if name in before]
    for spelling in (str, _with_commas, _loosely):
        for old_id, new_id in _unambiguous(before, after, spelling):
            matches.append(Match(before.pop(old_id), after.pop(new_id), spelling is not str))
    matches += [Match([], results) for results in after.values()]
    return matches + [Match(results, []) for results in before.values()]


def _by_id(runs: Sequence[Run]) -> dict[str, list[Result]]:
    found = defaultdict(list)
    for run in runs:
        for case in run.cases:
            found[case.id].append(case)
    return dict(found)


def _with_commas(name: str) -> str:
    """A table that was pasted has `(512 512)` for `(512,512)`."""
    return re.sub(r"\s*,\s*|\s+", ",", name).casefold()


def _loosely(name: str) -> str:
    return "".join(name.split()).casefold()


def _unambiguous(
    before: dict[str, list[Result]], after: dict[str, list[Result]], spelling: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    """The pairs that share a name with each other and with nothing else."""
    owners = defaultdict(list)
    for old_id, results in before.items():
        for name in (old_id, *results[-1].aliases):
            owners[spelling(name)].append(old_id)
    claims = defaultdict(list)
    for new_id, results in after.items():
        names = (new_id, *results[-1].aliases)
        found = {old_id for name in names for old_id in owners.get(spelling(name), ())}
        if len(found) == 1:
            claims[found.pop()].append(new_id)
    return ((old_id, new_ids[0]) for old_id, new_ids in claims.items() if len(new_ids) == 1)
