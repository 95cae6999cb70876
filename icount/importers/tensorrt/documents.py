"""The JSON of `trtexec --exportLayerInfo` and `--exportProfile`."""

import re
from typing import Annotated, Any, NoReturn, TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from icount.errors import InputError
from icount.importers.tensorrt.model import EngineFile, Layer, Shape, check_count, precision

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


def is_graph(document: Any) -> bool:
    listed = isinstance(document, dict) and isinstance(document.get("Layers"), list)
    return listed or {"Name", "LayerType"} <= _first_keys(document)


def is_profile(document: Any) -> bool:
    keys = _first_keys(document)
    return keys == {"count"} or bool(keys & {"timeMs", "averageMs"})


def is_times(document: Any) -> bool:
    return {"computeMs", "latencyMs"} <= _first_keys(document)


def refuse_times(document: Any, source: str) -> NoReturn:
    raise InputError(
        f"{source} is from trtexec's --exportTimes, which has no layers: use --exportProfile"
    )


def _first_keys(document: Any) -> set[str]:
    first = document[0] if isinstance(document, list) and document else None
    return set(first) if isinstance(first, dict) else set()


def layer_of(item: Any, place: str) -> Layer:
    if isinstance(item, str):
        return Layer(item)
    found = _validated(_Layer, item, place)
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


def read_graph(document: Any, source: str) -> EngineFile:
    items = document["Layers"] if isinstance(document, dict) else document
    check_count(len(items), source)
    layers = [layer_of(item, f"{source}: layer {n}") for n, item in enumerate(items, 1)]
    if not any(layer.name for layer in layers):
        raise InputError(
            f"{source} lists no layers: build the engine with --profilingVerbosity=detailed"
        )
    return EngineFile(source, graph=layers)


def read_profile(items: list[Any], source: str) -> EngineFile:
    count = None
    if items[0].keys() == {"count"}:
        count, items = _validated(_Count, items[0], source).count, items[1:]
    if count == 0 or not items:
        raise InputError(f"{source}: the profile is empty: trtexec timed no layer")
    check_count(len(items), source)
    found = EngineFile(source, iterations=count)
    shares = []
    for number, item in enumerate(items, 1):
        row = _validated(_Time, item, f"{source}: layer {number}")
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


def _validated(model: type[_Model], item: Any, place: str) -> _Model:
    if not isinstance(item, dict):
        raise InputError(f"{place}: expected an object")
    try:
        return model.model_validate(item)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        raise InputError(f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
