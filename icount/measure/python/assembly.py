"""Makes one profile of a case's Python from its traces and from Callgrind's stacks.

Callgrind gives each function's instructions. A trace only divides them among the function's lines,
since tracing slows the interpreter unevenly.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from icount.measure.processes.worker import Message
from icount.measure.python.functions import Code, Functions
from icount.measure.python.recording import HITS, Recording, Stubbed
from icount.metrics import CYCLES, FIRST_CALL, INSTRUCTIONS, METRICS
from icount.profile.frames import PYTHON, THREADS, Stack
from icount.profile.profile import Profile
from icount.profile.python import Frame, Line, MixedStack, PythonProfile, Tree, inclusive_costs
from icount.results.run import Count
from icount.suite.case import Case

_MOST_FRAMES, _DEEPEST = 3000, 200
_MOST_OF_A_FIRST_CALL = 300  # frames; it may import a whole library
# Instructions. Beyond the first, a traced line has called native code, which tracing does not slow.
_INTERPRETED, _TYPICAL_LINE = 1500, 300
_MOST_OVERHEAD = 400  # of a stub, for the caller and again for the callee
_LEAST_LEFT = 0.1  # of a cost, when overhead is taken from it
_WORD = 64

_Place = tuple[int, int]
"""A node and a line."""
_Costs = dict[_Place, float]
_Stacks = dict[MixedStack, list[float]]


@dataclass
class _Trace:
    """For one call of the statement."""

    calls: dict[int, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0]))
    """node -> [calls, recursions]"""
    hits: _Costs = field(default_factory=lambda: defaultdict(float))
    readings: _Costs = field(default_factory=lambda: defaultdict(float))
    rises: _Costs = field(default_factory=lambda: defaultdict(float))
    misses: _Costs = field(default_factory=lambda: defaultdict(float))

    def net(self, figures: _Costs) -> _Costs:
        """Without what reading the gauge costs, which is nearly all of the cheapest line."""
        least = min((figures[place] / n for place, n in self.readings.items() if n), default=0)
        return {p: figures[p] - (1 - _LEAST_LEFT) * least * n for p, n in self.readings.items()}


class _Nodes:
    """The chains of calling lines that any trace has met. The first is the statement."""

    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self.frames = [Frame(0, None, 0, 0)]
        self.stacks: list[tuple[int, ...]] = [(0,)]
        self._indices: dict[tuple[int, int | None, int], int] = {(0, None, 0): 0}

    def node(self, function: int, caller: int | None, site: int) -> int:
        if function == 0:  # whatever runs it, such as an event loop
            return 0
        index = self._indices.setdefault((function, caller, site), len(self.frames))
        if index == len(self.frames):
            self.frames.append(Frame(function, caller, site, 0))
            self.stacks.append((*(() if caller is None else self.stacks[caller]), function))
        return index

    def first_line(self, node: int) -> int:
        return self.functions.first_line(self.frames[node].function)

    def line(self, node: int, number: int) -> int | None:
        return self.functions.line(self.frames[node].function, number)

    def read(self, message: Message) -> _Trace:
        codes, each = [Code(*code) for code in message["codes"]], max(1, message["calls"])
        trace, nodes = _Trace(), list[int]()
        for number, caller, site, calls, recursions, rows in message["frames"]:
            code, above = codes[number], None if caller is None else nodes[caller]
            if above is not None and self.functions.is_part_of(code, self.frames[above].function):
                node = above
            else:
                site = 0 if above is None else self.line(above, site) or self.first_line(above)
                node = self.node(self.functions.index(code), above, site)
                trace.calls[node][0] += calls / each
                trace.calls[node][1] += recursions / each
            nodes.append(node)
            for line, (hits, readings, rise) in rows:
                # Before a function's first line, the gauge shows only the tracer's own work.
                if (hits or len(rows) == 1 or line != code.first) and (
                    known := self.line(node, line)
                ):
                    trace.hits[node, known] += hits / each
                    trace.readings[node, known] += readings / each
                    misses = max(0, rise) >> _WORD
                    trace.rises[node, known] += (rise - (misses << _WORD)) / each
                    trace.misses[node, known] += misses / each
        trace.calls[0] = [1.0, 0.0]
        trace.hits.setdefault((0, self.first_line(0)), 1.0)
        return trace

    def tree(self, trace: _Trace, costs: _Costs, most: int = _MOST_FRAMES) -> Tree:
        """Beyond `most` frames, the cheapest become part of their calling lines."""
        frames = [
            replace(frame, calls=calls, recursions=recursions, lines={})
            for node, frame in enumerate(self.frames)
            for calls, recursions in [trace.calls.get(node, (0.0, 0.0))]
        ]
        for node, line in sorted({*trace.hits, *costs}):
            frames[node].lines[line] = Line(
                trace.hits.get((node, line), 0), costs.get((node, line), 0)
            )
        inclusive = inclusive_costs(frames)
        used = [n for n, f in enumerate(frames) if f.lines and len(self.stacks[n]) <= _DEEPEST]
        wanted = set(sorted(used, key=lambda node: (-inclusive[node], node))[:most])
        kept: dict[int | None, int | None] = {None: None}
        tree: list[Frame] = []
        for node, frame in enumerate(frames):
            if frame.caller in kept and node in wanted:
                kept[node] = len(tree)
                tree.append(replace(frame, caller=kept[frame.caller]))
            elif frame.caller in kept and frame.caller is not None and inclusive[node]:
                lines = frames[frame.caller].lines
                hits, own = lines.get(frame.site, (0, 0))
                lines[frame.site] = Line(hits, own + inclusive[node])
        return tree


def with_python(
    profile: Profile, case: Case, recording: Recording, counts: Mapping[str, Count], harness: float
) -> Profile:
    """`harness` is what a window costs around a statement that does nothing."""
    messages = {**recording.native, **({"counted": recording.counted} if recording.counted else {})}
    if not messages:
        return profile
    nodes = _Nodes(Functions(case, next(iter(messages.values()))["path"]))
    traces = {name: nodes.read(message) for name, message in messages.items()}
    counted, first = traces.get("counted"), traces.get(FIRST_CALL.name)
    steady = traces.get(HITS) or counted or first
    assert steady
    total = profile.total / profile.repeats
    plain = len(steady.calls) == 1
    if recording.stubbed:
        stacks = _without_overhead(nodes, steady, recording.stubbed, total, harness)
    elif plain:
        stacks = {(0, *s): [n / profile.repeats for n in row] for s, row in profile.stacks.items()}
    else:
        stacks = {}
    if stacks or steady is not first:
        costs = _divided(nodes, steady, counted, stacks or {(): [0, total]}, pooled=not stacks)
    else:
        costs = _scaled(steady.rises, total)
    trees = {INSTRUCTIONS.name: nodes.tree(steady, costs)}
    if counted and any(counted.misses.values()) and CYCLES.name in counts:
        misses = _extended(steady, counted, counted.net(counted.misses))
        further = _scaled(misses, counts[CYCLES.name].per_call - total)
        both = {place: costs.get(place, 0) + further.get(place, 0) for place in {*costs, *further}}
        trees[CYCLES.name] = nodes.tree(steady, both)
    for name, trace in traces.items():
        if name in counts and (trace is not first or _is_dearer(counts[name], total)):
            weights = trace.net(trace.rises) if trace is first else trace.rises
            most = _MOST_OF_A_FIRST_CALL if trace is first else _MOST_FRAMES
            trees[name] = nodes.tree(trace, _scaled(weights, counts[name].per_call), most)
    python = _renumbered(nodes, trees, _with_calls(nodes, steady, stacks, costs), first)
    python = replace(python, exact=bool(stacks))
    return replace(profile, stacks=_with_python_apart(profile, stacks), python=python)


def _is_dearer(first_call: Count, later: float) -> bool:
    return first_call.per_call > later + METRICS[FIRST_CALL.name].floor / 2


def _scaled(weights: _Costs, total: float) -> _Costs:
    whole = sum(weight for weight in weights.values() if weight > 0)
    return {place: w * max(0, total) / whole for place, w in weights.items() if w > 0}


def _functions_of(stack: MixedStack) -> tuple[int, ...]:
    return tuple(frame for frame in stack if isinstance(frame, int))


def _ends_in_python(stack: MixedStack) -> bool:
    return bool(stack) and isinstance(stack[-1], int)


def _folded(nodes: _Nodes, stubbed: Stubbed) -> _Stacks:
    """Callgrind's stacks as the tracer has them: from the statement on, and without recursion."""
    codes = [Code(*code) if code else None for code in stubbed.codes]
    functions = nodes.functions
    found: dict[Stack, MixedStack] = {(): ()}

    def fold(stack: Stack) -> MixedStack:
        for end in range(
            next(n for n in range(len(stack), -1, -1) if stack[:n] in found), len(stack)
        ):
            outer, frame = found[stack[:end]], stack[end]
            code, callers = codes[int(frame)] if frame.isdigit() else None, _functions_of(outer)
            if not frame.isdigit():
                outer = (*outer, frame)
            elif code:
                part = callers and functions.is_part_of(code, callers[-1])
                index = callers[-1] if part else functions.index(code)
                start = outer[: outer.index(index)] if index in callers else outer
                outer = (*start, index) if index else (0,)
            found[stack[: end + 1]] = outer
        return found[stack]

    stacks: _Stacks = defaultdict(lambda: [0.0, 0.0])
    for stack, (calls, own) in stubbed.stacks.items():
        ours = bool(stack) and stack[-1].isdigit() and not codes[int(stack[-1])]
        if not (ours and (fold(stack) or stack[-1] == "0")):  # the evaluator, or the tracer
            row = stacks[fold(stack)]
            row[0] += 0 if ours else calls / stubbed.calls
            row[1] += own / stubbed.calls
    return dict(stacks)


