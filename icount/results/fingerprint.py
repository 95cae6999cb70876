"""Whether two parts of one run were measured alike, so that they may stand side by side."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from icount.results.environment import Environment, Loaded

_BUILD = (
    *("torch.version", "torch.commit", "torch.cuda", "python.version", "python.compiler", "arch"),
    *("counting.engine", "counting.pricing", "counting.dispatch", "counting.allocator"),
)
_MACHINE = ("libc", "valgrind", "counting.fixed_addresses")
_CLOCK = ("cpu", "timing_dispatch")


class Difference(NamedTuple):
    text: str
    of_the_build: bool
    """Else it is of the machine around the build, such as its libc or its processor."""


def differences(one: Environment, other: Environment) -> list[Difference]:
    """Only facts that both know can differ. The processor matters only where both were timed."""
    ours, theirs = one.flattened(), other.flattened()
    timed = one.timing_dispatch and other.timing_dispatch
    versions = [f"imports.{name}.version" for name in one.imports]
    variables = sorted(f"env.{name}" for name in {*one.env, *other.env})
    found = [
        Difference(f"{key} is {ours.get(key, 'unset')} and {theirs.get(key, 'unset')}", grave)
        for keys, grave in (
            ((*_BUILD, *versions, *variables), True),
            ((*_MACHINE, *(_CLOCK if timed else ())), False),
        )
        for key in keys
        if ours.get(key) != theirs.get(key)
        and (key in variables or (key in ours and key in theirs))
    ]
    if one.loaded and other.loaded:
        found += [
            Difference(f"the code of {place} differs", not _is_a_binary(place))
            for place in _other_code(one.loaded, other.loaded)
        ]
    return sorted(found, key=lambda difference: not difference.of_the_build)


def listed(found: list[Difference]) -> str:
    more = f"; and {len(found) - 3:,} more" if found[3:] else ""
    return "; ".join(difference.text for difference in found[:3]) + more


def joined(one: Environment, other: Environment) -> Environment:
    """All that either knows. Where they disagree, the first stands."""
    known = {name: fact for name, fact in other if fact and not getattr(one, name, None)}
    known["imports"] = other.imports | one.imports
    if one.loaded and other.loaded:
        code = other.loaded.code | one.loaded.code
        folders = sorted({*one.loaded.folders, *other.loaded.folders})
        known["loaded"] = one.loaded.model_copy(update={"code": code, "folders": folders})
    return one.model_copy(update=known)


def _other_code(one: Loaded, other: Loaded) -> Iterator[str]:
    """Hosts may install a package in different places, so the rest is paired by name."""
    yield from (
        place for place, digest in one.code.items() if other.code.get(place, digest) != digest
    )
    ours, theirs = _by_name(one, other), _by_name(other, one)
    yield from (name for name in ours if name in theirs and ours[name].isdisjoint(theirs[name]))


def _by_name(loaded: Loaded, other: Loaded) -> dict[str, set[str]]:
    """Without the definitions' own modules: two of their folders may each have a `utils`."""
    names = defaultdict(set)
    for place in map(PurePosixPath, loaded.code.keys() - other.code.keys()):
        if str(place.parent) not in loaded.folders:
            names[place.name].add(loaded.code[str(place)])
    return dict(sorted(names.items()))


def _is_a_binary(place: str) -> bool:
    """The interpreter or one of the system's libraries, and not an extension module."""
    name = PurePosixPath(place).name
    return name.startswith("python") or (name.startswith(("lib", "ld-")) and ".so" in name)
