"""What the builder did differently: fusions and precisions."""

from collections import Counter
from collections.abc import Iterable, Iterator

from icount.breakdown.explanation import LayerChange
from icount.tensorrt import names
from icount.tensorrt.matching import Match
from icount.tensorrt.model import Layer

_NAMES_SHOWN = 3


def changes(matches: list[Match]) -> tuple[LayerChange, ...]:
    found = (change for match in matches if match.old and match.new for change in _of(match))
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


def _of(match: Match) -> Iterator[LayerChange]:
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
    return " + ".join(layer.operators) or names.pattern(layer.name)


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
