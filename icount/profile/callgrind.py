"""A streaming reader of the Callgrind format. Memory grows with functions and edges, not lines.

A total is always the sum of the cost lines: `summary:` can be wrong and `totals:` can be missing.
Where `totals:` is there it must agree, which is how a damaged file is caught.
"""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from icount.errors import InputError
from icount.files import open_text

MAX_LINE = 16 << 20  # a context of 500 callers, each with a long C++ name, takes a tenth
MAX_EVENTS = 256  # Callgrind has about twenty

_BLOCK = 1 << 16
_DIGITS = 20  # of a 64-bit counter
_HEADER = re.compile(r"([a-zA-Z][\w -]*):\s*(.*)")
_POSITION = re.compile(r"\*|[+-]?(?:0x[0-9a-fA-F]+|[0-9]+)")
_PLAIN_COST = re.compile(r"(?:\*|[+-]?[0-9]+) ([0-9]{1,20})\n")
_COMPRESSED = re.compile(r"(\(\d+\))\s*(.*)")
_COST_START = frozenset("0123456789+-*")
_IGNORED = frozenset(
    {"fl", "fi", "fe", "cfi", "cfl", "jfi", "frfi", "frob", "rec", "ln", "bb", "jump", "jcnd"}
)

_Label = tuple[str, bool, tuple[str, ...]]


class Node(NamedTuple):
    """A function in one context. Callgrind keeps contexts apart only where it is asked to."""

    name: str
    library: str
    recursive: bool
    """Already on the stack, so its inclusive cost is part of an outer call's."""
    callers: tuple[str, ...]
    """Innermost first; empty without --separate-callers."""


@dataclass(frozen=True)
class Graph:
    """Costs are of the first event, which for Callgrind is instructions."""

    totals: dict[str, int]
    """Every event's total, in the file's order."""
    nodes: list[Node]
    own: list[int]
    """Each node's self cost."""
    edges: dict[tuple[int, int], list[int]]
    """(caller, callee) -> [calls, inclusive cost]"""

    @property
    def event(self) -> str:
        return next(iter(self.totals))

    @property
    def total(self) -> int:
        return self.totals[self.event]


class _Malformed(Exception):
    """What is wrong with the current line."""


def read_callgrind(path: Path) -> Graph:
    """Read a profile, which may be gzipped, adding up its parts."""
    with open_text(path) as text:
        return parse_callgrind(chain.from_iterable(_blocks(text)), str(path))


def _blocks(text: TextIO) -> Iterator[list[str]]:
    """Whole lines, in blocks: testing the length of each would slow the parser."""
    while block := text.read(_BLOCK):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise _Malformed(
                f"not a Callgrind profile: a line is over the limit of {MAX_LINE >> 20} MiB"
            )
        yield io.StringIO(block + rest).readlines()


def parse_callgrind(lines: Iterable[str], source: str) -> Graph:
    parser = _Parser()
    try:
        return parser.parse(enumerate(lines, 1))
    except _Malformed as fault:
        raise InputError(f"{source}:{parser.number or 1}: {fault}") from None


def stated_total(path: Path) -> int:
    """The first event's total from the last line of a fresh dump, without reading the rest."""
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - 400))
        found = re.search(rb"^totals: (\d+)", file.read(), re.MULTILINE)
    if not found:
        raise InputError(f"{path}: the profile is cut off: it has no `totals:` line")
    return int(found[1])