def _without_overhead(
    nodes: _Nodes, steady: _Trace, stubbed: Stubbed, total: float, harness: float
) -> _Stacks:
    """Stacks that add up to the count. With stubs, CPython takes a longer way into a function."""
    stacks = _folded(nodes, stubbed)

    def take(amount: float, shares: Mapping[MixedStack, float], most: float = 1.0) -> None:
        rate = min(most, max(0, amount) / (sum(shares.values()) or 1))
        for stack, share in shares.items():
            stacks[stack][1] -= min(
                rate * share, stacks[stack][1] * (1 - _LEAST_LEFT * bool(stack))
            )

    def excess() -> float:
        return sum(own for _, own in stacks.values()) - total

    harness *= stubbed.dumps / stubbed.calls
    wanted = excess() - harness
    take(harness, {s: own for s, (_, own) in stacks.items() if s[:1] not in ((0,), (THREADS,))})
    if (0,) in stacks:
        take(excess() - max(0, wanted), {(0,): stacks[0,][1]})
    entries: dict[MixedStack, float] = defaultdict(float)
    for stack, (calls, _) in stacks.items():
        if _ends_in_python(stack) and stack[:-1] in stacks and _ends_in_python(stack[:-1]):
            entries[stack] += calls
            entries[stack[:-1]] += calls
    if stubbed.traced:
        own_stack = {_functions_of(stack): stack for stack in stacks if _ends_in_python(stack)}
        for (node, _), hits in steady.hits.items():
            if stack := own_stack.get(nodes.stacks[node], ()):
                entries[stack] += 2 * hits
    take(excess(), entries, _MOST_OVERHEAD)
    if (left := excess()) > 0:
        interpreted = {s: own for s, (_, own) in stacks.items() if not s or _ends_in_python(s)}
        take(left, interpreted, 0.5)
        scale = total / (total + excess()) if total else 0
        return {stack: [calls, own * scale] for stack, (calls, own) in stacks.items()}
    stacks.setdefault((), [0.0, 0.0])[1] -= left
    return stacks


