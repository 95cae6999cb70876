"""The JSON of `trtexec --exportLayerInfo` and `--exportProfile`."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from icount.errors import InputError
from icount.importers.tensorrt.model import Layer, Reading, Shape, check_count, precision

_ONNX_NODE = re.compile(r"\[ONNX Layer: ([^\[\]]+)\]")
_ROUNDING = 1.0  # of the percentages' sum: each is written with six digits
_Ms = Annotated[float, Field(ge=0, le=1e15, strict=True, allow_inf_nan=False)]
_Model = TypeVar("_Model", bound=BaseModel)


class _Tensor(BaseModel):
    Dimensions: Shape = ()
    format: str = Field("", validation_alias=AliasChoices("Format/Datatype", "Datatype"))


class _Layer(BaseModel):
    Name: str
    LayerType: str | None = None
    Inputs: list[_Tensor] = []
    Outputs: list[_Tensor] = []
    Kernel: Shape = ()
    WindowSize: Shape = ()
    Stride: Shape = ()
    Metadata: str = ""
    HasReLU: bool = False


class _Count(BaseModel):
    count: Annotated[int, Field(ge=0, le=2**63, strict=True)]


class _Time(BaseModel):
    name: str
    timeMs: _Ms | None = None
    averageMs: _Ms | None = None
    percentage: float | None = None


def read(document: Any, source: str) -> Reading | None:
    """None for any other JSON."""
    if isinstance(document, dict) and isinstance(document.get("Layers"), list):
        return _graph(document["Layers"], source)
    if not (isinstance(document, list) and document and isinstance(document[0], dict)):
        return None
    keys = document[0].keys()
    if {"Name", "LayerType"} <= keys:
        return _graph(document, source)
    if keys == {"count"} or keys & {"timeMs", "averageMs"}:
        return _profile(document, source)
    if {"computeMs", "latencyMs"} <= keys:
        raise InputError(
            f"{source} is from trtexec's --exportTimes, which has no layers: use --exportProfile"
        )
    return None


def layer_of(entry: Any, place: str) -> Layer:
    if isinstance(entry, str):
        return Layer(entry)
    found = _validated(_Layer, entry, place)
    size = found.Kernel or found.WindowSize
    return Layer(
        found.Name,
        found.LayerType or None,
        precision(tensor.format for tensor in (*found.Inputs, *found.Outputs)),
        tuple(tensor.Dimensions for tensor in found.Inputs),
        tuple(tensor.Dimensions for tensor in found.Outputs),
        (size, found.Stride) if size else (),
        tuple(dict.fromkeys(_ONNX_NODE.findall(found.Metadata))),
        found.HasReLU,
    )


def _graph(entries: list[Any], source: str) -> Reading:
    check_count(len(entries), source)
    layers = [layer_of(entry, f"{source}: layer {n}") for n, entry in enumerate(entries, 1)]
    if not any(layer.name for layer in layers):
        raise InputError(
            f"{source} lists no layers: build the engine with --profilingVerbosity=detailed"
        )
    return Reading(source, graph=layers)


def _profile(entries: list[Any], source: str) -> Reading:
    count = None
    if entries[0].keys() == {"count"}:
        count, entries = _validated(_Count, entries[0], source).count, entries[1:]
    if count == 0 or not entries:
        raise InputError(f"{source}: the profile is empty: trtexec timed no layer")
    check_count(len(entries), source)
    found = Reading(source, iterations=count)
    shares = []
    for number, entry in enumerate(entries, 1):
        row = _validated(_Time, entry, f"{source}: layer {number}")
        ms = row.averageMs
        if ms is None and row.timeMs is not None and count:
            ms = row.timeMs / count
        if ms is None:
            raise InputError(f"{source}: layer {number} has no `averageMs`")
        found.profile.append(Layer(row.name, ms=ms))
        shares.append(row.percentage)
    whole = sum(filter(None, shares))
    if None not in shares and whole and abs(whole - 100) > _ROUNDING:
        found.warnings.append(
            f"{source}: its percentages add up to {whole:.1f}, so layers were taken out or added"
        )
    return found


def _validated(model: type[_Model], entry: Any, place: str) -> _Model:
    if not isinstance(entry, dict):
        raise InputError(f"{place}: expected an object")
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        raise InputError(f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
