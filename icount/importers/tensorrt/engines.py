"""Recognises an engine's files, and joins their layer information and profile."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from icount.errors import InputError, plural
from icount.importers.tensorrt import documents, logs, summary
from icount.importers.tensorrt.model import Engine, EngineFile, Layer
from icount.results.formats.records import quoted
from icount.results.reading import OVERSIZED, File, Kind, json_kind, recognise, text_kind

KINDS: tuple[Kind[EngineFile], ...] = (
    json_kind(documents.is_graph, documents.read_graph),
    json_kind(documents.is_profile, documents.read_profile),
    json_kind(documents.is_times, documents.refuse_times),
    text_kind(summary.recognises, summary.read),
    text_kind(logs.recognises, logs.read),
)

_ROLE = re.compile(r"(.*)\.(?:graph|profile)\.json", re.DOTALL)


def join(readings: list[EngineFile], *, wants_times: bool = False) -> Engine:
    """`X.profile.json` brings `X.graph.json` with it, which leaves its total alone.

    The other way round changes the unit, so it takes `wants_times`.
    """
    warnings = [warning for reading in readings for warning in reading.warnings]
    ranked = sorted(readings, key=lambda one: one.is_log)  # an export has more digits
    graphs = sorted((one for one in ranked if one.graph), key=lambda one: not one.graph[0].kind)
    graph = _only(graphs, _same_graph, "layer information")
    profile = _only([one for one in ranked if one.profile], _same_profile, "a profile")
    if profile and not graph:
        graph = _sibling(profile, "graph", warnings)
    elif graph and not profile and wants_times:
        profile = _sibling(graph, "profile", warnings)
    main = profile or graph
    if main is None:
        raise InputError(
            f"{readings[0].source} is a trtexec log without layers: run trtexec with --dumpProfile,"
            " or with --dumpLayerInfo --profilingVerbosity=detailed"
        )
    layers = _joined(graph, profile, warnings) if graph and profile else main.profile or main.graph
    settings = {key: value for reading in readings for key, value in reading.settings.items()}
    return Engine(main.source, tuple(layers), main.iterations, settings, tuple(warnings))


def _only(
    holders: list[EngineFile], same: Callable[[EngineFile, EngineFile], bool], what: str
) -> EngineFile | None:
    """The first, if the others repeat it. Two exports are of two engines."""
    for other in holders[1:]:
        if not ((holders[0].is_log or other.is_log) and same(holders[0], other)):
            raise InputError(
                f"{holders[0].source} and {other.source} both hold {what}. To compare two "
                "engines, write --against before each file of the old one"
            )
    return holders[0] if holders else None


def _same_graph(one: EngineFile, other: EngineFile) -> bool:
    """Builds in two precisions can agree in every name."""
    return len(one.graph) == len(other.graph) and all(
        a.name == b.name and len({a.precision, b.precision} - {None}) < 2
        for a, b in zip(one.graph, other.graph, strict=True)
    )


def _same_profile(one: EngineFile, other: EngineFile) -> bool:
    names = [[layer.name for layer in side.profile] for side in (one, other)]
    log_and_export = one.is_log != other.is_log
    return log_and_export and one.iterations == other.iterations and names[0] == names[1]


def _sibling(given: EngineFile, role: str, warnings: list[str]) -> EngineFile | None:
    stem = _ROLE.fullmatch(given.source)
    if not stem or not Path(path := f"{stem[1]}.{role}.json").is_file():
        return None
    try:
        file = File(path)
        kind = recognise(file, (OVERSIZED, *KINDS))
        found = kind.read(file) if kind else None
    except InputError as error:
        warnings.append(f"{path} lies beside {given.source}, but is not used: {error}")
        return None
    if found is None:
        return None
    graph, profile = found.graph or given.graph, found.profile or given.profile
    if not profile or not {row.name for row in profile} <= {layer.name for layer in graph}:
        warnings.append(f"{path} is not used: its layers are not those of {given.source}")
        return None
    what = "kinds, shapes and precisions" if role == "graph" else "times"
    warnings += [f"{what} are taken from {path}, which lies beside the file given", *found.warnings]
    return found


def _joined(graph: EngineFile, profile: EngineFile, warnings: list[str]) -> list[Layer]:
    waiting: dict[str, deque[Layer]] = defaultdict(deque)
    for layer in graph.graph:
        waiting[layer.name].append(layer)
    layers, strangers = [], []
    for row in profile.profile:
        if waiting[row.name]:
            layers.append(replace(waiting[row.name].popleft(), ms=row.ms))
        else:
            layers.append(row)
            strangers.append(row)
    if len(strangers) == len(layers):
        raise InputError(
            f"{graph.source} and {profile.source} share no layer, so they are of two engines. "
            "To compare engines, use --against"
        )
    if strangers:
        warnings.append(
            f"{graph.source} lacks {len(strangers):,} of the {len(layers):,} layers in "
            f"{profile.source}, such as {quoted(strangers[0].name)}. If the files are of two "
            "builds, the kinds and precisions shown may be wrong"
        )
    if untimed := [layer for queue in waiting.values() for layer in queue]:
        warnings.append(
            f"left out for want of a time in {profile.source}: {plural(len(untimed), 'layer')}, "
            f"such as {quoted(untimed[0].name)}"
        )
    return layers
