"""Pairs the layers of two engines, and finds the fusions and precisions that differ."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from icount.importers.tensorrt import model
from icount.importers.tensorrt.model import Layer
from icount.profile.explanation import LayerChange

_Open = dict[int, Layer]

_NAMES_SHOWN = 3


class Match(NamedTuple):
    """Several layers on a side where they were fused or split; none where added or removed."""

    old: tuple[Layer, ...]
    new: tuple[Layer, ...]
    by: str


def match(old: Sequence[Layer], new: Sequence[Layer]) -> list[Match]:
    """Every layer is in exactly one match. Layers with one key pair up in the order they run."""
    before, after = dict(enumerate(old)), dict(enumerate(new))
    found = _by_key(before, after, "name", lambda layer: layer.name)
    found += _by_key(before, after, "name", _stable_name_and_shapes)
    same_network = _same_network(old, new)
    if same_network:
        found += _by_key(before, after, "nodes", lambda layer: frozenset(layer.parts))
    found += _by_key(before, after, "name", lambda layer: model.stable(layer.name))
    if same_network:
        found += _by_nodes(before, after)
    found += _by_key(before, after, "shape", lambda layer: _shape(layer, layer.window))
    found += _by_key(before, after, "shape", _shape)
    found += [Match((), (layer,), "added") for layer in after.values()]
    return found + [Match((layer,), (), "removed") for layer in before.values()]


def _stable_name_and_shapes(layer: Layer) -> Hashable:
    return model.stable(layer.name), layer.inputs, layer.outputs


def _shape(layer: Layer, window: Hashable = None) -> Hashable:
    """A second input is left out, since it is often a residual that only one build fused."""
    if not (layer.kind and layer.outputs):
        return None
    return layer.family, layer.inputs[:1], layer.outputs, window


def _by_key(before: _Open, after: _Open, by: str, key: Callable[[Layer], Hashable]) -> list[Match]:
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, layer in before.items():
        if value := key(layer):
            waiting[value].append(index)
    found = []
    for index, layer in list(after.items()):
        queue = waiting.get(key(layer))
        if queue and not _differ(before[queue[0]], layer):
            found.append(Match((before.pop(queue.popleft()),), (after.pop(index),), by))
    return found


def _differ(old: Layer, new: Layer) -> bool:
    """Exporters number their nodes, so two exports can give one name to two convolutions."""
    if not (old.window and new.window):
        return False
    channels = [[shape[1:2] for shape in layer.outputs] for layer in (old, new)]
    return old.window != new.window or channels[0] != channels[1]


def _same_network(old: Sequence[Layer], new: Sequence[Layer]) -> bool:
    """Where most names differ, the few that agree do so by chance."""
    before, after = ({part for layer in side for part in layer.parts} for side in (old, new))
    return 2 * len(before & after) > min(len(before), len(after))


def _by_nodes(before: _Open, after: _Open) -> list[Match]:
    """Each set of layers that is connected by shared nodes, and has layers of both engines."""
    sides = (before, after)
    holders = defaultdict(list)
    for side, layers in enumerate(sides):
        for index, layer in layers.items():
            for part in layer.parts:
                holders[part].append((side, index))
    found = []
    for start in list(holders):
        members, pending = set(), [start]
        while pending:
            for side, index in holders.pop(pending.pop(), ()):
                if (side, index) not in members:
                    members.add((side, index))
                    pending += sides[side][index].parts
        old, new = ([index for s, index in sorted(members) if s == side] for side in (0, 1))
        if old and new:
            found.append(Match(tuple(map(before.pop, old)), tuple(map(after.pop, new)), "nodes"))
    return found


def changes(matches: list[Match]) -> tuple[LayerChange, ...]:
    found = (
        change for match in matches if match.old and match.new for change in _layer_changes(match)
    )
    return tuple(sorted(found, key=lambda change: change.what != "precision"))


def pairing(matches: list[Match]) -> list[str]:
    """How the layers were paired, in all and for each kind."""
    ways: Counter[str] = Counter()
    paired: Counter[str] = Counter()
    every: Counter[str] = Counter()
    for match in matches:
        ways[match.by] += len(match.new or match.old)
        families = [layer.family for layer in match.new if layer.family]
        every.update(families)
        paired.update(families if match.old else ())
    words = {"name": "by name", "nodes": "by their nodes", "shape": "by kind and shape"}
    told = [f"{ways[way]:,} paired {text}" for way, text in words.items() if ways[way]]
    told += [f"{ways[way]:,} {way}" for way in ("added", "removed") if ways[way]]
    kinds = [f"{kind} {paired[kind]:,} of {count:,}" for kind, count in every.most_common()]
    return [f"Layers: {', '.join(told)}.", *([f"Paired: {', '.join(kinds)}."] if kinds else [])]


def listed(texts: Iterable[str | None]) -> str:
    distinct = [text for text in dict.fromkeys(texts) if text]
    more = len(distinct) - _NAMES_SHOWN
    return "; ".join(distinct[:_NAMES_SHOWN]) + (f"; {more:,} more" if more > 0 else "")


def _layer_changes(match: Match) -> Iterator[LayerChange]:
    old, new = (tuple(layer.name for layer in side) for side in (match.old, match.new))
    before, after = (
        sorted({layer.precision for layer in side if layer.precision})
        for side in (match.old, match.new)
    )
    if before and after and before != after:
        kind = listed(layer.family for layer in match.new)
        yield LayerChange("precision", f"{kind}: {listed(before)} -> {listed(after)}", old, new)
    if what := _fusion(match):
        text = " -> ".join(listed(map(_fused, side)) for side in (match.old, match.new))
        yield LayerChange(what, text, old, new)


def _fused(layer: Layer) -> str:
    return " + ".join(layer.operators) or model.pattern(layer.name)


def _fusion(match: Match) -> str | None:
    if len(match.old) != len(match.new):
        return "fused" if len(match.old) > len(match.new) else "split"
    if len(match.old) > 1:
        return "regrouped"
    old, new = match.old[0], match.new[0]
    if bool(old.nodes) != bool(new.nodes):  # a name holds fewer nodes than the metadata
        return None
    before, after = len(old.operators), len(new.operators)
    if not (before and after):
        return None
    if before != after:
        return "fuses more" if after > before else "fuses fewer"
    # Where no operator agrees, two exporters have other words for the same ones.
    differs = sorted(old.operators) != sorted(new.operators)
    return "fuses others" if differs and {*old.operators} & {*new.operators} else None