def _extended(steady: _Trace, counted: _Trace, figures: _Costs) -> _Costs:
    """For as many hits as there are in a call, where the trace under Valgrind stopped early."""
    found = {}
    for place, figure in figures.items():
        if place in steady.hits:
            seen, all_readings = counted.readings[place], steady.readings.get(place, 0)
            found[place] = max(0, figure) * max(1, all_readings / (seen or 1))
    return found


def _divided(
    nodes: _Nodes, steady: _Trace, counted: _Trace | None, stacks: _Stacks, pooled: bool
) -> _Costs:
    """Each stack of functions' cost, with that of its operators, among its lines."""
    totals: dict[tuple[int, ...], float] = defaultdict(float)
    for stack, (_, own) in stacks.items():
        totals[_functions_of(stack)] += own
    places: dict[tuple[int, ...], list[_Place]] = defaultdict(list)
    for node, line in steady.hits:
        # Python 3.11 enters `__getitem__` past the stubs, which leaves it with its caller.
        known: tuple[int, ...] = ()
        for function in () if pooled else nodes.stacks[node]:
            known = (*known, function) if (*known, function) in totals else known
        if known or pooled:
            places[known].append((node, line))
    for stack in sorted(totals.keys() - places.keys() - {()}, key=lambda each: (len(each), each)):
        # No trace saw it, as with a finaliser that a collection ran.
        caller, site = next(iter(places.get(stack[:-1], ())), (None, 0))
        node = nodes.node(stack[-1], caller, site)
        steady.calls[node][0] += stacks.get(stack, [0.0])[0]
        places[stack] = [(node, nodes.first_line(node))]
    seen = counted and any(counted.rises.values())
    weights = _extended(steady, counted, counted.net(counted.rises)) if counted and seen else {}
    costs: _Costs = {}
    for stack, lines in places.items():
        costs |= _shared(totals[stack], lines, steady.readings, weights)
    return costs


