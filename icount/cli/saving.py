"""Writes what a command measured, so that neither it nor an earlier result is lost."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import icount
from icount.cli import console
from icount.errors import InputError, MeasurementError
from icount.measure.options import Progress
from icount.results import journal
from icount.results.outputs import check_replaceable
from icount.workflows.baselines.target import kind_of_file

_Measure = Callable[[Sequence[Path], Sequence[icount.Run], Progress], Sequence[icount.Run]]
"""Given the journals, the runs to go on from and where to report: a run for each side."""


def check_output(path: Path) -> None:
    if kind_of_file(path):
        raise InputError(
            f"{path} is a baseline, which -o would replace with a run. Write the run elsewhere, "
            "then give it to `icount baseline update`"
        )
    check_replaceable(path)


def keep_somewhere(run: icount.Run) -> Path:
    """For a run that a later command will need, though the user named no file for it."""
    path = Path(tempfile.mkdtemp(prefix="icount-")) / "run.json"
    run.save(path)
    return path


def measured(measure: _Measure, paths: Sequence[Path], resume: bool) -> Sequence[icount.Run]:
    """After Ctrl-C, what was finished. A build that breaks does not take that with it either."""
    journals = _journals(paths)
    earlier = _earlier(paths, journals, resume)
    try:
        with console.progress() as progress:
            return measure(journals, earlier, progress)
    except icount.Interrupted as interrupt:
        return interrupt.runs
    except MeasurementError as error:
        if paths and error.runs:
            try:
                keep(error.runs, paths)
            except InputError as another:
                console.say(f"error: {another}", "red")
        raise


def _journals(paths: Sequence[Path]) -> list[Path]:
    """None for /dev/stdout or a pipe."""
    files = all(str(p) != "/dev/stdout" and (p.is_file() or not p.exists()) for p in paths)
    return [journal.beside(path) for path in paths if files]


def _earlier(paths: Sequence[Path], journals: Sequence[Path], resume: bool) -> list[icount.Run]:
    unfinished = bool(journals) and all(path.is_file() for path in journals)
    if not resume:
        if unfinished:
            console.warn(
                [f"{journals[0]} holds an unfinished run, which --resume would go on with"]
            )
        return []
    if not journals:
        raise InputError("--resume needs the -o of the run that it goes on with")
    sources = journals if unfinished else paths
    if not all(path.is_file() and path.stat().st_size for path in sources):
        console.say("There is nothing to resume: starting afresh.")
        return []
    console.say(f"Resuming from {' and '.join(map(str, sources))}.")
    return [icount.load_run(path) for path in sources]


def keep(runs: Sequence[icount.Run], paths: Sequence[Path], *, resumed: bool = False) -> None:
    if not all(run.complete for run in runs):
        if not any(case.status == "ok" for run in runs for case in run.cases):
            console.say("Interrupted before anything was measured.")
            return
        taken = any(path.is_file() for path in paths)  # part of a run never replaces a whole one
        places = [_partial(path) for path in paths] if taken else paths
        _save(runs, places, _journals(paths))
        hint = " --resume measures the rest." if _journals(paths) else ""
        console.say(f"Interrupted. What was measured is in {' and '.join(map(str, places))}.{hint}")
        return
    _save(runs, paths, _journals(paths))
    for path in (*_journals(paths), *map(_partial, paths if resumed else ())):
        with contextlib.suppress(OSError):
            path.unlink()


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def _save(runs: Sequence[icount.Run], paths: Sequence[Path], journals: Sequence[Path]) -> None:
    try:
        for run, path in zip(runs, paths, strict=True):
            run.save(path)
    except InputError as error:
        if journals and all(map(os.path.isfile, journals)):
            way_out = f"What was measured is in {journals[0]}: mend that, and add --resume"
            raise InputError(f"{error}. {way_out}") from None
        rescue = Path(tempfile.mkdtemp(prefix="icount-rescued-"))
        for run, path in zip(runs, paths, strict=True):
            run.save(rescue / path.name)
        raise InputError(f"{error}. The results are in {rescue}") from None
