"""The layers in a log: trtexec's `Layers:` list, or the builder's verbose one."""

import re
from typing import Any

from icount.errors import InputError
from icount.tensorrt.documents import layer_of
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
    starts = [index for index, line in enumerate(lines) if line.text == "Layers:"]
    if len(starts) > 1:
        raise InputError(
            f"{source}:{lines[starts[1]].number}: a second list of layers starts here: "
            "give each engine a file of its own"
        )
    if not starts:  # an excerpt
        return [_layer(line, source) for line in lines if _is_detailed(line)]
    rows = [line for line in lines[starts[0] + 1 :] if not line.aside]
    end = next((n for n, line in enumerate(rows) if line.text.startswith(_ENDS)), None)
    if end is None:
        raise cut_off(source, lines[-1], "in the list of layers, before `Bindings:`")
    detailed = [line for line in rows[:end] if line.text.startswith("Name: ")]
    return [_layer(line, source) for line in detailed] or [Layer(r.text) for r in rows[:end]]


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
        **{key: _shape(sizes) for key, sizes in _WINDOW.findall(outputs)},
    }
    return layer_of(entry, place)


def _built(lines: list[Line], source: str) -> list[Layer]:
    """The last list: calibration builds an engine of its own first."""
    starts = [n for n, line in enumerate(lines) if line.text == "Engine Layer Information:"]
    layers = []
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
    return layers


def _tensors(form: re.Pattern[str], text: str) -> list[dict[str, Any]]:
    return [{"Dimensions": _shape(m["shape"]), "Datatype": m["type"]} for m in form.finditer(text)]


def _shape(text: str) -> list[int | str]:
    sizes = text.replace(",", " ").split()
    return [int(size) if size.removeprefix("-").isdecimal() else size for size in sizes]
