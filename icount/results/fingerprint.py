"""Whether two parts of one run were measured alike, so that they may stand side by side."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from icount.metrics import METRICS
from icount.results.environment import NO_DISPATCH, Environment, Loaded

_BUILD = ("torch.version", "torch.commit", "torch.cuda", "python.version", "python.compiler")
_CODE = re.compile(r"\.(py|so[.\d]*|h|hpp)$|^python")
_OF_THE_MACHINE = re.compile(
    r"/(bin/python|libpython3)[^/]*$|^(/usr)?/lib(64)?(/\w+-linux-\w+)?/(?!libtorch|libc10)[^/]+$"
)


class Difference(NamedTuple):
    text: str
    of_the_build: bool
    """Else it is of the machine around the build, such as its libc or its processor."""


def differences(one: Environment, other: Environment) -> list[Difference]:
    """Only facts that both know can differ. The processor matters only where both were timed."""
    ours, theirs = one.flattened(), other.flattened()
    timed = one.timing_dispatch and other.timing_dispatch
    must_match = [fact for metric in METRICS.values() for fact in metric.must_match]
    moved_by = [fact for m in METRICS.values() if m.exact or timed for fact in m.moved_by]
    versions = [f"imports.{name}.version" for name in one.imports]
    variables = sorted(f"env.{name}" for name in {*one.env, *other.env})
    build = [*_BUILD, *must_match, "counting.allocator", *versions, *variables]
    found = [
        Difference(
            f"{key} is {ours.get(key, 'unset')} and {theirs.get(key, 'unset')}", key in build
        )
        for key in dict.fromkeys([*build, *moved_by, "counting.fixed_addresses"])
        if ours.get(key) != theirs.get(key)
        and (key in variables or (key in ours and key in theirs))
    ]
    if one.loaded and other.loaded:
        found += _other_code(one.loaded, other.loaded)
    return sorted(found, key=lambda difference: not difference.of_the_build)


def listed(found: list[Difference]) -> str:
    more = f"; and {len(found) - 3:,} more" if found[3:] else ""
    return "; ".join(difference.text for difference in found[:3]) + more


def joined(one: Environment, other: Environment) -> Environment:
    """All that either knows. Where they disagree, the first stands."""
    known = {name: fact for name, fact in other if fact and not getattr(one, name, None)}
    known["imports"] = other.imports | one.imports
    if one.timing_dispatch == NO_DISPATCH and other.timing_dispatch:
        known["timing_dispatch"] = other.timing_dispatch
    if one.counting and other.counting and one.counting.dispatch == NO_DISPATCH:
        known["counting"] = one.counting.model_copy(update={"dispatch": other.counting.dispatch})
    if one.loaded and other.loaded:
        code = other.loaded.code | one.loaded.code
        folders = sorted({*one.loaded.folders, *other.loaded.folders})
        known["loaded"] = one.loaded.model_copy(update={"code": code, "folders": folders})
    return one.model_copy(update=known)


def _other_code(one: Loaded, other: Loaded) -> Iterator[Difference]:
    """Hosts may install a package in different places, so the rest is paired by name."""
    if one.built != other.built and one.built and other.built:
        yield Difference("the commit or its --build differs", True)
    for place, digest in one.code.items():
        if other.code.get(place, digest) != digest:
            yield Difference(_differs(place), not _is_the_machines(place))
    ours, theirs = _by_name(one, other), _by_name(other, one)
    for name in sorted(ours.keys() & theirs):
        if set(ours[name].values()).isdisjoint(theirs[name].values()):
            grave = not all(map(_is_the_machines, ours[name]))
            yield Difference(_differs(name), grave)


def _differs(place: str) -> str:
    return f"{place} differs" if is_data(place) else f"the code of {place} differs"


def is_data(place: str) -> bool:
    name = posixpath.basename(place)
    return "." in name and not _CODE.search(name)


def _by_name(loaded: Loaded, other: Loaded) -> dict[str, dict[str, str]]:
    """Data and the definitions' modules go by their folder too: two may each have a `utils`."""
    names: dict[str, dict[str, str]] = defaultdict(dict)
    top = posixpath.commonpath([f"/{folder}" for folder in loaded.folders] or ["/"])
    for place in loaded.code.keys() - other.code.keys():
        folder, name = posixpath.split(place)
        if folder in loaded.folders or is_data(name):
            name = place.removeprefix(top).lstrip("/")
        names[name][place] = loaded.code[place]
    return names


def _is_the_machines(place: str) -> bool:
    """The interpreter or one of the system's libraries."""
    return _OF_THE_MACHINE.search(place) is not None
