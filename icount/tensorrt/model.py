"""An engine's layers, and what one file says about them."""

from dataclasses import dataclass, field

from icount.tensorrt import names

Shape = tuple[int | str, ...]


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
        return self.kind == "Reformat" or names.is_copy(self.name)

    @property
    def parts(self) -> tuple[str, ...]:
        """The nodes of the network that were fused into it."""
        return () if names.is_copy(self.name) else self.nodes or names.parts(self.name)

    @property
    def operators(self) -> tuple[str, ...]:
        """What its nodes do, without what differs between two exports of one network."""
        found = tuple(map(names.operator, self.parts))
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
class Reading:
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
