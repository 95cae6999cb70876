"""What trtexec prints: its options, `--dumpLayerInfo`, `--dumpProfile` and `--verbose`."""

import re

from icount.errors import InputError
from icount.tensorrt import log_layers, log_profile
from icount.tensorrt.lines import Line, cut_off, read_lines
from icount.tensorrt.model import Reading

_MARKS = re.compile(
    r"&&&& \w+ TensorRT|=== (?:Profile \(|Build Options)|Layer Information:|, LayerType: "
    r"|\[(?:I|TRT)\] Layers:|Avg\.(?: Time |)\(ms\)|\ALayers:\s+\S[^:\n]*\n"
)
_BUILD_OPTIONS = (
    "Model",
    "Precision",
    "LayerPrecisions",
    "Calibration",
    "Sparsity",
    "Max batch",
    "Workspace",
    "Memory Pools",
    "BuilderOptimizationLevel",
    "Tactic sources",
    "Input(s)s format",
    "Output(s)s format",
    "Input build shape",
    "Input build shapes",
)
_RUN_OPTIONS = (
    "TensorRT version",
    "Selected Device",
    "Compute Capability",
    "Input inference shape",
    "Input inference shapes",
    "CUDA Graph",
)


def read(text: str, source: str) -> Reading | None:
    """None for any other text."""
    if not _MARKS.search(text) or not (lines := read_lines(text, source)):
        return None
    found = Reading(source, settings=_settings(lines), is_log=True)
    found.graph = log_layers.read(lines, source)
    log_profile.read(lines, found)
    banners = [line for line in lines if line.text.startswith("&&&& ")]
    state = banners[-1].text.split()[1] if banners else None
    if state == "RUNNING" and not (found.graph or found.profile):
        raise cut_off(source, lines[-1], "before any layer")
    if state == "RUNNING":
        found.warnings.append(
            f"{source}:{lines[-1].number}: the log is cut off here, before trtexec's last line"
        )
    if state == "FAILED":
        failure = f"{source}:{banners[-1].number}: trtexec failed"
        if not (found.graph or found.profile):
            raise InputError(f"{failure} before it listed any layer")
        found.warnings.append(failure)
    return found


def _settings(lines: list[Line]) -> dict[str, str]:
    """With --loadEngine, 8.x prints default build options that say nothing about the engine."""
    runs: list[dict[str, dict[str, None]]] = [{}]
    for line in lines:
        key, _, value = line.text.partition(": ")
        if line.text.startswith("&&&& RUNNING"):
            runs.append({})
            key, value = "Command", line.text.partition(" # ")[2]
        if value.strip() and not line.aside:
            runs[-1].setdefault(key, {})[value.strip()] = None
    settings: dict[str, str] = {}
    for run in runs:
        loaded = "Load engine" in run or any("--loadEngine" in c for c in run.get("Command", ()))
        wanted = ("Command", *_RUN_OPTIONS, *(() if loaded else _BUILD_OPTIONS))
        settings |= {key: ", ".join(run[key]) for key in wanted if key in run}
    return settings
