"""Where the inputs of a count lie in another copy, worktree or commit of its project."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from icount.measure import code
from icount.measure.reuse.inputs import Input


class Moves(NamedTuple):
    """How the folders that a case is given differ from those that it had when it was counted."""

    moved: tuple[tuple[str, str], ...]
    """Each is the whole tree that has moved, and its new place."""
    stayed: tuple[str, ...]
    prefix: str
    """The interpreter's, which stays even if it lies in such a tree."""

    @classmethod
    def between(cls, then: Sequence[str], now: Sequence[str], prefix: str) -> "Moves":
        pairs = list(zip(then, now, strict=True))
        moved = dict.fromkeys(_widened(old, new) for old, new in pairs if old != new)
        stayed = dict.fromkeys(old for old, new in pairs if old == new and moved)
        return cls(tuple(moved), tuple(stayed), prefix)

    def places(self, of: Input, *, pinned: bool) -> list[str]:
        """All that the case might now meet in its stead, the likeliest first.

        A module is found through those folders, unless something is `pinned` to the old one by
        naming it. How a case finds other files cannot be told.
        """
        path = of.path
        around = [(old, new) for old, new in self.moved if self._holds(old, path)]
        if not around:
            beside = (os.path.normpath(f"{n}/{os.path.relpath(path, o)}") for o, n in self.moved)
            return [path, *(other for other in beside if other != path and os.path.lexists(other))]
        deepest = max((old for old, _ in around), key=len)
        stays = any(
            code.under(path, folder) and code.under(folder, deepest) for folder in self.stayed
        )
        data = of.kind in ("file", "listing") or (of.kind == "look" and not _is_a_module(path))
        found = [new + path[len(old) :] or "/" for old, new in around]
        return found + [path] * (pinned or stays or (data and os.path.exists(deepest)))

    def relocated(self, path: str) -> str:
        return self.places(Input("source", path), pinned=False)[0]

    def are_named(self, texts: Iterable[bytes]) -> bool:
        names = [os.fsencode(old) for old, _ in self.moved]
        return bool(names) and any(name in text for text in texts for name in names)

    def _holds(self, tree: str, path: str) -> bool:
        installed = code.under(path, self.prefix) and self.prefix.startswith(f"{tree}/")
        return code.under(path, tree) and not installed


def _is_a_module(path: str) -> bool:
    return path.endswith((".so", ".pyc"))


def _widened(old: str, new: str) -> tuple[str, str]:
    while old and new and os.path.basename(old) == os.path.basename(new):
        old, new = old.rpartition("/")[0], new.rpartition("/")[0]
    return old.rstrip("/"), new.rstrip("/")
