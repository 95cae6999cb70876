"""Which function and line of the old side became which of the new, and which lines were edited."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from icount.profile.python import Function

_LONG_STRING = "|".join(rf"{q}(?:\\.|[^\\])*?(?:{q}|\\?\Z)" for q in ('"""', "'''"))
_STRING = "|".join(rf"{q}(?:\\.|[^\\{q}\n])*{q}?" for q in "\"'")
_STRING_OR_COMMENT = re.compile(
    rf"(?P<comment>#[^\n]*)|(?P<docstring>^[ \t]+[rRuU]?(?:{_LONG_STRING}))"
    rf"|{_LONG_STRING}|{_STRING}",
    re.MULTILINE | re.DOTALL,
)
_DEF = re.compile(r"(async +)?def ")
_MOST_PAIRS = 10_000  # of lines that are tried for likeness; generated code can have millions

# Tried in turn on what is still unmatched: the same, edited, moved, renamed, and both moved and
# edited. A name such as `<lambda>` or `__init__` alone says too little for the last.
_KEYS: tuple[Callable[[Function], Hashable], ...] = (
    lambda f: (f.module, f.name, _code(f)),
    lambda f: (f.module, f.name),
    lambda f: f.source and (f.name, _code(f)),
    lambda f: len(body(f)) > 1 and (f.module, body(f)),
    lambda f: not f.name.startswith(("<", "__")) and (f.module.partition("/")[0], f.name),
)


@dataclass(frozen=True)
class LineMatch:
    """Of one function that both sides have."""

    new_line: dict[int, int]
    """For each old line that is still there, edited or not."""
    edited: frozenset[int]
    """New lines whose code is new, differs or is nested otherwise. Comments are no code."""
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
    before, after = code_lines(old), code_lines(new)
    olds, news = list(before), list(after)
    if _code(old) == _code(new):
        return LineMatch(dict(zip(olds, news, strict=True)), frozenset(), {})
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
        free = {after[line]: line for line in news[k:m] if (j - i) * (m - k) <= _MOST_PAIRS}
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
    was, now = _depths(old), _depths(new)
    edited.update(line for former, line in new_line.items() if was[former] != now[line])
    return LineMatch(new_line, frozenset(edited), removed)


def _in_order(functions: Sequence[Function], indices: Iterable[int]) -> list[int]:
    return sorted(indices, key=lambda index: functions[index].line)


def code_lines(function: Function) -> dict[int, str]:
    """Its lines by number, without indentation, comments, docstrings and blank lines."""
    return {function.line + offset: text for offset, _, text in _scanned(function.source)}


def body(function: Function) -> tuple[tuple[int, str], ...]:
    """Each line of code after the one that holds its name, with its depth."""
    code = _code(function)
    named = next((n for n, (_, text) in enumerate(code) if _DEF.match(text)), -1)
    return code[named + 1 :]


def _code(function: Function) -> tuple[tuple[int, str], ...]:
    return tuple((depth, text) for _, depth, text in _scanned(function.source))


def _depths(function: Function) -> dict[int, int]:
    return {function.line + offset: depth for offset, depth, _ in _scanned(function.source)}


@lru_cache(maxsize=4096)
def _scanned(source: tuple[str, ...]) -> tuple[tuple[int, int, str], ...]:
    """The offset, depth and text of each line of code. A lambda's source may be no valid Python."""
    lines, indents = [], list[int]()
    for offset, line in enumerate(_STRING_OR_COMMENT.sub(_kept, "\n".join(source)).split("\n")):
        if text := line.strip():
            indent = len(line) - len(line.lstrip())
            indents = [*(outer for outer in indents if outer < indent), indent]
            lines.append((offset, len(indents), text))
    return tuple(lines)


def _kept(found: re.Match[str]) -> str:
    """A long string that starts a line is a docstring, unless the line before runs on."""
    before = found.string[max(0, found.start() - 2) : found.start()].strip()
    dropped = found["comment"] or (found["docstring"] and before not in ("(", ",", "[", "\\"))
    return "\n" * found[0].count("\n") if dropped else found[0]
