"""The file that an update writes: a baseline, or PyTorch's operator-benchmark CSV."""

import os
from dataclasses import dataclass
from typing import Literal

from icount.errors import InputError
from icount.results import reading
from icount.results.opening import BASELINE, OPBENCH_CSV, read_run
from icount.results.reading import File, recognise_unpacked
from icount.results.run import Run

Kind = Literal["baseline", "csv"]

_WRITABLE: dict[reading.Kind[object], Kind] = {BASELINE: "baseline", OPBENCH_CSV: "csv"}


@dataclass(frozen=True)
class Target:
    source: str
    run: Run
    csv: bytes | None = None
    """The file as it is, where it is the CSV."""


def open_target(path: str | os.PathLike[str]) -> Target:
    """A file that is missing or empty is a baseline without rows."""
    source = os.fspath(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{source} is not a file: name the baseline itself")
    file = File(path)
    if not os.path.exists(path) or not file.stored.strip():
        return Target(source, Run(cases=[]))
    if kind := _kind(file):
        return Target(source, read_run(file), file.stored if kind == "csv" else None)
    raise InputError(
        f"{source} is neither a baseline nor an operator-benchmark CSV, so it is left as it is. "
        "The file to write comes first: icount baseline update FILE RUN..."
    )


def kind_of_file(path: str | os.PathLike[str]) -> Kind | None:
    """None for what an update cannot write."""
    return _kind(File(path)) if os.path.isfile(path) else None


def _kind(file: File) -> Kind | None:
    found = recognise_unpacked(file, _WRITABLE)
    return _WRITABLE[found] if found else None
