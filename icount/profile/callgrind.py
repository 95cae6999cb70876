"""A streaming reader of the Callgrind format. Memory grows with functions and edges, not lines.

A total is always the sum of the cost lines: `summary:` can be wrong and `totals:` can be missing.
Where `totals:` is there it must agree, which is how a damaged file is caught.
"""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from icount.errors import InputError
from icount.files import open_text

MAX_LINE = 16 << 20  # a context of 500 callers, each with a long C++ name, takes a tenth
MAX_EVENTS = 256  # Callgrind has about twenty

_BLOCK = 1 << 16
_MOST_FOLDERS = 8  # of a path in a name, before it is given whole
_DIGITS = 20  # of a 64-bit counter
_HEADER = re.compile(r"([a-zA-Z][\w -]*):\s*(.*)")
_POSITION = re.compile(r"\*|[+-]?(?:0x[0-9a-fA-F]+|[0-9]+)")
_PLAIN_COST = re.compile(r"(?:\*|[+-]?[0-9]+) ([0-9]{1,20})\n")
_COMPRESSED = re.compile(r"(\(\d+\))\s*(.*)")
_COST_START = frozenset("0123456789+-*")
_FILES = frozenset({"fl", "fi", "fe", "cfi", "cfl", "jfi", "jfl", "frfi"})
_IGNORED = frozenset({"frob", "rec", "ln", "bb", "jump", "jcnd"})
_UNKNOWN = "???"
# Any apostrophe but that of a lifetime in a Rust symbol, as in `for<'a> fn(&'a u8)`.
_IN_CONTEXT = re.compile(r"'(?:(?<![<& ]')|(?!(?:[a-z]|_[0-9]*)[ ,>)]))")
_BEFORE_DEPTH = re.compile(r"'(?=[0-9]+$)")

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
        self.by_callgrind = False
        self.open_part = False
        self.previous: list[int] = []
        self.libraries: dict[str, str] = {}
        self.files: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.label_ids: dict[str, int] = {}
        self.labels: list[_Label] = []
        self.indices: dict[tuple[int, str, str], int] = {}
        self.nodes: dict[tuple[Node, str], int] = {}  # with the source file, for other tools
        self.defined: set[int] = set()  # the nodes that have an `fn=`
        self.own: list[int] = []
        self.edges: dict[tuple[int, int], list[int]] = {}

    def parse(self, lines: Iterator[tuple[int, str]]) -> Graph:
        own, edges, match_plain = self.own, self.edges, _PLAIN_COST.fullmatch
        library, callee_library = "", None
        file = inlined = home = callee_file = ""
        function = callee = None  # labels
        node = calls = None
        for self.number, line in lines:
            if line[:1] in _COST_START:
                if node is None:
                    if function is None:
                        raise _Malformed("a cost line comes before any `fn=`")
                    node = self._node(function, library, home)
                    self.defined.add(node)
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
                    target = self._node(callee, callee_library or library, callee_file or inlined)
                    edge = edges.setdefault((node, target), [0, 0])
                    edge[0] += calls
                    edge[1] += costs[0]
                    calls, callee_library, callee_file = None, None, ""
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
                home = inlined = file
                self.open_part = True
            elif equals and key in _FILES:
                if not self.by_callgrind:
                    named = _expanded(value.strip(), self.files)
                    file = named if key == "fl" else file
                    inlined = named if key in ("fl", "fi", "fe") else inlined
                    callee_file = named if key in ("cfi", "cfl") else callee_file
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
        if self.by_callgrind and self.open_part:
            raise _Malformed("the profile is cut off: Callgrind ends every part with `totals:`")
        if not self.by_callgrind and not self.nodes:
            raise _Malformed("the profile is cut off: it holds no costs")
        totals = dict(zip(self.events, self.sums, strict=True))
        if self.by_callgrind:
            return Graph(totals, [node for node, _ in self.nodes], self.own, self.edges)
        return self._told_apart(totals)

    def _told_apart(self, totals: dict[str, int]) -> Graph:
        """Python has many an `__init__`: a name that several files define gains its file.

        Some tools give no file for a callee, so a name that one file defines is that function.
        """
        homes: dict[str, set[str]] = defaultdict(set)
        for (node, file), index in self.nodes.items():
            if index in self.defined:
                homes[node.name].add(file)
        ends = {name: _distinct_ends(files) for name, files in homes.items() if len(files) > 1}
        nodes: dict[Node, int] = {}
        moved = []
        for node, file in self.nodes:
            end = ends.get(node.name, {}).get(file)
            renamed = node._replace(name=f"{node.name} in {end}") if end else node
            moved.append(nodes.setdefault(renamed, len(nodes)))
        own = [0] * len(nodes)
        for index, cost in zip(moved, self.own, strict=True):
            own[index] += cost
        edges: dict[tuple[int, int], list[int]] = {}
        for (caller, callee), (calls, cost) in self.edges.items():
            edge = edges.setdefault((moved[caller], moved[callee]), [0, 0])
            edge[0] += calls
            edge[1] += cost
        return Graph(totals, list(nodes), own, edges)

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
            self.by_callgrind = self.open_part = header[2].startswith("callgrind-")
        elif key == "totals":
            self._check_totals([_count(word) for word in words])
        elif key == "part":
            if self.by_callgrind and self.sums != self.checked:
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
        if not self.nodes and self.by_callgrind and any(stated):
            raise _Malformed("the profile is damaged: `totals:` is not zero, but it has no costs")
        self.checked, self.open_part = list(self.sums), False

    def _library(self, value: str) -> str:
        return _expanded(value, self.libraries).rpartition("/")[2] or _UNKNOWN

    def _label(self, value: str) -> int:
        """Resolve `name`, `(7) name`, `(7)`, and contexts: `name'2'caller` or `(9) (7)'2'(3)`.

        Only Callgrind writes callers so. Other tools have names like `<method 'pop' of ...>`.
        """
        known = self.label_ids.get(value)
        if known is not None:
            return known
        compressed = _COMPRESSED.fullmatch(value)
        key, text = compressed.groups() if compressed else (value, value)
        if not text:
            raise _Malformed(f"function {key} is used before it is named" if key else "no name")
        names = self.names
        parts = (_IN_CONTEXT if self.by_callgrind else _BEFORE_DEPTH).split(text)
        name, *callers = [names.get(part, part) for part in parts]
        recursive = bool(callers) and callers[0].isdigit()
        if compressed and not callers:
            names[key] = name
        self.label_ids[key] = len(self.labels)
        self.labels.append((name, recursive, tuple(callers[recursive:])))
        return len(self.labels) - 1

    def _node(self, label: int, library: str, file: str) -> int:
        index = self.indices.get((label, library, file))
        if index is None:
            name, recursive, callers = self.labels[label]
            node = Node(name, library, recursive, callers)
            index = self.nodes.setdefault((node, file), len(self.nodes))
            self.indices[label, library, file] = index
            if index == len(self.own):
                self.own.append(0)
        return index


def _expanded(value: str, known: dict[str, str]) -> str:
    """A path from `path`, `(7) path` or `(7)`. Early Callgrinds leave an unknown one unnamed."""
    compressed = _COMPRESSED.fullmatch(value)
    if not compressed:
        return value
    if compressed[2]:
        known[compressed[1]] = compressed[2]
    return known.get(compressed[1], _UNKNOWN)


def _distinct_ends(paths: Collection[str]) -> dict[str, str]:
    """The last parts of each that no other has, so that two checkouts give the same names."""
    ends: dict[str, str] = {}
    for depth in range(1, _MOST_FOLDERS):
        owners = defaultdict(list)
        for path in paths:
            owners["/".join(path.rsplit("/", depth)[-depth:])].append(path)
        ends |= {found[0]: end for end, found in owners.items() if len(found) == 1}
        paths = [path for path in paths if path not in ends]
    return ends | {path: path for path in paths}


def _count(text: str) -> int:
    if text.isdigit() and text.isascii() and len(text) <= _DIGITS:
        return int(text)
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    raise _Malformed(f"'{text[:40]}' is not a count")
