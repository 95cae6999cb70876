"""Lays a rise in one metric to lines of Python.

A line answers for its own cost, and for calling a function anew or more often. What a function
costs more for each call is laid to that function's lines in turn. A line that nobody edited then
passes its share on to the edit that most likely brought it about.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from icount.compare.edits import bound_names, edited_lines, nearest_edit
from icount.profile.matching import LineMatch, match_functions, match_lines
from icount.profile.python import (
    Function,
    PythonProfile,
    Tree,
    by_function,
    by_line,
    inclusive_costs,
)

_MORE_OFTEN = 1.05  # a mean over uneven calls moves a little

Place = tuple[int, int]
"""A function of the new side, and a line."""


@dataclass
class _Context:
    """A function under one stack of functions, in the new side's indices and lines."""

    calls: float = 0.0
    inclusive: float = 0.0
    hits: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    own: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    sites: dict[int, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0]))
    """For each line of its caller, the calls and their inclusive cost."""
    callees: dict[int, "_Context"] = field(default_factory=dict)


@dataclass(frozen=True)
class _Share:
    """Of the rise, at the last line of a chain of calling lines."""

    chain: tuple[Place, ...]
    contexts: tuple[_Context, ...]
    delta: float
    callee: int | None = None
    """Where the line answers for calls of this function, and not for its own cost."""
    times: tuple[float, float] = (0.0, 0.0)
    """How often it ran or called that, before and now."""


@dataclass(frozen=True)
class Blamed:
    place: Place
    delta: float
    what: str | None
    felt: Place
    """Where most of that cost arises."""
    callee: int | None = None
    callers: frozenset[int] = frozenset()
    """The functions on the way to it."""


