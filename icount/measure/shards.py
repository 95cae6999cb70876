"""Splits a suite for several machines."""

import hashlib
import os
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from icount.errors import InputError
from icount.metrics import INSTRUCTIONS, TIME
from icount.results.opening import load_run
from icount.results.run import Result, Run, Shard
from icount.suite.case import Case

_MOST_SHARDS = 1000
# For a run that did not record its seconds: a small case's, and what an instruction adds.
_SECONDS_A_CASE, _SECONDS_AN_INSTRUCTION = 0.2, 1e-7


def take(
    cases: Sequence[Case], shard: str | None, costs: str | os.PathLike[str] | None
) -> tuple[Sequence[Case], Shard | None, list[str]]:
    """The cases of `shard`, its mark, and any warnings. Without a shard, all of them."""
    if shard is None:
        return cases, None, []
    index, count = _parse(shard)
    families = Counter(case.family for case in cases)
    warnings = []
    seconds: dict[str, float] = {}
    if costs and not os.path.exists(costs):
        warnings.append(f"there is no {costs}, so the shards are balanced by their number of cases")
    elif costs and not (seconds := _seconds(cases, load_run(costs))):
        warnings.append(f"{costs} has none of these cases, so it cannot balance the shards")
    home = _by_cost(seconds, count) if seconds else _by_hash(families, count)
    chosen = [case for case in cases if home[case.family] == index - 1]
    if not chosen:
        warnings.append(f"shard {shard} is empty: there are more shards than work")
    return chosen, Shard(index=index, count=count, suite=[case.id for case in cases]), warnings


def _parse(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
        raise InputError(
            f"--shard '{text}' is not I/N, with I from 1 to N and N at most {_MOST_SHARDS:,}: "
            "write it like 2/4"
        )
    return int(found[1]), int(found[2])


def _seconds(cases: Sequence[Case], earlier: Run) -> dict[str, float]:
    """For each family. A case that is new is taken to cost what the typical one did."""
    known = {result.id: _cost(result) for result in earlier.cases}
    found = {
        case.id: known[name] for case in cases for name in (*case.aliases, case.id) if name in known
    }
    seconds: dict[str, float] = defaultdict(float)
    if found:
        typical = statistics.median(found.values())
        for case in sorted(cases, key=lambda case: case.id):
            seconds[case.family] += found.get(case.id, typical)
    return seconds


def _cost(result: Result) -> float:
    # An instruction takes about 1 ns.
    instructions = result.figure(INSTRUCTIONS.name) or result.figure(TIME.name) or 0
    return result.seconds or _SECONDS_A_CASE + _SECONDS_AN_INSTRUCTION * instructions


def _by_cost(seconds: Mapping[str, float], count: int) -> dict[str, int]:
    """The dearest first, each to the shard that has the least so far."""
    loads, home = [0.0] * count, {}
    for family in sorted(seconds, key=lambda family: (-seconds[family], family)):
        home[family] = loads.index(min(loads))
        loads[home[family]] += seconds[family]
    return home


def _by_hash(sizes: Mapping[str, int], count: int) -> dict[str, int]:
    """Each goes to the shard that its id picks, or to the next with room. So an edit moves few."""
    share, spare = divmod(sum(sizes.values()), count)
    room, home = [share + (index < spare) for index in range(count)], {}
    digests = {family: hashlib.sha256(family.encode(errors="replace")).digest() for family in sizes}
    for family in sorted(sizes, key=lambda family: (-sizes[family], digests[family])):
        first = int.from_bytes(digests[family][-8:], "little")
        turn = ((first + step) % count for step in range(count))
        fits = (index for index in turn if room[index] >= sizes[family])
        home[family] = next(fits, room.index(max(room)))
        room[home[family]] -= sizes[family]
    return home
