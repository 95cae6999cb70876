"""Notices a statement that keeps changing its inputs, so that late calls differ from early ones."""

import itertools
import math
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_MOST_VALUES = 200
_MOST_ELEMENTS = 10_000_000
_MOST_GRAPH_NODES = 2000
# At 0.1% a call, float32 leaves its range within 100,000 calls: a fraction of one timing.
_LEAST_RATE = 1e-3
# Rates this alike over three stretches are a law, not chance.
_SAME_RATE = 0.02


class State(NamedTuple):
    size: int
    graph: int = 0
    magnitude: float | None = None
    in_range: bool = True


Snapshot = dict[str, State]


def snapshot(namespace: dict[str, Any], names: Iterable[str]) -> Snapshot:
    """The size and scale of these variables and their parts, as the user would name them."""
    states = (state for name in names for state in _states(name, namespace.get(name), depth=2))
    return dict(itertools.islice(states, _MOST_VALUES))


def growth(snapshots: list[Snapshot]) -> str | None:
    """What gets larger or smaller from each snapshot to the next."""
    for name, states in _histories(snapshots):
        steps = [after.size - before.size for before, after in itertools.pairwise(states)]
        if min(steps) > 0 or max(steps) < 0:
            return f"`{name}` {'grows' if steps[0] > 0 else 'shrinks'} with every call"
        if all(after.graph > before.graph for before, after in itertools.pairwise(states)):
            return f"the autograd graph behind `{name}` grows with every call"
    return None


def decay(snapshots: list[Snapshot], calls: int) -> str | None:
    """What is on its way out of the floating-point range, in snapshots `calls` apart."""
    for name, states in _histories(snapshots):
        sizes = [state.magnitude for state in states if state.magnitude is not None]
        if len(sizes) < len(states) or not states[0].in_range:
            continue
        ranges = [state.in_range for state in states]
        left = not ranges[-1] and ranges == sorted(ranges, reverse=True)
        if left or (all(ranges) and _geometric(sizes, calls)):
            way = "decays towards zero" if sizes[-1] < sizes[0] else "grows towards infinity"
            return f"`{name}` {way}"
    return None


def _geometric(sizes: list[float], calls: int) -> bool:
    rates = [math.log(after / before) for before, after in itertools.pairwise(sizes)]
    steps = [after - before for before, after in itertools.pairwise(sizes)]
    if min(map(abs, rates)) < _LEAST_RATE * calls:
        return False
    return _unevenness(rates) < min(_SAME_RATE, _unevenness(steps))  # x.add_(1) is harmless


def _unevenness(values: list[float]) -> float:
    return (max(values) - min(values)) / max(map(abs, values))


def _histories(snapshots: list[Snapshot]) -> Iterator[tuple[str, list[State]]]:
    for name in snapshots[0]:
        if all(name in later for later in snapshots):
            yield name, [each[name] for each in snapshots]


def _states(name: str, value: object, depth: int) -> Iterator[tuple[str, State]]:
    parts: Iterable[tuple[str, object]] = ()
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        yield name, _tensor_state(value)
    elif torch and isinstance(value, torch.nn.Module):
        tensors = itertools.chain(value.named_parameters(), value.named_buffers())
        parts = ((f"{name}.{key}", tensor) for key, tensor in tensors)
    elif isinstance(value, (list, tuple, dict, set, deque, str, bytes, bytearray)):
        yield name, State(len(value))
        if isinstance(value, (list, tuple, dict)):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            parts = ((f"{name}[{key!r}]", item) for key, item in itertools.islice(items, 16))
    if depth:
        for part, item in parts:
            yield from _states(part, item, depth - 1)


def _tensor_state(tensor: Any) -> State:
    state = State(0)
    try:
        state = State(tensor.dim() + tensor.numel(), _graph_size(tensor.grad_fn))
        if tensor.is_floating_point() and 0 < tensor.numel() <= _MOST_ELEMENTS:
            magnitude = float(tensor.detach().abs().max())
            in_range = sys.modules["torch"].finfo(tensor.dtype).tiny <= magnitude < math.inf
            return state._replace(magnitude=magnitude, in_range=in_range)
    except Exception:  # sparse, meta and subclassed tensors refuse some of this
        pass
    return state


def _graph_size(root: Any) -> int:
    seen: set[object] = set()
    pending = [root]
    while pending and len(seen) < _MOST_GRAPH_NODES:
        node = pending.pop()
        if node is not None and node not in seen:
            seen.add(node)
            pending.extend(parent for parent, _ in node.next_functions)
    return len(seen)
