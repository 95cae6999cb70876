"""An engine, or the difference between two, as an `Explanation`."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from icount.errors import InputError, plural
from icount.importers.tensorrt import model
from icount.importers.tensorrt.matching import Match, changes, listed, match, pairing
from icount.importers.tensorrt.model import Engine, Layer
from icount.profile.explanation import Explanation, LayerChange, Row, View, largest_first

_FEW_LAYERS = 20  # are taken in at a glance, without patterns
_UNKNOWN = "(not given)"
_KEYS: dict[View, Callable[[Layer], str]] = {
    "kind": lambda layer: layer.kind or _UNKNOWN,
    "precision": lambda layer: layer.precision or _UNKNOWN,
    "pattern": lambda layer: model.pattern(layer.name),
}
_COUNTERPARTS: dict[View | None, View] = {"op": "kind", "function": "layer"}
_DETAIL = "trtexec --profilingVerbosity=detailed --exportLayerInfo=FILE"


@dataclass(frozen=True)
class Share:
    layers: int
    self: float
    share: float | None
    """Of the total, unless that is zero."""


@dataclass(frozen=True, kw_only=True)
class EngineExplanation(Explanation):
    subject: str
    settings: dict[str, str]
    old_settings: dict[str, str] | None
    views: dict[View, tuple[Row, ...]]
    """The same total, broken down in other ways."""
    reformatting: Share
    old_reformatting: Share | None
    changes: tuple[LayerChange, ...]
    notes: tuple[str, ...]


def explain_engine(new: Engine, old: Engine | None, by: View | None) -> EngineExplanation:
    """In milliseconds where there is a profile, and else in layers."""
    by = _COUNTERPARTS.get(by, by)
    if by is not None and by not in ("layer", *_KEYS):
        raise InputError(f"an engine is shown by layer, kind, precision or pattern, not by {by}")
    engines = [engine for engine in (old, new) if engine]
    warnings = [warning for engine in engines for warning in engine.warnings]
    bare = next((engine for engine in engines if not engine.has_kinds), None)
    if bare and by in ("kind", "precision"):
        raise InputError(
            f"{bare.source} names its layers, but not their {by}: give the layer information "
            f"too, from {_DETAIL}"
        )
    if old and old.timed != new.timed:
        lacking = new if old.timed else old
        warnings.append(f"{lacking.source} has no times, so only the layers are compared")
        old, new = _untimed(old), _untimed(new)
    matches = match(old.layers, new.layers) if old else []
    main: View = by or ("layer" if old or new.timed or bare else "kind")
    others: list[View] = [] if by or bare else ["kind", "precision"]
    if not by and not old and _repeats(new) and len(new.layers) > _FEW_LAYERS:
        others.append("pattern")
    notes = pairing(matches) if old else []
    if bare:
        lost = "layers pair up by name alone" if old else "reformatting is told by name"
        notes.append(f"{bare.source} has no kinds or shapes, so {lost}. They come from {_DETAIL}.")
    if old and new.timed:
        notes.append(_why_no_verdict(old, new))
    return EngineExplanation(
        main,
        "ms" if new.timed else "layers",
        _cost(new.layers),
        _rows(main, new, old, matches),
        old_total=_cost(old.layers) if old else None,
        warnings=tuple(dict.fromkeys(warnings)),
        subject=_subject(new, old),
        settings=new.settings,
        old_settings=old.settings if old else None,
        views={view: _rows(view, new, old, matches) for view in others if view != main},
        reformatting=_reformatting(new),
        old_reformatting=_reformatting(old) if old else None,
        changes=changes(matches),
        notes=tuple(notes),
    )


def _untimed(engine: Engine) -> Engine:
    return replace(engine, layers=tuple(replace(layer, ms=None) for layer in engine.layers))


def _cost(layers: Sequence[Layer]) -> float:
    return math.fsum(1 if layer.ms is None else layer.ms for layer in layers)


def _repeats(engine: Engine) -> bool:
    """Whether folding would shorten the list by a quarter or more."""
    return 4 * len(set(map(_KEYS["pattern"], engine.layers))) <= 3 * len(engine.layers)


def _reformatting(engine: Engine) -> Share:
    copies = [layer for layer in engine.layers if layer.reformats]
    total = _cost(engine.layers)
    return Share(len(copies), _cost(copies), _cost(copies) / total if total else None)


def _subject(new: Engine, old: Engine | None) -> str:
    if not new.timed:
        return "TensorRT engine"
    layers = _change(f"{len(old.layers):,}" if old else "", plural(len(new.layers), "layer"))
    runs = f", {plural(new.iterations, 'iteration')}" if new.iterations and not old else ""
    return f"TensorRT engine, {layers}{runs}"


def _why_no_verdict(old: Engine, new: Engine) -> str:
    if 1 in (old.iterations, new.iterations):
        return "No verdicts: a profile of one iteration cannot tell a change from noise."
    before, after = (f"{e.iterations:,}" if e.iterations else "some" for e in (old, new))
    return (
        f"No verdicts: these are means of {before} and {after} iterations, each in one process. "
        "The files hold no samples, and nothing on how much two runs of one engine differ."
    )


def _rows(by: View, new: Engine, old: Engine | None, matches: list[Match]) -> tuple[Row, ...]:
    if by != "layer":
        groups: dict[str, tuple[list[Layer], list[Layer]]] = defaultdict(lambda: ([], []))
        for side, layers in ((1, new.layers), (0, old.layers if old else ())):
            for layer in layers:
                groups[_KEYS[by](layer)][side].append(layer)
        rows = [
            _row(name, before if old else None, after, described=by == "pattern")
            for name, (before, after) in groups.items()
        ]
    elif old:
        rows = [_matched_row(one) for one in matches]
    else:
        rows = [_row(layer.name, None, [layer], described=True) for layer in new.layers]
    return largest_first(rows)


def _matched_row(one: Match) -> Row:
    before, after = (listed(layer.name for layer in side) for side in (one.old, one.new))
    row = _row(after or before, one.old, one.new, described=True)
    renamed = {"was": before} if one.new and one.old and before != after else {}
    return replace(row, details={**row.details, "match": one.by, **renamed})


def _row(name: str, old: Sequence[Layer] | None, new: Sequence[Layer], described: bool) -> Row:
    own = _cost(new)
    details = {
        "kind": listed(layer.kind for layer in new or old or ()),
        "precision": _change(*(listed(x.precision for x in side) for side in (old or (), new))),
    }
    details = {key: text for key, text in details.items() if text and described}
    if old is None:
        return Row(name, len(new), own, own, details=details)
    delta = own - _cost(old)
    return Row(name, len(new), own, own, delta, len(new) - len(old), delta, details)


def _change(before: str, after: str) -> str:
    return f"{before} -> {after}" if before and after and before != after else after or before
