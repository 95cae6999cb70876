"""How to measure, and how the measuring reports its progress."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from icount.errors import InputError
from icount.measure.processes import memory
from icount_stats import DEFAULT_MAX_PAIRS, MOST_PAIRS


class Step(NamedTuple):
    """Where the work stands. `total` is None where it is not known."""

    stage: str
    done: int = 0
    total: int | None = None
    detail: str = ""


Progress = Callable[[Step], None]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The defaults suit most suites. Each field is the command-line option of the same name."""

    measure: Literal["counts", "time", "both"] = "both"
    jobs: int | None = None
    """None is as many as the cores and the memory allow."""
    fresh: bool = field(default_factory=lambda: os.environ.get("ICOUNT_FRESH") == "1")
    engine: Literal["fork", "torch"] = "fork"
    valgrind: str | os.PathLike[str] | None = None
    simulate: bool = False
    timeout: float = 120.0
    """Seconds for one case in one process, where it sets no `timeout` of its own."""
    budget: float | None = None
    """Seconds for all the timing; None scales it to the suite."""
    precision: float = 0.02
    """A run times a case until its median is known to within this fraction."""
    max_pairs: int = DEFAULT_MAX_PAIRS
    """The most fresh processes that time one case on one side."""
    max_memory: int | None = None
    """Bytes that a case may take; None shares three quarters of the machine's among the jobs."""
    shard: str | None = None
    """`I/N`: measure only that part of the cases."""
    costs: str | os.PathLike[str] | None = None
    """An earlier run, by which the shards are balanced."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the measuring."""

    def __post_init__(self) -> None:
        for name, allowed in (
            ("measure", ("counts", "time", "both")),
            ("engine", ("fork", "torch")),
        ):
            if getattr(self, name) not in allowed:
                raise InputError(f"--{name} must be one of {', '.join(allowed)}")
        for name in ("jobs", "timeout", "budget", "precision", "max_memory"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above zero, not {value:g}")
        if not 1 <= self.max_pairs <= MOST_PAIRS:
            raise InputError(f"--max-pairs must be from 1 to {MOST_PAIRS}, not {self.max_pairs}")
        if self.simulate and (self.engine == "torch" or not self.counts):
            raise InputError("--simulate needs counts on the fork engine")
        if self.costs and not self.shard:
            raise InputError("--costs balances the parts of --shard: give both")

    @property
    def memory_cap(self) -> int:
        return self.max_memory or memory.default_cap(self.jobs or 1)

    @property
    def counts(self) -> bool:
        return self.measure != "time"

    @property
    def times(self) -> bool:
        return self.measure != "counts"
