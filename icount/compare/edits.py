"""The edits of a function that can have changed what it does, and which bears on a line."""

import re
from collections.abc import Collection, Iterable, Mapping

from icount.profile.matching import LineMatch
from icount.profile.python import Function

_TOKEN = re.compile(r"\.?[A-Za-z_]\w*|\S")
_NAME = re.compile(r"[A-Za-z_]\w*")
_TARGETS = re.compile(
    r"^\s*(?:async )?def \w+(.*)|^([^=(#]*?)(?:[-+*/|&]?=(?!=))"
    r"|\bfor (.*?) in\b|\bas (\w+)|(\w+) :="
)
_COMMON = frozenset({"self", "cls"})
_LONGEST_STATEMENT = 30  # lines


def edited_lines(
    old: Function,
    new: Function,
    match: LineMatch,
    ran_before: Collection[int],
    ran: Collection[int],
) -> dict[int, bool]:
    """New lines that ran or head the function, and whether each is itself edited.

    Each of the others stands where such a line was removed. Renaming a variable is no edit.
    """
    old_line = {after: before for before, after in match.new_line.items()}
    renamed = _renames(old, new, ((old_line[n], n) for n in match.edited if n in old_line))

    def is_reworded(line: int) -> bool:
        before, after = (
            _TOKEN.findall(old.text(old_line.get(line, 0))),
            _TOKEN.findall(new.text(line)),
        )
        return before != after and [renamed.get(token, token) for token in before] == after

    live, lived = {*ran, *_head(new)}, {*ran_before, *_head(old)}
    edits = {line: True for line in sorted(match.edited & live) if not is_reworded(line)}
    for gone, place in match.removed.items():
        if gone in lived and place not in match.edited:
            edits.setdefault(
                min((line for line in live if line >= place), default=max(live)), False
            )
    return edits


def nearest_edit(function: Function, edits: Collection[int], line: int) -> int:
    """The edit of its own statement, else one that sets what it uses, else the last before it."""
    statement = _statement(function, line)
    used = {name for number in statement for name in _NAME.findall(function.text(number))}

    def distance(edit: int) -> tuple[bool, bool, bool, int]:
        feeds = not used.isdisjoint(bound_names(function.text(edit)))
        return edit not in statement, not feeds, edit > line, abs(edit - line)

    return min(edits, key=distance)


def bound_names(text: str) -> set[str]:
    """The variables, attributes and parameters to which a line gives a value."""
    targets = (group for groups in _TARGETS.findall(text) for group in groups)
    return {name for target in targets for name in _NAME.findall(target)} - _COMMON


def _renames(old: Function, new: Function, pairs: Iterable[tuple[int, int]]) -> Mapping[str, str]:
    gone, fresh = (
        {name for text in one.source for name in bound_names(text)}
        - {token for text in other.source for token in _TOKEN.findall(text.partition("#")[0])}
        for one, other in ((old, new), (new, old))
    )
    return {
        before: after
        for a, b in pairs
        for before, after in zip(
            _TOKEN.findall(old.text(a)), _TOKEN.findall(new.text(b)), strict=False
        )
        if before in gone and after in fresh
    }


def _head(function: Function) -> range:
    """Its decorators and its signature."""
    starts = (n for n, text in enumerate(function.source) if re.match(r"\s*(async )?def ", text))
    return range(function.line, _statement(function, function.line + next(starts, 0)).stop)


def _statement(function: Function, line: int) -> range:
    """From a line to that in which its brackets close."""
    depth = 0
    for last in range(line, line + _LONGEST_STATEMENT):
        text = function.text(last)
        depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
        if depth <= 0:
            return range(line, last + 1)
    return range(line, line + 1)
