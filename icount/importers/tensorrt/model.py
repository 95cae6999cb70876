"""An engine's layers, what their names tell, and how large its files may be."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from icount.errors import InputError

MAX_LAYERS = 100_000  # the largest engines have some thousands
MAX_LINES = 4_000_000  # a verbose build log has a line for each tactic that was timed

_COPY = re.compile(r"^Reformatting CopyNode|(?:in|out)put reformatter \d")
_GENERATED = re.compile(r"_myl\d+(?:_\d+)?|_0x[0-9a-f]{8,}|(?<=__mye)\d+|(?<=\^)\d+")
_COUNTERS = re.compile(r"(?:_\d+)+(?![^\W_])")
_INDEX = re.compile(r"(?:(?<=[-./ \[])|(?<=[lL]ayer)|(?<=[bB]lock)|(?<=[sS]tage))\d+(?![^\W_])")
_JOINT = re.compile(r" \+ | \|\| ")
_WEIGHTS = (".weight", ".bias", ".running_mean", ".running_var")

_PRECISION = re.compile(r"\b(?:Half|Float|Bool|BFloat16|(?:FP|BF|U?Int)\d\d?)", re.IGNORECASE)
_SPELLINGS = {"HALF": "FP16", "FLOAT": "FP32", "BFLOAT16": "BF16"}
_INDEX_TYPES = ("INT32", "INT64", "BOOL")

Shape = tuple[int | str, ...]


def check_count(layers: int, source: str) -> None:
    if layers > MAX_LAYERS:
        raise InputError(f"{source} is over the limit of {MAX_LAYERS:,} layers for an engine")


def check_lines(text: str, source: str) -> None:
    if max(text.count("\n"), text.count("\r") - text.count("\r\n")) > MAX_LINES:
        raise InputError(
            f"{source} is over the limit of {MAX_LINES:,} lines for a log: run trtexec without "
            "--verbose, or give what --exportLayerInfo and --exportProfile write"
        )


def is_copy(name: str) -> bool:
    """A layer that TensorRT put in to change a tensor's layout or type."""
    return bool(_COPY.search(name))


def stable(name: str) -> str:
    """Without the serial numbers and hashes that the compiler makes anew for each build."""
    return _GENERATED.sub("", name) or name


def pattern(name: str) -> str:
    """`/layers_3/fc1/MatMul_2_myl0_31` is `/layers_*/fc1/MatMul`. `fc1` and `fc2` stay apart."""

    def fold(counter: re.Match[str]) -> str:
        last = counter.string[counter.end() : counter.end() + 1] in " ,)]"
        return "" if last else "_*"

    return _INDEX.sub("*", _COUNTERS.sub(fold, stable(name))) or name


def parts(name: str) -> tuple[str, ...]:
    """`a + PWN(b, c)` fuses a, b and c. The compiler's own kernels name no node."""
    if name.startswith(("__my", "{ForeignNode")):
        return ()
    pointwise = "PWN(" in name
    text = stable(name).replace("PWN(", "").replace(", ", " + ") if pointwise else stable(name)
    found = (part.rstrip(")") if pointwise else part for part in _JOINT.split(text))
    return tuple(part for part in found if not part.endswith(_WEIGHTS))


def operator(node: str) -> str:
    """`/blocks.0/Conv_1` and `Conv_17` are both `Conv`."""
    if node.endswith("]") and "(Unnamed Layer" in node:
        return node.rpartition("[")[2][:-1]
    return pattern(node.rpartition("/")[2] or node)


def precision(formats: Iterable[str]) -> str | None:
    """The type of the first tensor that is no index or mask, as 8.x or 10.x describes it."""
    found = [match[0].upper() for text in formats if (match := _PRECISION.search(text))]
    chosen = next((name for name in found if name not in _INDEX_TYPES), found[0] if found else None)
    return chosen and _SPELLINGS.get(chosen, chosen)


@dataclass(frozen=True)
class Layer:
    """Only the name is in every file."""

    name: str
    kind: str | None = None
    precision: str | None = None
    inputs: tuple[Shape, ...] = ()
    outputs: tuple[Shape, ...] = ()
    window: tuple[Shape, ...] = ()
    """A convolution's or a pooling's size and stride."""
    nodes: tuple[str, ...] = ()
    """The ONNX nodes that it stands for, where the file states them."""
    relu: bool = False
    """Whether its kernel ends in a ReLU, which a quantised layer's name can leave out."""
    ms: float | None = None
    """The mean of one inference."""

    @property
    def reformats(self) -> bool:
        return self.kind == "Reformat" or is_copy(self.name)

    @property
    def parts(self) -> tuple[str, ...]:
        """The nodes of the network that were fused into it."""
        return () if is_copy(self.name) else self.nodes or parts(self.name)

    @property
    def operators(self) -> tuple[str, ...]:
        """What its nodes do, without what differs between two exports of one network."""
        found = tuple(map(operator, self.parts))
        unnamed = self.relu and found and "relu" not in "".join(found).lower()
        return (*found, "Relu") if unnamed else found

    @property
    def family(self) -> str | None:
        """The kind without the library that runs it, which two builds may choose differently."""
        kind = self.kind or ""
        if "Deconv" in kind:
            return "Deconvolution"
        return next((f for f in ("Convolution", "Pooling", "PointWise") if f in kind), self.kind)


@dataclass
class EngineFile:
    """One file. `graph` has no times, and `profile` has nothing but names and times."""

    source: str
    graph: list[Layer] = field(default_factory=list)
    profile: list[Layer] = field(default_factory=list)
    iterations: int | None = None
    settings: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    is_log: bool = False


@dataclass(frozen=True)
class Engine:
    """Either every layer has a time, or none has."""

    source: str
    layers: tuple[Layer, ...]
    iterations: int | None
    settings: dict[str, str]
    warnings: tuple[str, ...]

    @property
    def timed(self) -> bool:
        return self.layers[0].ms is not None

    @property
    def has_kinds(self) -> bool:
        return any(layer.kind for layer in self.layers)
