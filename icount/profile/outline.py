"""What a baseline keeps of a case's Python: a few functions, and digests in place of their source.

A function that is not listed counts towards its nearest listed caller, so the costs still add up.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile.matching import body, code_lines
from icount.profile.python import STATEMENT, Function, PythonProfile, Tree, by_function, by_line

MOST_FUNCTIONS = 20
MOST_MARKS = 16
MARK_LENGTH = 2  # 12 bits: an edited line passes for one of 16 old ones once in 256 times
SMALLEST_SHARE = 0.05  # of a further metric; less is not stored

_FOR_CALLING = 0.25  # what a function's callees add to its rank, beside its own cost
_BY_ORIGIN = {"repository": 4, "own": 4, "installed": 1, "standard": 0.25}


@dataclass(frozen=True)
class Listed:
    label: str
    calls: float
    inclusive: float
    costs: dict[str, float] = field(hash=False)
    """By metric: its own, with that of the unlisted functions which it calls."""
    digest: str = ""
    """Of its code. Empty where an edit cannot be told."""
    marks: str = ""
    """A digest of each of its dearest lines, in their order."""

    def has_line(self, text: str) -> bool:
        starts = range(0, len(self.marks), MARK_LENGTH)
        return any(self.marks.startswith(_digest(text, MARK_LENGTH), start) for start in starts)

    @property
    def has_every_line(self) -> bool:
        """Whether each line that ran has a mark."""
        return len(self.marks) < MOST_MARKS * MARK_LENGTH


Outline = tuple[Listed, ...]


def outline_of(python: PythonProfile) -> Outline:
    """In the order of the labels, which a change in cost leaves alone."""
    tree = python.trees.get(INSTRUCTIONS.name, ())
    chosen = _chosen(python)
    figures, lines = by_function(tree), by_line(tree)
    costs: dict[int, dict[str, float]] = {index: {INSTRUCTIONS.name: 0.0} for index in chosen}
    for name in (name for name in METRICS if name in python.trees):
        folded = folded_costs(python.trees[name], chosen)
        least = 0 if name == INSTRUCTIONS.name else SMALLEST_SHARE * sum(folded.values())
        for index in (index for index, cost in folded.items() if cost > least):
            costs[index][name] = folded[index]
    found = []
    for index in sorted(chosen, key=lambda index: _order(python.functions[index])):
        function = python.functions[index]
        calls, _, inclusive = figures.get(index, (0.0, 0.0, 0.0))
        code = code_lines(function) if digest_of(function) else {}
        ran = [line for line in code if (index, line) in lines]
        dearest = sorted(ran, key=lambda line: -lines[index, line].inclusive)[:MOST_MARKS]
        marks = "".join(_digest(code[line], MARK_LENGTH) for line in sorted(dearest))
        found.append(
            Listed(function.label, calls, inclusive, costs[index], digest_of(function), marks)
        )
    return tuple(found)


def digest_of(function: Function) -> str:
    """Of its parameters and body, without its name.

    A statement has its case's hash instead, and the standard library has Python's version.
    """
    if function.name == STATEMENT or function.origin == "standard" or not function.source:
        return ""
    code = list(code_lines(function).values())
    rest = body(function)
    head = "".join(code[: len(code) - len(rest)])
    return _digest(repr((head.replace(function.name.rpartition(".")[2], ""), rest)), 4)


def match_outline(outline: Outline, python: PythonProfile) -> dict[int, Listed]:
    """By the index of its function: the same, edited, moved, or renamed."""
    functions = sorted(enumerate(python.functions), key=lambda item: item[1].line)
    facts = {index: (f.label, digest_of(f)) for index, f in functions}
    found: dict[int, Listed] = {}
    waiting = list(outline)
    for alike in (_is_same, _is_namesake, _has_moved):
        for listed in list(waiting):
            free = (i for i, fact in facts.items() if i not in found and alike(listed, *fact))
            if (index := next(free, None)) is not None:
                found[index] = listed
                waiting.remove(listed)
    return found


def holders(tree: Tree, listed: Collection[int]) -> list[int | None]:
    """For each frame, the nearest one at or above it whose function is listed."""
    found: list[int | None] = []
    for index, frame in enumerate(tree):
        above = None if frame.caller is None else found[frame.caller]
        found.append(index if frame.function in listed else above)
    return found


def folded_costs(tree: Tree, listed: Collection[int]) -> dict[int, float]:
    """Each listed function's own cost, with that of the unlisted ones which it calls."""
    costs: dict[int, float] = defaultdict(float)
    for frame, holder in zip(tree, holders(tree, listed), strict=True):
        if holder is not None:
            costs[tree[holder].function] += sum(own for _, own in frame.lines.values())
    return dict(costs)


def _chosen(python: PythonProfile) -> set[int]:
    """By their largest share of any metric. The statement and each thread's first come first."""
    ranks: dict[int, float] = defaultdict(float)
    for tree in python.trees.values():
        figures = by_function(tree)
        total = sum(own for _, own, _ in figures.values()) or 1
        for index, (_, own, inclusive) in figures.items():
            weight = _BY_ORIGIN[python.functions[index].origin]
            ranks[index] = max(ranks[index], weight * (own + _FOR_CALLING * inclusive) / total)
    roots = {f.function for f in python.trees.get(INSTRUCTIONS.name, ()) if f.caller is None}
    ranked = sorted(ranks, key=lambda index: (index not in roots, -ranks[index], index))
    return set(ranked[:MOST_FUNCTIONS])


def _order(function: Function) -> tuple[bool, str, str, int]:
    return function.name != STATEMENT, function.module, function.name, function.line


def _is_same(listed: Listed, label: str, digest: str) -> bool:
    return (listed.label, listed.digest) == (label, digest)


def _is_namesake(listed: Listed, label: str, digest: str) -> bool:
    return listed.label == label


def _has_moved(listed: Listed, label: str, digest: str) -> bool:
    return bool(digest) and listed.digest == digest


def _digest(text: str, length: int) -> str:
    found = hashlib.sha256(text.encode(errors="replace")).digest()
    return base64.urlsafe_b64encode(found)[:length].decode()
