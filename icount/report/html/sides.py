"""What the sides were measured on, and what sets them apart."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from icount.results.environment import Environment, Origin, Torch

_SHORT_COMMIT = 10
_OTHER_FACTS = {
    "python.version": "Python",
    "cpu": "CPU",
    "arch": "architecture",
    "libc": "libc",
    "valgrind": "Valgrind",
}


class Fact(NamedTuple):
    name: str
    values: list[str | None]
    differs: bool


class Difference(NamedTuple):
    name: str
    old: str
    new: str


def facts(environments: Sequence[Environment]) -> list[Fact]:
    """The differences first. A side that says nothing of its environment differs in nothing."""
    sides = [environment.flattened() for environment in environments]
    names = dict.fromkeys(name for side in sides for name in side)
    found = [
        Fact(name, [s.get(name) for s in sides], len({s.get(name) for s in sides if s}) > 1)
        for name in names
    ]
    return sorted(found, key=lambda fact: not fact.differs)


def summary(environment: Environment) -> list[str]:
    torch, python, commit = environment.torch, environment.python, _commit(environment)
    parts = [
        commit and f"commit {commit}",
        torch and f"torch {torch.version}",
        python and f"Python {python.version}",
    ]
    return [part for part in parts if part]


def differences(old: Environment, new: Environment) -> list[Difference]:
    """The code first. What only one side records is no difference."""
    return [
        Difference(name, before, after)
        for name, before, after in _pairs(old, new)
        if before and after and before != after
    ]


def _pairs(old: Environment, new: Environment) -> Iterator[tuple[str, str | None, str | None]]:
    yield "commit", _commit(old), _commit(new)
    for name, origin in new.imports.items():
        if name in old.imports:
            yield name, *_told_apart(old.imports[name], origin)
    if old.torch and new.torch:
        yield "torch", *_told_apart(old.torch, new.torch)
    if old.states_env and new.states_env:
        for name in old.env | new.env:
            yield name, *_tails(old.env.get(name, "not set"), new.env.get(name, "not set"))
    before, after = old.flattened(), new.flattened()
    for key, name in _OTHER_FACTS.items():
        yield name, before.get(key), after.get(key)


def _commit(environment: Environment) -> str | None:
    git = environment.git
    return git.commit[:_SHORT_COMMIT] + " with changes" * git.dirty if git else None


def _told_apart(old: Origin | Torch, new: Origin | Torch) -> tuple[str | None, str | None]:
    """By the most readable fact that differs. The same code in another folder does not."""
    if old.version != new.version and old.version and new.version:
        return old.version, new.version
    before, after = (side.commit if isinstance(side, Torch) else side.digest for side in (old, new))
    # Two builds of torch may share a commit, whereas a digest is of the code itself.
    by_path = before == after if isinstance(old, Torch) else before != after
    if by_path and old.file and new.file and old.file != new.file:
        return _tails(old.file, new.file)
    return before and before[:_SHORT_COMMIT], after and after[:_SHORT_COMMIT]


def _tails(old: str, new: str) -> tuple[str, str]:
    """Two paths without the folders that they start with in common."""
    if os.path.isabs(old) and os.path.isabs(new):
        shared = os.path.commonpath([os.path.dirname(old), os.path.dirname(new)])
        if shared != "/":
            return os.path.relpath(old, shared), os.path.relpath(new, shared)
    return old, new
