"""What trtexec prints: its options, `--dumpLayerInfo`, `--dumpProfile` and `--verbose`."""

import re
from typing import Any, NamedTuple

from icount.errors import InputError, plural
from icount.importers.tensorrt.documents import layer_of
from icount.importers.tensorrt.model import EngineFile, Layer, check_count, check_lines
from icount.results.formats.records import quoted

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_PREFIX = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ][\d:.,]{8,20}Z? )?"
    r"((?: {0,8}\[(?:\d[\d/:. -]{7,30}|[IVWEF]|TRT|TensorRT)\])*)(?: (VERBOSE|INFO|WARNING):)?"
)
_ASIDE = re.compile(r"\[(?:[VWEF]|TRT|TensorRT)\]")
_TAIL = 50

_ENDS = ("Bindings:", "I/O Tensors:")
_TENSOR = re.compile(
    r"Dimensions: \[(?P<shape>[^\]]{0,200})\], (?:Format/)?Datatype: (?P<type>[^}]{0,200})"
)
_WINDOW = re.compile(r", (Kernel|WindowSize|Stride): \[([\d, ]{0,200})\]")
_BUILT = re.compile(r"Layer\((\w+)\): ")
_BUILT_TENSOR = re.compile(r"[\[(](?P<type>\w{1,12})[\[(](?P<shape>[-\d,]{0,200})[\])][\])]")

_TITLE = re.compile(r"=== Profile \((\d{1,18}) iterations? ?\) ===")
_FIGURE = re.compile(r"[0-9]{1,15}(?:\.([0-9]{1,15}))?")
_DRIFT = 0.001  # trtexec adds its times up in single precision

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


class Line(NamedTuple):
    number: int
    text: str
    aside: bool
    """A message of the library or a warning, which can land in the middle of a table."""


def read_lines(text: str, source: str) -> list[Line]:
    """Blank ones are left out. `splitlines` would also split at the separators in `Metadata`."""
    check_lines(text, source)
    lines = []
    for number, line in enumerate(re.split(r"\r{0,2}\n|\r", _COLOUR.sub("", text)), 1):
        prefix = _PREFIX.match(line)
        assert prefix
        if rest := line[prefix.end() :].strip():
            lines.append(Line(number, rest, bool(_ASIDE.search(prefix[1]))))
    return lines


def cut_off(source: str, last: Line, where: str) -> InputError:
    tail = last.text if len(last.text) <= _TAIL else f"...{last.text[-_TAIL:]}"
    return InputError(f"{source}:{last.number}: the file is cut off {where}. It ends with {tail!r}")


def _read_layers(lines: list[Line], source: str) -> list[Layer]:
    listed = _listed(lines, source)
    if any(layer.kind for layer in listed):
        return listed
    return _built_layers(lines, source) or listed


def _listed(lines: list[Line], source: str) -> list[Layer]:
    """With --verbose, 10.x's builder prints the list too, also for calibration's engine."""
    starts = [index for index, line in enumerate(lines) if line.text == "Layers:"]
    if not starts:  # an excerpt
        rows = list(filter(_is_detailed, lines))
        check_count(len(rows), source)
        return [_layer(row, source) for row in rows]
    first, *again = [index for index in starts if not lines[index].aside] or starts[-1:]
    layers = _list_after(first, lines, source)
    for index in again:
        if _list_after(index, lines, source) != layers:
            raise InputError(
                f"{source}:{lines[index].number}: another engine's list of layers starts here: "
                "give each engine a file of its own"
            )
    return layers


def _list_after(start: int, lines: list[Line], source: str) -> list[Layer]:
    """The builder's list is one message, so its next message ends it too."""
    rows: list[Line] = []
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if line.text.startswith(_ENDS) or (line.aside and lines[start].aside):
            check_count(len(rows), source)
            detailed = [_layer(row, source) for row in rows if row.text.startswith("Name: ")]
            return detailed or [Layer(row.text) for row in rows]
        if line.text == "Layers:":
            raise InputError(f"{source}:{line.number}: the list of layers above is unfinished")
        if not line.aside:
            rows.append(line)
    raise cut_off(source, lines[-1], "in the list of layers, before `Bindings:`")


def _is_detailed(line: Line) -> bool:
    return line.text.startswith("Name: ") and ", LayerType: " in line.text


def _layer(line: Line, source: str) -> Layer:
    """The line is the JSON's object without its quotes."""
    place = f"{source}:{line.number}"
    name, _, rest = line.text.removeprefix("Name: ").partition(", LayerType: ")
    inputs, found, outputs = rest.partition(", Outputs: [")
    if not found:
        raise InputError(f"{place}: the layer is cut off before its `Outputs`")
    fields = {
        "Name": name,
        "LayerType": rest.partition(",")[0],
        "Inputs": _tensors(_TENSOR, inputs),
        "Outputs": _tensors(_TENSOR, outputs),
        "Metadata": outputs.partition(", Metadata:")[2],
        "HasReLU": ", HasReLU: 1" in outputs,
        **{key: _shape(sizes) for key, sizes in _WINDOW.findall(outputs)},
    }
    return layer_of(fields, place)


