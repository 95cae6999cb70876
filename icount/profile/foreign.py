"""A profile from a Callgrind file that icount did not record. Its costs are left unpriced."""

from dataclasses import replace
from pathlib import Path

from icount.profile.attribution import attribute
from icount.profile.callgrind import Graph, read_callgrind
from icount.profile.flow import Flow
from icount.profile.frames import OUTSIDE, Namer, Stack, is_operator
from icount.profile.profile import Profile


def profile_of_file(path: Path) -> Profile:
    graph = read_callgrind(path)
    chained = _with_whole_chains(graph)
    namer = Namer({}, {})
    operators = {
        node.name: stack[0]
        for node in graph.nodes
        if (stack := namer.stack([node.name])) and is_operator(stack[0])
    }
    calls = {symbol for symbol in operators if "::call(" in symbol}
    exact = calls <= chained
    ignored = {node.name for node in graph.nodes} - (chained if exact else set())
    profile = replace(
        attribute(graph, [], Namer({}, {}, ignored), fold_stubs=False),
        unit="instructions" if graph.event == "Ir" else graph.event,
        root=OUTSIDE,
        exact=exact,
        events={name: float(n) for name, n in graph.totals.items() if name != graph.event},
    )
    if exact:
        return profile
    labels = {symbol: name for symbol, name in operators.items() if "::redispatch(" not in symbol}
    stacks: dict[Stack, list[int]] = {
        (name,) if name != OUTSIDE else (): [0, cost]
        for name, cost in Flow(profile).by_nearest(labels, OUTSIDE).items()
    }
    inclusive = dict.fromkeys(labels.values(), 0)
    for symbol, name in labels.items():
        stacks[name,][0] += profile.functions[symbol][0]
        inclusive[name] += profile.functions[symbol][2]
    return replace(profile, stacks=stacks, inclusive=inclusive)


def _with_whole_chains(graph: Graph) -> set[str]:
    """The functions whose every context reaches back to a function that nothing calls."""
    called = {callee for _, callee in graph.edges}
    roots = {node.name for index, node in enumerate(graph.nodes) if index not in called}
    cut = {node.name for node in graph.nodes if not node.callers or node.callers[-1] not in roots}
    return {node.name for node in graph.nodes} - cut
