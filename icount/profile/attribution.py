"""From a call graph to a profile: cost by function and by stack of operators, after pricing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from icount.profile.callgrind import Graph, read_callgrind
from icount.profile.frames import OUTSIDE, Namer, Stack, is_operator
from icount.profile.pricing import Charge, priced_total
from icount.profile.profile import CostFlow, Profile, settle

_MOST_HOPS = 50  # deeper than any allocator; it only ends the circling in a recursive one
_STUB_COST = 6  # the most instructions in a PLT entry or an operator's stub


def attribute(
    graph: Graph,
    charges: Sequence[Charge],
    namer: Namer,
    repeats: int = 1,
    *,
    fold_stubs: bool = True,
) -> Profile:
    functions, edges = _functions(graph, charges)
    if fold_stubs:
        _fold_stubs(functions, edges)
    settle(functions, priced_total(graph, charges))
    return Profile(
        functions,
        {node.name: node.library for node in graph.nodes},
        edges,
        stacks_of(graph, charges, namer),
        repeats,
    )


def stacks_of(graph: Graph, charges: Sequence[Charge], namer: Namer) -> dict[Stack, list[int]]:
    """A frame's own cost is that of its calls, less that of the frames that they call."""
    stacks: dict[Stack, list[int]] = defaultdict(lambda: [0, 0], {(): [0, graph.total]})
    for (_, callee), (calls, cost) in graph.edges.items():
        node = graph.nodes[callee]
        if namer.marks(node.name):
            stack = namer.stack((*reversed(node.callers), node.name))
            outer = namer.stack(reversed(node.callers))
            if stack != outer:
                stacks[stack][0] += calls
                stacks[stack][1] += cost
                stacks[outer][1] -= cost
    for charge in charges:
        stack = namer.stack(reversed(charge.callers(graph)))
        stacks[stack][1] += charge.difference
    for figures in stacks.values():
        figures[1] = max(0, figures[1])
    settle(stacks, priced_total(graph, charges))
    return dict(stacks)


def _functions(
    graph: Graph, charges: Sequence[Charge]
) -> tuple[dict[str, list[int]], dict[tuple[str, str], list[int]]]:
    nodes = graph.nodes
    inclusive = list(graph.own)
    for (caller, _), (_, cost) in graph.edges.items():
        inclusive[caller] += cost
    kept = _outside_priced_routines(graph, charges, inclusive)

    functions: dict[str, list[int]] = {node.name: [0, 0, 0] for node in nodes}
    edges: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0])
    for index, node in enumerate(nodes):
        functions[node.name][1] += round(graph.own[index] * kept[index])
        if not node.recursive:
            functions[node.name][2] += round(inclusive[index] * kept[index])
    for (caller, callee), (calls, cost) in graph.edges.items():
        if kept[caller]:
            edge = edges[nodes[caller].name, nodes[callee].name]
            edge[0] += round(calls * kept[caller])
            edge[1] += round(cost * kept[caller])
            functions[nodes[callee].name][0] += round(calls * kept[caller])

    for charge in charges:
        node, difference = nodes[charge.callee], charge.difference
        functions[nodes[charge.caller].name][1] -= charge.around
        functions[node.name][1] += charge.price
        chain = (node.name, *charge.callers(graph))
        if charge.callee != charge.caller:
            functions[node.name][2] += charge.price
        for name in set(chain[1:]) & functions.keys():
            functions[name][2] += difference
        for inner, outer in pairwise(chain):
            if (outer, inner) in edges:
                edges[outer, inner][1] += difference
    for figures in (*functions.values(), *edges.values()):
        figures[1] = max(0, figures[1])
    return functions, dict(edges)


def _fold_stubs(functions: dict[str, list[int]], edges: dict[tuple[str, str], list[int]]) -> None:
    """Make each nameless jump from one function to another a part of its callers."""
    targets: dict[str, list[str]] = defaultdict(list)
    for caller, callee in edges:
        if caller.startswith("0x"):
            targets[caller].append(callee)
    stubs = {
        name: found[0]
        for name, found in targets.items()
        if len(found) == 1
        and found[0] not in targets
        and 0 < functions[name][1] <= _STUB_COST * functions[name][0]
    }
    for (caller, callee), (calls, cost) in list(edges.items()):
        if callee in stubs:
            jumps = calls * functions[callee][1] // functions[callee][0]
            functions[caller][1] += jumps
            edge = edges.setdefault((caller, stubs[callee]), [0, 0])
            edge[0] += calls
            edge[1] += max(0, cost - jumps)
            del edges[caller, callee]
    for stub, target in stubs.items():
        del functions[stub], edges[stub, target]


def _outside_priced_routines(
    graph: Graph, charges: Sequence[Charge], inclusive: list[int]
) -> list[float]:
    """The share of each node's cost that no price has replaced.

    A helper such as memcpy is also called from realloc. What it calls in turn is split in
    proportion, which moves cost between functions and never changes a total.
    """
    callees: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (caller, callee), (_, cost) in graph.edges.items():
        callees[caller].append((callee, cost))
    hidden = [0.0] * len(graph.nodes)
    flow: dict[int, float] = defaultdict(float)
    for charge in charges:
        flow[charge.callee] += charge.cost
    for _ in range(_MOST_HOPS):
        arriving, flow = flow, defaultdict(float)
        for node, amount in arriving.items():
            if inclusive[node]:
                share = min(amount / inclusive[node], 1 - hidden[node])
                hidden[node] += share
                for callee, cost in callees.get(node, ()) if share else ():
                    flow[callee] += cost * share
    return [0.0 if share > 1 - 1e-9 else 1 - share for share in hidden]


def profile_of_file(path: Path) -> Profile:
    """Of a Callgrind file that icount did not record. Its costs are left unpriced."""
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
        for name, cost in CostFlow(profile).by_nearest(labels, OUTSIDE).items()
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