def _built_layers(lines: list[Line], source: str) -> list[Layer]:
    """The last list: calibration builds an engine of its own first."""
    starts = [n for n, line in enumerate(lines) if line.text == "Engine Layer Information:"]
    layers: list[Layer] = []
    for line in lines[starts[-1] + 1 :] if starts else ():
        if not (head := _BUILT.match(line.text)):
            break
        name, _, rest = line.text[head.end() :].partition(", Tactic: ")
        inputs, _, outputs = rest.partition("-> ")
        if line is lines[-1] and not outputs.endswith(("])", ")]")):
            raise cut_off(source, line, "in the list of layers")
        fields = {
            "Name": name,
            "LayerType": head[1],
            "Inputs": _tensors(_BUILT_TENSOR, inputs),
            "Outputs": _tensors(_BUILT_TENSOR, outputs),
        }
        layers.append(layer_of(fields, f"{source}:{line.number}"))
        check_count(len(layers), source)
    return layers


def _tensors(form: re.Pattern[str], text: str) -> list[dict[str, Any]]:
    return [{"Dimensions": _shape(m["shape"]), "Datatype": m["type"]} for m in form.finditer(text)]


def _shape(text: str) -> list[int | str]:
    sizes = text.replace(",", " ").split()
    return [int(size) if size.removeprefix("-").isdecimal() else size for size in sizes]


def _read_profile(lines: list[Line], into: EngineFile) -> None:
    source = into.source
    lines = [line for line in lines if not line.aside]
    titles = [line for line in lines if line.text.startswith("=== Profile (")]
    heads = [index for index, line in enumerate(lines) if _is_heading(line.text)]
    if again := titles[1:] or [lines[index] for index in heads[1:]]:
        raise InputError(
            f"{source}:{again[0].number}: a second profile starts here: give each a file of its "
            "own, and compare them with --against"
        )
    if not heads:
        if titles:
            raise cut_off(source, lines[-1], "before the profile's first row")
        return
    if titles and (title := _TITLE.match(titles[0].text)):
        into.iterations = int(title[1])
    heading, *rows = lines[heads[0] :]
    summed = allowed = 0.0
    for line in rows:
        name, figures = _split(line.text, heading.text)
        if not name and line is rows[-1]:
            break
        if not name:
            raise InputError(
                f"{source}:{line.number}: expected a row of the profile or its `Total`, not "
                f"{quoted(line.text)}"
            )
        total, mean, *_, share = figures
        if name == "Total" and float(share) == 100:
            if not into.profile or into.iterations == 0:
                raise InputError(f"{source}:{line.number}: the profile is empty")
            if abs(summed - float(total)) > allowed + _step(total) + _DRIFT * summed:
                into.warnings.append(
                    f"{source}:{line.number}: `Total` says {total} ms, but the rows add up to "
                    f"{summed:.2f} ms: some are missing or were changed"
                )
            return
        into.profile.append(Layer(name, ms=_mean(total, mean, into.iterations)))
        check_count(len(into.profile), source)
        summed, allowed = summed + float(total), allowed + _step(total) / 2
    raise cut_off(source, lines[-1], f"after {plural(len(into.profile), 'layer')}, before `Total`")


def _is_heading(text: str) -> bool:
    return text.startswith(("Layer", "Time")) and "Avg." in text and "(ms)" in text


def _split(row: str, heading: str) -> tuple[str, list[str]]:
    """The name is empty if this is no row. It comes first up to 8.5, and last since."""
    count = 4 if "Median" in heading else 3
    if heading.startswith("Layer"):
        name, *figures = row.rsplit(None, count)
    else:
        *figures, name = row.split(None, count)
    whole = len(figures) == count and all(map(_FIGURE.fullmatch, figures))
    return name if whole else "", figures


def _step(figure: str) -> float:
    return 10.0 ** -len(figure.partition(".")[2])


def _mean(total: str, mean: str, iterations: int | None) -> float:
    """Both are rounded. Over many iterations, the total keeps more digits of the mean."""
    if iterations and _step(total) / iterations < _step(mean):
        return float(total) / iterations
    return float(mean)


def recognises(text: str) -> bool:
    return bool(_MARKS.search(text))


def read(text: str, source: str) -> EngineFile:
    lines = read_lines(text, source)
    found = EngineFile(source, settings=_settings(lines), is_log=True)
    found.graph = _read_layers(lines, source)
    _read_profile(lines, found)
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