class _Parser:
    def __init__(self) -> None:
        self.number = 0
        self.events: list[str] = []
        self.positions = 1
        self.plain = False  # lines may be one position and one cost, as nearly all are
        self.sums: list[int] = []
        self.checked: list[int] = []  # the sums as they stood at the last `totals:`
        self.needs_totals = False
        self.open_part = False
        self.previous: list[int] = []
        self.libraries: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.label_ids: dict[str, int] = {}
        self.labels: list[_Label] = []
        self.indices: dict[tuple[int, str], int] = {}
        self.nodes: dict[Node, int] = {}
        self.own: list[int] = []
        self.edges: dict[tuple[int, int], list[int]] = {}

    def parse(self, lines: Iterator[tuple[int, str]]) -> Graph:
        own, edges, match_plain = self.own, self.edges, _PLAIN_COST.fullmatch
        library, callee_library = "", None
        function = callee = None  # labels
        node = calls = None
        for self.number, line in lines:
            if line[:1] in _COST_START:
                if node is None:
                    if function is None:
                        raise _Malformed("a cost line comes before any `fn=`")
                    node = self._node(function, library)
                plain = self.plain and match_plain(line)
                costs = self.previous = [int(plain[1])] if plain else self._costs(line)
                if calls is None:
                    own[node] += costs[0]
                    self.sums[0] += costs[0]
                    for event in () if plain else range(1, len(costs)):
                        self.sums[event] += costs[event]
                else:
                    if callee is None:
                        raise _Malformed("`calls=` comes before any `cfn=`")
                    target = self._node(callee, callee_library or library)
                    edge = edges.setdefault((node, target), [0, 0])
                    edge[0] += calls
                    edge[1] += costs[0]
                    calls = callee_library = None
                continue
            key, equals, value = line.partition("=")
            if calls is not None and line.strip():
                raise _Malformed("`calls=` must be followed by the cost of the call")
            if key == "cfn":
                callee = self._label(value.strip())
            elif key == "calls":
                calls = _count((value.split() or [""])[0])
            elif key == "fn":
                function, node = self._label(value.strip()), None
                self.open_part = True
            elif key == "cob":
                callee_library = self._library(value.strip())
            elif key == "ob":
                library = self._library(value.strip())
            elif key in ("jfn", "frfn"):
                self._label(value.strip())  # may define a name that a later line uses
            elif not (equals and key in _IGNORED):
                self._header(line.strip())
        return self._finish(calls)

    def _finish(self, calls: int | None) -> Graph:
        if not self.events:
            raise _Malformed("not a Callgrind profile: there is no `events:` line")
        if calls is not None:
            raise _Malformed("the profile is cut off after `calls=`")
        if self.needs_totals and self.open_part:
            raise _Malformed("the profile is cut off: Callgrind ends every part with `totals:`")
        if not self.needs_totals and not self.nodes:
            raise _Malformed("the profile is cut off: it holds no costs")
        totals = dict(zip(self.events, self.sums, strict=True))
        return Graph(totals, list(self.nodes), self.own, self.edges)

    def _costs(self, line: str) -> list[int]:
        fields = line.split()
        figures = fields[self.positions :]
        if len(figures) > len(self.events) or not self.events:
            raise _Malformed(f"{len(figures)} costs, but `events:` names {len(self.events)}")
        if len(fields) < self.positions:
            raise _Malformed(f"expected {self.positions} positions before the costs")
        for position in fields[: self.positions]:
            if position != "*" and not position.isdigit() and not _POSITION.fullmatch(position):
                raise _Malformed(f"'{position[:40]}' is not a position")
        digits = "".join(figures)
        short = len(digits) <= _DIGITS or max(map(len, figures)) <= _DIGITS
        if digits.isdigit() and digits.isascii() and short:
            return [*map(int, figures)]
        return [self._unusual_cost(text, event) for event, text in enumerate(figures)] or [0]

    def _unusual_cost(self, text: str, event: int) -> int:
        """Hexadecimal, or relative to the line above as some converters write it."""
        above = self.previous[event] if event < len(self.previous) else 0
        if text == "*":
            return above
        if text[0] not in "+-":
            return _count(text)
        cost = above + _count(text[1:]) * (-1 if text[0] == "-" else 1)
        if cost < 0:
            raise _Malformed(f"the cost '{text}' is negative")
        return cost

    def _header(self, line: str) -> None:
        if not line or line.startswith("#"):
            return
        header = _HEADER.fullmatch(line)
        if not header:
            raise _Malformed(f"not a line of a Callgrind profile: {line[:60]!r}")
        key, words = header[1], header[2].split()
        if key == "events":
            if not words or len(set(words)) < len(words):
                raise _Malformed("`events:` must name each event once")
            if len(words) > MAX_EVENTS:
                raise _Malformed(f"`events:` is over the limit of {MAX_EVENTS} names")
            if self.events and words != self.events:
                raise _Malformed("this part counts other events than the one before")
            if not self.events:
                self.events, self.sums, self.checked = words, [0] * len(words), [0] * len(words)
        elif key == "positions":
            self.positions = len(words)
        elif key == "creator":
            self.needs_totals = self.open_part = header[2].startswith("callgrind-")
        elif key == "totals":
            self._check_totals([_count(word) for word in words])
        elif key == "part":
            if self.needs_totals and self.sums != self.checked:
                raise _Malformed("the part before this one is cut off: it has no `totals:`")
            self.open_part = True
        self.plain = bool(self.events) and self.positions == 1

    def _check_totals(self, stated: list[int]) -> None:
        found = [now - before for now, before in zip(self.sums, self.checked, strict=True)]
        if self.nodes and stated + [0] * (len(found) - len(stated)) != found:
            raise _Malformed(
                f"the profile is damaged: `totals:` says {' '.join(map(str, stated))}, "
                f"but the cost lines add up to {' '.join(map(str, found))}"
            )
        if not self.nodes and self.needs_totals and any(stated):
            raise _Malformed("the profile is damaged: `totals:` is not zero, but it has no costs")
        self.checked, self.open_part = list(self.sums), False

    def _library(self, value: str) -> str:
        compressed = _COMPRESSED.fullmatch(value)
        if compressed and compressed[2]:
            self.libraries[compressed[1]] = _file_name(compressed[2])
        elif compressed and compressed[1] not in self.libraries:
            raise _Malformed(f"object {compressed[1]} is used before it is named")
        return self.libraries[compressed[1]] if compressed else _file_name(value)

    def _label(self, value: str) -> int:
        """Resolve `name`, `(7) name`, `(7)`, and contexts: `name'2'caller` or `(9) (7)'2'(3)`."""
        known = self.label_ids.get(value)
        if known is not None:
            return known
        compressed = _COMPRESSED.fullmatch(value)
        key, text = compressed.groups() if compressed else (value, value)
        if not text:
            raise _Malformed(f"function {key} is used before it is named" if key else "no name")
        names = self.names
        name, *callers = [names.get(part, part) for part in text.split("'")]
        recursive = bool(callers) and callers[0].isdigit()
        if compressed and not callers:
            names[key] = name
        self.label_ids[key] = len(self.labels)
        self.labels.append((name, recursive, tuple(callers[recursive:])))
        return len(self.labels) - 1

    def _node(self, label: int, library: str) -> int:
        index = self.indices.get((label, library))
        if index is None:
            name, recursive, callers = self.labels[label]
            index = self.nodes.setdefault(Node(name, library, recursive, callers), len(self.nodes))
            self.indices[label, library] = index
            if index == len(self.own):
                self.own.append(0)
        return index


def _file_name(path: str) -> str:
    return path.rpartition("/")[2] or "???"


def _count(text: str) -> int:
    if text.isdigit() and text.isascii() and len(text) <= _DIGITS:
        return int(text)
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    raise _Malformed(f"'{text[:40]}' is not a count")
