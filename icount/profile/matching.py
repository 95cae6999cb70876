"""Which function and line of the old side became which of the new, and which lines were edited."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from icount.profile.python import Function

_COMMENT = re.compile(r"""(?:^|\s)#[^'"]*$|^\s*#.*""")

# Tried in turn on what is still unmatched: the same, edited, moved, renamed, and both moved and
# edited. A name such as `<lambda>` or `__init__` alone says too little for the last.
_KEYS: tuple[Callable[[Function], Hashable], ...] = (
    lambda f: (f.module, f.name, _code(f)),
    lambda f: (f.module, f.name),
    lambda f: f.source and (f.name, _code(f)),
    lambda f: len(_code(f)) > 2 and (f.module, _code(f)[1:]),
    lambda f: not f.name.startswith(("<", "__")) and (f.module.partition("/")[0], f.name),
)


@dataclass(frozen=True)
class LineMatch:
    """Of one function that both sides have."""

    new_line: dict[int, int]
    """For each old line that is still there, edited or not."""
    edited: frozenset[int]
    """New lines whose code is new or differs. Comments and blank lines are no code."""
    removed: dict[int, int]
    """For each old line that is gone, the new line that stands in its place."""


def match_functions(old: Sequence[Function], new: Sequence[Function]) -> dict[int, int]:
    """The new index of each old function that has one. Namesakes pair up in their files' order."""
    matched: dict[int, int] = {}
    for key in _KEYS:
        taken = set(matched.values())
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for index in _in_order(new, (i for i in range(len(new)) if i not in taken)):
            waiting[key(new[index])].append(index)
        for index in _in_order(old, (i for i in range(len(old)) if i not in matched)):
            if (found := key(old[index])) and waiting[found]:
                matched[index] = waiting[found].pop(0)
    return matched


def match_lines(old: Function, new: Function, ran: Iterable[int] = ()) -> LineMatch:
    """`ran` are old lines. Where there is no source, they keep their distance from the first."""
    if not (old.source and new.source):
        return LineMatch({line: line - old.line + new.line for line in ran}, frozenset(), {})
    before, after = _numbered(old), _numbered(new)
    olds, news = list(before), list(after)
    matcher = difflib.SequenceMatcher(None, [*before.values()], [*after.values()], autojunk=False)
    new_line: dict[int, int] = {}
    edited: set[int] = set()
    removed: dict[int, int] = {}
    for kind, i, j, k, m in matcher.get_opcodes():
        if kind != "equal":
            edited.update(news[k:m])
        if j - i == m - k:
            new_line.update(zip(olds[i:j], news[k:m], strict=True))
            continue
        free = {after[line]: line for line in news[k:m]}
        for line in olds[i:j]:
            if close := difflib.get_close_matches(before[line], free, 1):
                new_line[line] = free.pop(close[0])
            else:
                removed[line] = news[min(k, len(news) - 1)] if news else new.line
    # A line that only moved keeps its cost, and stays edited: it may now be inside a loop.
    arrived = {after[line]: line for line in edited - set(new_line.values())}
    for line in list(removed):
        if before[line] in arrived:
            new_line[line] = arrived.pop(before[line])
            del removed[line]
    return LineMatch(new_line, frozenset(edited), removed)


def _in_order(functions: Sequence[Function], indices: Iterable[int]) -> list[int]:
    return sorted(indices, key=lambda index: functions[index].line)


def _numbered(function: Function) -> dict[int, str]:
    """Its lines of code, without their indentation."""
    lines = (_COMMENT.sub("", text).strip() for text in function.source)
    return {number: text for number, text in enumerate(lines, function.line) if text}


def _code(function: Function) -> tuple[str, ...]:
    return tuple(_numbered(function).values())
