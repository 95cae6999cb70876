"""A case: one benchmark with its parameters filled in, ready to measure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from icount.metrics import Thresholds

Mode = Literal["eager", "script", "compile", "cpp"]
Backward = bool | Literal["both"]


@dataclass(frozen=True)
class Snippet:
    """Source code and the line of the YAML file where its first line stands."""

    source: str
    line: int


@dataclass(frozen=True)
class Variables:
    """A copy of what a statement uses from the script or notebook that made its case."""

    file: str
    """The pickle, which lasts as long as this object."""
    digest: str
    by_torch: bool
    python: str | None
    """The interpreter's version, where the pickle holds bytecode."""
    cloudpickle: str
    folder: str
    first_path: tuple[str, ...]
    last_path: tuple[str, ...]
    """What the caller added to sys.path, before and after the installed packages."""
    packages: tuple[str, ...]
    modules: tuple[str, ...]
    sources: Mapping[str, list[str]] = field(repr=False)
    """The lines of the cells that define its functions and classes."""


@dataclass(frozen=True)
class Tolerance:
    """How far two outputs may lie apart. None leaves it to their dtype and magnitude."""

    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True)
class Host:
    """A file of benchmarks for another tool, and how that tool is to open it."""

    tool: Literal["pytest", "asv"]
    file: Path
    root: Path
    """pytest's `rootdir`, or asv's `benchmark_dir`."""
    config: Path | None
    arguments: tuple[str, ...]
    own: Path
    """The folder of the benchmarks' own code, or the file where that lies among the library's."""
    project: Path
    """A library that the build lacks is imported from here."""


@dataclass(frozen=True)
class Case:
    """What to measure. `load_cases` makes these."""

    id: str
    file: Path
    stmt: Snippet
    definition_hash: str
    """Changes when, and only when, an edit could change what is measured."""
    params: Mapping[str, Any] = field(default_factory=dict)
    setup: tuple[Snippet, ...] = ()
    teardown: tuple[Snippet, ...] = ()
    """In the order of `setup`. They run last to first."""
    before_each: Snippet | None = None
    context: Snippet | None = None
    imports: tuple[str, ...] = ()
    path: tuple[Path, ...] = ()
    requires: tuple[str, ...] = ()
    threads: int = 1
    mode: Mode = "eager"
    """With `cpp`, the snippets are C++."""
    backward: Backward = False
    """True is the backward pass alone."""
    cold: bool = False
    timeout: float | None = None
    """Seconds that one measurement of the case may take; None leaves it to the run."""
    tags: tuple[str, ...] = ()
    weight: float = 1.0
    aliases: tuple[str, ...] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)
    variant: str | None = None
    """Which of its benchmark's `variants` it is."""
    reads_variant: bool = False
    """Whether its Python uses the name `variant`, which must then hold the field above."""
    same_output: Tolerance | None = None
    """If set, its output must agree with that of the first case of its family."""
    leader: str | None = None
    """The id of the first of the cases that are timed together with this one, if there are any."""
    variables: Variables | None = None

    host: Host | None = None
    """Set where pytest or asv supplies what the statement calls."""
    entry: Mapping[str, Any] = field(default_factory=dict)
    """Which of its host's benchmarks it is. Its first trial adds to this, and writes `stmt`."""
    unusable: tuple[Literal["failed", "skipped"], str] | None = None
    """Set where it stands for a file that could not be collected: its status, and the reason."""

    library: Literal["numpy", "torch"] | None = None
    """What it has turned out to import, and is loaded before it. torch brings NumPy along."""
    compiles: bool = False
    """It calls torch.compile itself. Only its rehearsal can tell, as with the next."""
    awaited: bool = False
    """Its statement gives a coroutine, which is awaited."""

    @property
    def family(self) -> str:
        """Equal for the cases that are checked and timed together. A loner's is its id."""
        return self.leader or self.id
