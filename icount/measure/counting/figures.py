"""From Callgrind's dumps to a case's instructions, cycles and first call."""

import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icount.profile import pricing
from icount.profile.attribution import attribute, stacks_of
from icount.profile.callgrind import Graph, parse_callgrind
from icount.profile.frames import Namer, Stack
from icount.profile.profile import Profile
from icount.results.run import Adjustment, Count

# What each event adds to the estimate of cycles, beside one for each instruction.
_CYCLES = {
    **dict.fromkeys(("D1mr", "D1mw", "Bcm"), 10),
    **dict.fromkeys(("DLmr", "DLmw"), 100),
}
_EVENTS = re.compile(r"^(events|summary|totals):(.*)", re.MULTILINE)
_FURTHER_COLUMNS = re.compile(r"^((?:[-+*\d]+|events:|totals:) \w+) .*", re.MULTILINE)
# For a first call that is too long to count. The error covers slow and fast processors.
_INSTRUCTIONS_A_SECOND, _ESTIMATE_ERROR = 4e9, 0.75


@dataclass(frozen=True)
class Window:
    """What some calls cost."""

    profile: Profile
    events: Mapping[str, int]
    """Raw totals. The first is of instructions."""
    misses: int
    """Of Python's type cache."""
    readings_of_locks: int
    """Of the clock, which Python's locks read whenever one is taken."""
    spun: bool = False
    """The spinning of idle threads has been taken out."""

    @property
    def calls(self) -> int:
        return self.profile.repeats

    @property
    def cycles(self) -> int:
        return self.profile.total + sum(n * self.events.get(e, 0) for e, n in _CYCLES.items())

    def without(self, harness: "Window", times: int = 1) -> "Window":
        events = {e: max(0, n - times * harness.events[e]) for e, n in self.events.items()}
        return replace(self, profile=self.profile.without(harness.profile, times), events=events)

    def without_spinning(self) -> "Window":
        if not (spinning := pricing.spinning(self.profile)):
            return self
        events = {**self.events, "Ir": self.events["Ir"] - spinning.total}
        return replace(self, profile=self.profile.without(spinning), events=events, spun=True)


def read_window(
    dumps: Sequence[Path], calls: int, namer: Namer, unpriced: Mapping[str, int]
) -> Window:
    """The dumps added up. `calls` is of all of them."""
    graph, events = _read(dumps)
    profile = attribute(graph, pricing.charges(graph, unpriced), namer, calls)
    return Window(profile, events, pricing.misses(graph, unpriced), _readings_of_locks(graph))


def _readings_of_locks(graph: Graph) -> int:
    calls: Counter[str] = Counter()
    for (_, callee), (number, _) in graph.edges.items():
        calls[graph.nodes[callee].name.partition("@")[0]] += number
    locks = max(calls["PyThread_acquire_lock"], calls["PyThread_acquire_lock_timed"])
    return min(locks, calls["clock_gettime"])


def read_stacks(
    dumps: Sequence[Path], namer: Namer, unpriced: Mapping[str, int]
) -> dict[Stack, list[int]]:
    graph, _ = _read(dumps)
    return stacks_of(graph, pricing.charges(graph, unpriced), namer)


def read_total(dump: Path, unpriced: Mapping[str, int]) -> int:
    graph, _ = _read([dump])
    return pricing.priced_total(graph, pricing.charges(graph, unpriced))


def steady_counts(
    windows: Sequence[Window], error: float, adjusted: Sequence[Adjustment], *, with_events: bool
) -> dict[str, Count]:
    """Of the middle one of `windows`, but for its profile. `error` adds to their range."""
    window = windows[len(windows) // 2]
    calls, total = window.calls, window.profile.total
    raw, *events = [(e, n / calls) for e, n in window.events.items()]

    def spread(totals: Sequence[int]) -> float:
        return round((max(totals) - min(totals) + error * statistics.median(totals)) / calls, 4)

    instructions = Count(
        per_call=total / calls,
        # With no priced count, what is left is the heap's effect on the harness itself.
        raw_per_call=raw[1] if total else 0.0,
        calls=calls,
        spread=spread([each.profile.total for each in windows]),
        simulated=dict(events) if with_events else None,
        adjusted=list(adjusted) or None,
    )
    cycles = Count(
        per_call=float(round(window.cycles / calls) if total else 0),
        spread=spread([each.cycles for each in windows]),
    )
    return {"instructions": instructions, "cycles": cycles}


def estimated_call(seconds: float) -> Count:
    instructions = float(f"{seconds * _INSTRUCTIONS_A_SECOND:.2g}")
    return Count(per_call=instructions, spread=_ESTIMATE_ERROR * instructions)


def _read(dumps: Sequence[Path]) -> tuple[Graph, dict[str, int]]:
    """Only instructions are wanted by function, and the other columns would treble the time."""
    summary: Counter[str] = Counter()
    totals: Counter[str] = Counter()

    def lines(dump: Path) -> list[str]:
        text = dump.read_text(encoding="utf-8", errors="replace")
        stated = {key: words.split() for key, words in _EVENTS.findall(text)}
        for key, sums in (("summary", summary), ("totals", totals)):
            figures = itertools.chain(map(int, stated[key]), itertools.repeat(0))
            sums.update(dict(zip(stated["events"], figures, strict=False)))
        return io.StringIO(_FURTHER_COLUMNS.sub(r"\1", text)).readlines()

    graph = parse_callgrind(itertools.chain.from_iterable(map(lines, dumps)), str(dumps[0]))
    graph = _without_masked_lanes(graph)
    # Only the summary has the misses of masked lanes, but it may hold other threads' past too.
    return graph, {**(summary if summary[graph.event] == graph.total else totals), **graph.totals}


def _without_masked_lanes(graph: Graph) -> Graph:
    """While it simulates caches, Callgrind adds each lane of a masked load or store to its
    function's own instructions. The costs of calls, like `summary:`, are right.
    """
    spent, called = [0] * len(graph.nodes), set()
    for (caller, callee), (_, cost) in graph.edges.items():
        spent[callee] += cost
        spent[caller] -= cost
        called.add(callee)
    own = [
        spent[node] if node in called and 0 < spent[node] < cost else cost
        for node, cost in enumerate(graph.own)
    ]
    return replace(graph, own=own, totals={graph.event: sum(own)})
