"""One profile as rows by operator, component or function, for one call of the statement."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal

from icount.profile.frames import Stack
from icount.profile.profile import CostFlow, Profile
from icount.profile.python import Figures
from icount.profile.symbols import COMPONENTS, OTHER, component, readable

By = Literal["op", "python", "line", "component", "function"]

BY_PYTHON = ("python", "line")
"""These rows are matched by their source, and not by name: see workflows/explain/python_rows.py."""


def figures(profile: Profile, by: By) -> dict[str, Figures]:
    return {
        name: Figures(*(value / profile.repeats for value in values))
        for name, values in _VIEWS[by](profile).items()
        if values[0] or values[1]
    }


def _by_operator(profile: Profile) -> dict[str, list[float]]:
    rows: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0])
    children = Counter(stack[:-1] for stack in profile.stacks if stack)
    for stack, (calls, own) in profile.stacks.items():
        row = rows[stack[-1] if stack else profile.root]
        row[0] += 0 if _only_handed_on(stack, profile, children) else calls
        row[1] += own
        for name in {profile.root, *stack}:
            rows[name][2] += own
    for name, cost in profile.inclusive.items():
        rows[name][2] = min(max(cost, rows[name][1]), profile.total)
    return rows


def _only_handed_on(stack: Stack, profile: Profile, children: Counter[Stack]) -> bool:
    """An overload that does nothing but call another makes one call, as in torch.profiler."""
    if len(stack) < 2 or stack[-1] != stack[-2] or stack[:-1] not in profile.stacks:
        return False
    return children[stack[:-1]] == 1 or profile.stacks[stack][0] < profile.stacks[stack[:-1]][0]


def _by_component(profile: Profile) -> dict[str, list[float]]:
    """A helper counts towards the components that called it."""
    found = {symbol: component(symbol, profile.libraries[symbol]) for symbol in profile.functions}
    labels = {symbol: name for symbol, name in found.items() if name}
    costs = CostFlow(profile).by_nearest(labels, OTHER)
    if 0 < costs[OTHER] < len(COMPONENTS) and len(costs) > 1:  # only what rounding left over
        leftover = costs.pop(OTHER)
        costs[max(costs, key=costs.__getitem__)] += leftover
    return {name: [0, costs[name], costs[name]] for name in COMPONENTS if costs.get(name)}


def _by_function(profile: Profile) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for symbol in profile.functions:
        groups[readable(symbol, profile.libraries[symbol])].append(symbol)
    flow = CostFlow(profile)
    rows: dict[str, list[float]] = {}
    for name, symbols in groups.items():
        calls, own, inclusive = map(
            sum, zip(*map(profile.functions.__getitem__, symbols), strict=True)
        )
        if len(symbols) > 1 and inclusive > own:
            inclusive = round(flow.inclusive(symbols))
        rows[name] = [calls, own, max(own, min(inclusive, profile.total))]
    return rows


_VIEWS: dict[str, Callable[[Profile], dict[str, list[float]]]] = {
    "op": _by_operator,
    "component": _by_component,
    "function": _by_function,
}