class Blame:
    def __init__(self, old: PythonProfile, new: PythonProfile, before: Tree, after: Tree) -> None:
        """`before` and `after` are the trees of one metric."""
        self.functions = new.functions
        self._old, self._trees = old, (before, after)
        self.new_index = match_functions(old.functions, new.functions)
        self._old_index = {after: before for before, after in self.new_index.items()}
        self._ran = [_lines_run(profile) for profile in (old, new)]
        self._match, self._edits = cache(self._match_of), cache(self._edits_of)

    def ranked(self, unexplained: float = 0.0) -> list[Blamed]:
        """The line to look at first comes first. `unexplained` is the rise that is in no line."""
        before, after = self._trees
        old = _contexts(before, lambda f: self.new_index.get(f, -1 - f), self._new_line)
        new = _contexts(after, lambda f: f, lambda f, line: line)
        shares: dict[Place, list[_Share]] = defaultdict(list)
        for function, context in new.callees.items():
            for share in self._shares(function, old.callees.get(function), context, 1.0, (), ()):
                shares[self._answering(share)].append(share)
        deltas = {place: sum(share.delta for share in each) for place, each in shares.items()}
        net: dict[int, float] = defaultdict(float)
        for (function, _), delta in deltas.items():
            net[function] += delta
        found = []
        for place, each in shares.items():
            if (delta := min(deltas[place], net[place[0]])) > 0:
                most = max(each, key=lambda share: share.delta)
                functions = [function for function, _ in most.chain]
                above = functions[: functions.index(place[0]) if place[0] in functions else 0]
                what, felt = self._what(place, most), most.chain[-1]
                found.append(Blamed(place, delta, what, felt, most.callee, frozenset(above)))
        found.sort(key=lambda blamed: (-blamed.delta, -deltas[blamed.place], blamed.place))
        if unexplained > (found[0].delta if found else 0) and (edit := self._any_edit(deltas)):
            found = [each for each in found if each.place != edit]
            found.insert(0, Blamed(edit, unexplained, self._edit_in_words(edit), edit))
        return found

    def hottest(self) -> list[Blamed]:
        """Each function by the rise in its own cost, at the line where that is greatest."""
        before, after = self._trees
        rises: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        hits: dict[Place, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for (function, line), figures in by_line(after).items():
            rises[function][line] += figures.own
            hits[function, line][1] += figures.calls
        for (function, line), figures in by_line(before).items():
            if (now := self.new_index.get(function)) in rises:
                rises[now][self._new_line(function, line)] -= figures.own
                hits[now, self._new_line(function, line)][0] += figures.calls
        found = []
        for function, lines in rises.items():
            place = function, max(lines, key=lines.__getitem__)
            what = more_often("runs", *hits[place]) if hits[place][0] else None
            found.append(Blamed(place, sum(lines.values()), what, place))
        return sorted(found, key=lambda blamed: (-blamed.delta, blamed.place))

    def more_calls(self) -> dict[int, float]:
        before, after = map(by_function, self._trees)
        calls = {function: figures.calls for function, figures in after.items()}
        for function, figures in before.items():
            if (now := self.new_index.get(function)) in calls:
                calls[now] -= figures.calls
        return calls

    def _shares(
        self,
        function: int,
        old: _Context | None,
        new: _Context,
        scale: float,
        chain: tuple[Place, ...],
        contexts: tuple[_Context, ...],
    ) -> Iterator[_Share]:
        """`scale` is how much more the old side would cost here for the callers' sake alone."""
        old, contexts = old or _Context(), (*contexts, new)

        def share(line: int, delta: float, callee: int | None, was: float, now: float) -> _Share:
            each = (was / old.calls, now / new.calls) if old.calls and new.calls else (was, now)
            return _Share((*chain, (function, line)), contexts, delta, callee, each)

        for line in {*old.own, *new.own}:
            delta = new.own.get(line, 0) - scale * old.own.get(line, 0)
            yield share(line, delta, None, old.hits.get(line, 0), new.hits.get(line, 0))
        for callee in {*old.callees, *new.callees}:
            before, after = (each.callees.get(callee, _Context()) for each in (old, new))
            expected = 0.0
            for line in {*before.sites, *after.sites}:
                (was, cost), (now, spent) = (c.sites.get(line, (0, 0)) for c in (before, after))
                if was:
                    spent = now * cost / was
                elif line in before.sites:  # a generator that began elsewhere
                    spent = scale * cost
                elif before.calls and line not in self._edits(function):
                    spent = now * before.inclusive / before.calls
                expected += spent
                yield share(line, spent - scale * cost, callee, was, now)
            if before.sites and after.sites:
                line = max(after.sites, key=lambda site: after.sites[site][1])
                factor = expected / before.inclusive if before.inclusive else 1.0
                below = (*chain, (function, line))
                if before.inclusive or not expected:
                    yield from self._shares(callee, before, after, factor, below, contexts)

    def _answering(self, share: _Share) -> Place:
        """The nearest edit on the way to it. Failing that, the deepest of the user's code."""
        function, line = share.chain[-1]
        if line in self._edits(function):
            return function, line
        if share.callee is not None and self._edits(share.callee) and not self._edits(function):
            return share.callee, min(self._edits(share.callee))  # such as one that lost its cache
        for (function, line), context in zip(share.chain[::-1], share.contexts[::-1], strict=True):
            if edits := self._edits(function):
                return function, nearest_edit(self.functions[function], edits, line)
            for callee, below in context.callees.items():
                if min(below.sites) <= line and (
                    place := self._feeding(function, line, callee, below)
                ):
                    return place
        if place := self._setting(share.chain[-1]):
            return place
        inward = [(place, self.functions[place[0]]) for place in share.chain[:0:-1]]
        users = [place for place, function in inward if function.is_users]
        installed = [place for place, function in inward if function.origin != "standard"]
        return (*users, *installed, share.chain[0])[0]

    def _feeding(self, function: int, line: int, callee: int, below: _Context) -> Place | None:
        """An edit in a function whose result that line uses."""
        caller, edits = self.functions[function], self._edits(callee)
        uses = caller.text(line)
        for site in below.sites if edits else ():
            if site == line or any(name in uses for name in bound_names(caller.text(site))):
                return callee, max(edits)
        return None

    def _setting(self, place: Place) -> Place | None:
        """An edit elsewhere that sets an attribute which this line uses."""
        uses = self.functions[place[0]].text(place[1])
        for function, line in self._all_edits():
            text = self.functions[function].text(line)
            if any(f".{name}" in uses and f".{name}" in text for name in bound_names(text)):
                return function, line
        return None

    def _all_edits(self) -> list[Place]:
        return [(function, line) for function in self._ran[1] for line in self._edits(function)]

    def _any_edit(self, deltas: Mapping[Place, float]) -> Place | None:
        def rank(place: Place) -> tuple[bool, float]:
            return self.functions[place[0]].is_users, deltas.get(place, 0)

        return max(self._all_edits(), key=rank, default=None)

    def _what(self, place: Place, share: _Share) -> str | None:
        (function, line), (was, now) = share.chain[-1], share.times
        if share.callee is not None and share.callee >= 0 and share.callee != place[0]:
            name = _called(self.functions[share.callee], self.functions[function])
            effect = more_often(f"calls {name}", was, now) if was else f"now calls {name}"
        else:
            effect = more_often("runs", was, now) if was and share.callee is None else None
        if place == (function, line):
            return effect or self._edit_in_words(place)
        if share.callee == place[0] or not effect:
            return self._edit_in_words(place) or f"{self.functions[function].name} costs more"
        where = f"line {line}" if function == place[0] else self.functions[function].name
        return f"so {where} {effect}" if place[1] in self._edits(place[0]) else f"{where} {effect}"

    def _edit_in_words(self, place: Place) -> str | None:
        function, line = place
        if line not in self._edits(function):
            return None
        match, old = self._match(function), self._old.functions[self._old_index[function]]
        if self._edits(function)[line]:
            before = [was for was, now in match.new_line.items() if now == line]
            if (
                before
                and old.text(before[0]).strip() == self.functions[function].text(line).strip()
            ):
                return "has moved"
            return f"was `{old.text(before[0]).strip()}`" if before else "is new"
        gone = min(match.removed, key=lambda was: (abs(match.removed[was] - line), was))
        return f"has lost `{old.text(gone).strip()}` before it"

    def _match_of(self, function: int) -> LineMatch:
        index = self._old_index[function]
        old = self._old.functions[index]
        return match_lines(old, self.functions[function], self._ran[0].get(index, ()))

    def _edits_of(self, function: int) -> dict[int, bool]:
        if (index := self._old_index.get(function)) is None:
            return {}
        old, new = self._old.functions[index], self.functions[function]
        if old.source == new.source:
            return {}
        ran = self._ran[0].get(index, ()), self._ran[1].get(function, ())
        return edited_lines(old, new, self._match(function), *ran)

    def _new_line(self, function: int, line: int) -> int:
        if (now := self.new_index.get(function)) is None:
            return line
        match = self._match(now)
        return match.new_line.get(line) or match.removed.get(line) or self.functions[now].line


def _lines_run(profile: PythonProfile) -> dict[int, set[int]]:
    lines: dict[int, set[int]] = defaultdict(set)
    for frame in (frame for tree in profile.trees.values() for frame in tree):
        lines[frame.function].update(frame.lines)
    return dict(lines)


def _contexts(
    tree: Tree, index: Callable[[int], int], line_of: Callable[[int, int], int]
) -> _Context:
    root, found = _Context(), list[_Context]()
    for frame, inclusive in zip(tree, inclusive_costs(tree), strict=True):
        above = root if frame.caller is None else found[frame.caller]
        context = above.callees.setdefault(index(frame.function), _Context())
        found.append(context)
        site = 0 if frame.caller is None else line_of(tree[frame.caller].function, frame.site)
        context.calls += frame.calls
        context.inclusive += inclusive
        context.sites[site][0] += frame.calls
        context.sites[site][1] += inclusive
        for line, (hits, own) in frame.lines.items():
            context.hits[line_of(frame.function, line)] += hits
            context.own[line_of(frame.function, line)] += own
    return root


def _called(callee: Function, caller: Function) -> str:
    """With its module where that is another, as in `copy.deepcopy`."""
    if callee.module == caller.module or not callee.module.endswith(".py"):
        return callee.name
    module = callee.module.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return f"{module}.{callee.name}"


def more_often(verb: str, was: float, now: float) -> str | None:
    def times(count: float) -> str:
        return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"

    if now <= _MORE_OFTEN * was:
        return None
    return f"{verb} {times(now)} time{'s' * (times(now) != '1')}, was {times(was)}"
