"""Lays a rise to Python where the old side is a baseline, which has an outline and no lines."""

from collections import defaultdict

from icount.compare.blame import Blamed, more_often
from icount.metrics import INSTRUCTIONS, METRICS
from icount.profile.matching import code_lines
from icount.profile.outline import Listed, Outline, digest_of, folded_costs, holders, match_outline
from icount.profile.python import PythonProfile, Tree, by_function, by_line, inclusive_costs


class OutlineBlame:
    def __init__(self, outline: Outline, new: PythonProfile, tree: Tree) -> None:
        """`tree` is the new side's for one metric."""
        self.functions, self._tree = new.functions, tree
        self._outline, self._listed = outline, match_outline(outline, new)
        self._holders, self._inclusive = holders(tree, self._listed), inclusive_costs(tree)
        self._lines, self._figures = by_line(tree), by_function(tree)
        self._edited = {
            index
            for index, listed in self._listed.items()
            if listed.digest and listed.digest != digest_of(self.functions[index])
        }

    def ranked(self, metric: str, before: float) -> list[Blamed]:
        """The function to look at first comes first. `before` is the old side's figure."""
        rises: dict[int, float] = defaultdict(float)
        for function, cost in folded_costs(self._tree, self._listed).items():
            rise = cost - self._old_cost(self._listed[function], metric, before)
            rises[self._answering(function, rise)] += rise
        for frame in self._tree:  # a caller frees what the edit makes, or feeds it
            caller = None if frame.caller is None else self._tree[frame.caller].function
            risen = frame.function in self._edited and rises.get(frame.function, 0) > 0
            if risen and caller is not None and caller not in self._edited:
                rises[frame.function] += max(0, rises.pop(caller, 0))
        found = [self._blamed(function, rise) for function, rise in rises.items() if rise > 0]
        return sorted(found, key=lambda blamed: (-blamed.delta, blamed.place))

    def more_calls(self) -> dict[int, float]:
        return {
            index: self._figures[index].calls - listed.calls
            for index, listed in self._listed.items()
            if index in self._figures
        }

    def _old_cost(self, listed: Listed, metric: str, before: float) -> float:
        """Where the outline lacks a metric that follows the instructions, they stand in."""
        if METRICS[metric].native or any(metric in each.costs for each in self._outline):
            return listed.costs.get(metric, 0.0)
        total = sum(each.costs.get(INSTRUCTIONS.name, 0) for each in self._outline)
        return listed.costs.get(INSTRUCTIONS.name, 0) * before / (total or 1)

    def _answering(self, function: int, rise: float) -> int:
        """The nearest edited function on the way to it. Failing that, the deepest of the user's,
        which may be one below it that was too cheap to be listed.
        """
        tree, held = self._tree, enumerate(self._holders)
        below = [n for n, at in held if at is not None and tree[at].function == function]
        dear = [n for n in below if 2 * self._inclusive[n] > rise > 0]
        callers = {tree[n].caller for n in dear}
        deepest = [n for n in dear if n not in callers]
        frame: int | None = max(deepest or below, key=self._inclusive.__getitem__)
        chain = []
        while frame is not None:
            chain.append(tree[frame].function)
            frame = tree[frame].caller
        edited = (index for index in chain if index in self._edited)
        users = (index for index in chain[:-1] if self.functions[index].is_users)
        installed = (index for index in chain if self.functions[index].origin != "standard")
        return (*edited, *users, *installed, function)[0]

    def _blamed(self, index: int, rise: float) -> Blamed:
        """At the cheapest edited line that could account for the rise, or else the dearest."""
        function, listed = self.functions[index], self._listed.get(index)
        costs = {line: row.inclusive for (at, line), row in self._lines.items() if at == index}
        code = code_lines(function)
        fresh = [
            line
            for line in costs
            if listed and index in self._edited and line in code and not listed.has_line(code[line])
        ]
        enough = sorted((line for line in fresh if 2 * costs[line] > rise), key=costs.__getitem__)
        lines = enough[:1] or fresh or costs or [function.line]
        place = index, max(lines, key=lambda line: (costs.get(line, 0), -line))
        if listed and index in self._edited:
            known = fresh and listed.has_every_line
            return Blamed(place, rise, "is new or edited" if known else "is near an edit", place)
        often = listed and more_often("is called", listed.calls, self._figures[index].calls)
        return Blamed(place, rise, often or None, place)
