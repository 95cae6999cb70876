"""The file that an update writes: a baseline, or PyTorch's operator-benchmark CSV."""

import os
from dataclasses import dataclass
from typing import Literal

from icount.errors import InputError
from icount.files import decode, decode_any, read_bytes
from icount.results.baseline import is_baseline, parse_baseline
from icount.results.formats.opbench_csv import is_opbench_csv
from icount.results.opening import parse
from icount.results.run import Run

Kind = Literal["baseline", "csv"]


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
    data = read_bytes(path) if os.path.exists(path) else b""
    if not data.strip():
        return Target(source, Run(cases=[]))
    kind = _kind(data)
    if kind == "baseline":
        return Target(source, parse_baseline(decode(data, source), source))
    if kind == "csv":
        return Target(source, parse(data, source), data)
    raise InputError(
        f"{source} is neither a baseline nor an operator-benchmark CSV, so it is left as it is. "
        "The file to write comes first: icount baseline update FILE RUN..."
    )


def kind_of_file(path: str | os.PathLike[str]) -> Kind | None:
    """None for what an update cannot write."""
    return _kind(read_bytes(path)) if os.path.isfile(path) else None


def _kind(data: bytes) -> Kind | None:
    text = decode_any(data)  # the title tells the kind of a damaged file too
    if is_baseline(text):
        return "baseline"
    return "csv" if not text.startswith("{") and is_opbench_csv(data) else None
