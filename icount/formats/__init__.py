"""Results in every format that icount reads, recognised by content. See docs/formats.md."""

import os

from icount.formats.recognition import parse
from icount.formats.several_runs import BASELINE, split
from icount.results.files import read_bytes
from icount.results.run import Run


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a run, a baseline or outside results. A table of several runs gives their means."""
    return parse(read_bytes(path), os.fspath(path))


def load_runs(path: str | os.PathLike[str], *, old: bool = False) -> list[Run]:
    """The runs of one build in a file: one, unless it is a table of several.

    A table's baseline column is of another build, so it is left out. With `old`, it is taken in
    place of the runs.
    """
    run = load_run(path)
    columns = split(run, os.fspath(path))
    baseline = columns.pop(BASELINE, None)
    if old and baseline:
        warning = f"{path} stands for its baseline column on the old side, not for its runs"
        return [baseline.model_copy(update={"warnings": [*baseline.warnings, warning]})]
    return list(columns.values()) or [run]
