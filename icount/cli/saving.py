"""Writes what a command measured, so that neither it nor an earlier result is lost."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import icount
from icount.baselines.target import kind_of_file
from icount.cli import console
from icount.errors import InputError, MeasurementError
from icount.results.files import check_writable


def check_output(path: Path) -> None:
    check_writable(path)
    if kind_of_file(path):
        raise InputError(
            f"{path} is a baseline, which -o would replace with a run. Write the run elsewhere, "
            "then give it to `icount baseline update`"
        )


def keep_somewhere(run: icount.Run) -> Path:
    """For a run that a later command will need, though the user named no file for it."""
    path = Path(tempfile.mkdtemp(prefix="icount-")) / "run.json"
    run.save(path)
    return path


@contextlib.contextmanager
def keeping_on_failure(paths: Sequence[Path]) -> Iterator[None]:
    """A build that breaks half-way does not take what was measured with it."""
    try:
        yield
    except MeasurementError as error:
        if paths and error.runs:
            keep(error.runs, paths)
        raise


def keep(runs: Sequence[icount.Run], paths: Sequence[Path]) -> None:
    if not all(run.complete for run in runs):
        if not any(case.status == "ok" for run in runs for case in run.cases):
            console.say("Interrupted before anything was measured.")
            return
        if any(path.is_file() for path in paths):  # part of a run never replaces a whole one
            paths = [path.with_name(f"{path.stem}.partial{path.suffix}") for path in paths]
        console.say(f"Interrupted. What was measured is in {' and '.join(map(str, paths))}.")
    try:
        for run, path in zip(runs, paths, strict=True):
            run.save(path)
    except InputError as error:
        rescue = Path(tempfile.mkdtemp(prefix="icount-rescued-"))
        for run, path in zip(runs, paths, strict=True):
            run.save(rescue / path.name)
        raise InputError(f"{error}. The results are in {rescue}") from None
