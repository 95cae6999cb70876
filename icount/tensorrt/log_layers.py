"""The layers in a log: trtexec's `Layers:` list, or the builder's verbose one."""

import re
from typing import Any

from icount.errors import InputError
from icount.tensorrt.documents import layer_of
from icount.tensorrt.limits import check_count
from icount.tensorrt.lines import Line, cut_off
from icount.tensorrt.model import Layer

_ENDS = ("Bindings:", "I/O Tensors:")
_TENSOR = re.compile(
    r"Dimensions: \[(?P<shape>[^\]]{0,200})\], (?:Format/)?Datatype: (?P<type>[^}]{0,200})"
)
_WINDOW = re.compile(r", (Kernel|WindowSize|Stride): \[([\d, ]{0,200})\]")
_BUILT = re.compile(r"Layer\((\w+)\): ")
_BUILT_TENSOR = re.compile(r"[\[(](?P<type>\w{1,12})[\[(](?P<shape>[-\d,]{0,200})[\])][\])]")


def read(lines: list[Line], source: str) -> list[Layer]:
    listed = _listed(lines, source)
    if any(layer.kind for layer in listed):
        return listed
    return _built(lines, source) or listed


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
    entry = {
        "Name": name,
        "LayerType": rest.partition(",")[0],
        "Inputs": _tensors(_TENSOR, inputs),
        "Outputs": _tensors(_TENSOR, outputs),
        "Metadata": outputs.partition(", Metadata:")[2],
        "HasReLU": ", HasReLU: 1" in outputs,
        **{key: _shape(sizes) for key, sizes in _WINDOW.findall(outputs)},
    }
    return layer_of(entry, place)


def _built(lines: list[Line], source: str) -> list[Layer]:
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
        entry = {
            "Name": name,
            "LayerType": head[1],
            "Inputs": _tensors(_BUILT_TENSOR, inputs),
            "Outputs": _tensors(_BUILT_TENSOR, outputs),
        }
        layers.append(layer_of(entry, f"{source}:{line.number}"))
        check_count(len(layers), source)
    return layers


def _tensors(form: re.Pattern[str], text: str) -> list[dict[str, Any]]:
    return [{"Dimensions": _shape(m["shape"]), "Datatype": m["type"]} for m in form.finditer(text)]


def _shape(text: str) -> list[int | str]:
    sizes = text.replace(",", " ").split()
    return [int(size) if size.removeprefix("-").isdecimal() else size for size in sizes]