def _shared(total: float, places: Sequence[_Place], runs: _Costs, weights: _Costs) -> _Costs:
    """Native work stands as it was traced, and the interpreter's is fitted to what is left."""
    interpreted = {
        place: min(weights[place], _INTERPRETED * runs.get(place, 0))
        if place in weights
        else _TYPICAL_LINE * runs.get(place, 0)
        for place in places
    }
    native = {place: weights[place] - interpreted[place] for place in places if place in weights}
    left = total - sum(native.values())
    traced = {place: interpreted[place] + native.get(place, 0) for place in places}
    if left < _LEAST_LEFT * sum(interpreted.values()):
        return _scaled(traced, total) or _scaled(dict.fromkeys(places, 1), total)
    if (more := total - sum(traced.values())) > 0:
        unseen = [place for place in places if place not in weights]
        extra = _scaled(dict.fromkeys(unseen, 1) or traced, more) or {places[0]: more}
        return {place: traced[place] + extra.get(place, 0) for place in places}
    fitted = _scaled(interpreted, left)
    return {place: native.get(place, 0) + fitted.get(place, 0) for place in places}


def _with_calls(nodes: _Nodes, steady: _Trace, stacks: _Stacks, costs: _Costs) -> _Stacks:
    """Callgrind takes each resumption and comprehension for a call. Without it, estimates."""
    calls: dict[MixedStack, float] = defaultdict(float)
    for node, counts in steady.calls.items():
        calls[nodes.stacks[node]] += sum(counts)
    found = {stack: list(row) for stack, row in stacks.items()}
    for (node, _), cost in () if stacks else costs.items():
        found.setdefault(nodes.stacks[node][:_DEEPEST], [0.0, 0.0])[1] += cost
    for stack, row in found.items():
        if _ends_in_python(stack) and (traced := calls.get(_functions_of(stack))) is not None:
            row[0] = traced if stack == _functions_of(stack) else min(row[0], traced)
    return found


def _with_python_apart(profile: Profile, stacks: _Stacks) -> dict[Stack, list[int]]:
    """Python that an operator or a layer calls back is no part of that one's own cost."""
    below: dict[Stack, float] = defaultdict(float)
    for stack, (_, own) in stacks.items():
        if _ends_in_python(stack):
            names: list[str] = []
            for frame in stack:
                if isinstance(frame, str) and not (frame[0] == "(" and names[-1:] == [frame]):
                    names.append(frame)
            below[tuple(names)] += own
    found = {stack: list(row) for stack, row in profile.stacks.items()}
    for stack, own in below.items():
        if (
            stack
            and stack in found
            and (moved := min(found[stack][1], round(own * profile.repeats)))
        ):
            found[stack][1] -= moved
            found[(*stack, PYTHON)] = [0, moved]
    return found


def _renumbered(
    nodes: _Nodes, trees: Mapping[str, Tree], stacks: _Stacks, first: _Trace | None
) -> PythonProfile:
    """With only the functions that it names, and those that a cache may spare the later calls."""
    named: Iterable[int] = (
        *(frame.function for tree in trees.values() for frame in tree),
        *(function for stack in stacks for function in _functions_of(stack)),
        *(
            nodes.frames[node].function
            for node in list(first.calls if first else ())[:_MOST_OF_A_FIRST_CALL]
        ),
    )
    numbers = {old: new for new, old in enumerate(sorted({0, *named}))}
    return PythonProfile(
        tuple(map(nodes.functions.function, numbers)),
        {
            metric: [replace(frame, function=numbers[frame.function]) for frame in tree]
            for metric, tree in trees.items()
        },
        {
            tuple(numbers[f] if isinstance(f, int) else f for f in stack): (
                round(calls, 4),
                round(own, 4),
            )
            for stack, (calls, own) in stacks.items()
            if calls or own
        },
    )
