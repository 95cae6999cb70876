"""`merge_runs`: the shards of a suite, or any runs of one build, as one run."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

from icount.errors import InputError, plural
from icount.results import fingerprint
from icount.results.opening import load_run
from icount.results.run import Pairing, Result, Run

_MOST_NAMED = 20


def merge_runs(runs: Iterable[Run | str | os.PathLike[str]], *, force: bool = False) -> Run:
    """Join runs of one build. Where a shard's cases are missing, the result is not `complete`.

    Raises InputError for doubled cases or different builds; with `force`, those are warnings.
    """
    parts: dict[str, Run] = {}
    for number, run in enumerate(runs, 1):
        name = f"run {number}" if isinstance(run, Run) else os.fspath(run)
        name += f" (again, as number {number})" if name in parts else ""
        parts[name] = load_run(run)
    if not parts:
        raise InputError("there are no runs to merge")
    return _merge(parts, force=force)


def _merge(parts: Mapping[str, Run], *, force: bool) -> Run:
    """`parts` go by the names that messages use."""
    runs = list(parts.values())
    cases, doubled, repeated = _cases(parts)
    differing = list(_mismatches(parts))
    suite = list(dict.fromkeys(id for run in runs if run.shard for id in run.shard.suite))
    missing = [id for id in suite if id not in cases]
    absent = [f"missing: {_named(missing)}{_absent_shards(runs)}"] if missing else []
    faults = [f"doubled: {_named(doubled)}"] if doubled else []
    faults += [text for text, grave in differing if grave]
    if faults and not force:
        raise InputError(
            "\n  ".join(["these runs are not the parts of one:", *faults, *absent])
            + "\nMeasure them again alike, or give --force to take the first of each"
        )
    warnings = [*(text for run in runs for text in run.warnings), *faults, *absent, *repeated]
    warnings += [text for text, grave in differing if not grave]
    warnings += [f"{name} was interrupted" for name, run in parts.items() if not run.complete]
    for id in missing:
        cases[id] = Result(id=id, status="skipped", reason="its shard was not merged")
    return Run(
        created=max((run.created for run in runs if run.created), default=None),
        complete=not missing and all(run.complete for run in runs),
        environment=reduce(fingerprint.joined, (run.environment for run in runs)),
        pairing=_pairing(parts, len(cases)),
        warnings=list(dict.fromkeys(warnings)),
        cases=[cases[id] for id in dict.fromkeys([*suite, *cases])],
    )


def _cases(parts: Mapping[str, Run]) -> tuple[dict[str, Result], list[str], list[str]]:
    """A case that failed in one part and was measured in another was tried again: no fault."""
    holders: dict[str, dict[str, Result]] = defaultdict(dict)
    for name, run in parts.items():
        for case in run.cases:
            holders[case.id][name] = case
    cases, doubled, repeated = {}, [], []
    for id, found in holders.items():
        measured = [name for name, case in found.items() if case.status == "ok"]
        failed = [name for name, case in found.items() if case.status == "failed"]
        cases[id] = found[(measured or failed or [*found])[0]]
        if measured[1:]:
            doubled.append(f"{id} (in {' and '.join(measured)})")
        elif measured and failed:
            repeated.append(f"{id} failed in {failed[0]}, and is taken from {measured[0]}")
    return cases, doubled, repeated


def _mismatches(parts: Mapping[str, Run]) -> Iterator[fingerprint.Difference]:
    """Each run against the first one that it differs from."""
    named = list(parts.items())
    for index, (name, run) in enumerate(named):
        earlier = [(first, _differences(other, run)) for first, other in named[:index]]
        for grave in (True, False):
            for first, found in earlier:
                if chosen := [each for each in found if each.of_the_build == grave]:
                    text = f"{first} and {name} do not match: {fingerprint.listed(chosen)}"
                    yield fingerprint.Difference(text, grave)
                    break


def _differences(one: Run, other: Run) -> list[fingerprint.Difference]:
    ours, theirs = one.environment, other.environment
    found = fingerprint.differences(ours, theirs)
    for name, origin in ours.imports.items():
        twin = theirs.imports.get(name, origin)
        # This digest is of the submodules that were loaded, so `loaded` is the better witness.
        if origin.digest != twin.digest and not (ours.loaded and theirs.loaded):
            found.append(fingerprint.Difference(f"the code of {name} differs", True))
    if ours.git and theirs.git and ours.git.commit != theirs.git.commit:
        text = f"git.commit is {ours.git.commit[:12]} and {theirs.git.commit[:12]}"
        found.append(fingerprint.Difference(text, False))
    if one.shard and other.shard and set(one.shard.suite) != set(other.shard.suite):
        found.append(fingerprint.Difference("they are shards of different suites", False))
    return list(dict.fromkeys(found))


def _absent_shards(runs: Sequence[Run]) -> str:
    shards = {(run.shard.index, run.shard.count) for run in runs if run.shard}
    count = max(count for _, count in shards)
    absent = [f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in shards]
    if absent:
        return f". No run was given for --shard {', '.join(absent[:_MOST_NAMED])}"
    return ". Every shard must be given the same definitions and --costs"


def _pairing(parts: Mapping[str, Run], cases: int) -> Pairing | None:
    """The merged sides of an A/B are a pair again, provided that they hold the same parts."""
    marks = {name: run.pairing for name, run in parts.items() if run.pairing}
    if len({mark.side for mark in marks.values()}) > 1:
        sides = ", ".join(f"{name} is side {mark.side.upper()}" for name, mark in marks.items())
        raise InputError(f"merge each side of an A/B on its own: {sides}")
    settings = {(mark.max_pairs, mark.threshold, mark.gate) for mark in marks.values()}
    if len(marks) < len(parts) or len(settings) > 1:
        return None
    first = next(iter(marks.values()))
    ids = [mark.id for mark in marks.values()]
    # Which copy of a doubled case is taken depends on the order, and both sides must take the same.
    repeats = sum(len(run.cases) for run in parts.values()) > cases
    name = hashlib.sha256(" ".join(ids if repeats else sorted(ids)).encode()).hexdigest()[:32]
    return first.model_copy(update={"id": name, "cases": max(cases, first.cases)})


def _named(items: Sequence[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED:,} more" if items[_MOST_NAMED:] else ""
    return f"{plural(len(items), 'case')}: {', '.join(items[:_MOST_NAMED])}{more}"
