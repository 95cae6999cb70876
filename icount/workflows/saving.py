"""`-o` and `--resume`: writes what was measured, so that neither it nor an older result is lost."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from icount.errors import InputError, Interrupted, MeasurementError
from icount.importers.tvm import writing as tvm_writing
from icount.importers.workloads import writing as workload_writing
from icount.results import journal
from icount.results.opening import load_run
from icount.results.outputs import check_replaceable, is_folder, is_occupied
from icount.results.reading import File, recognise_unpacked
from icount.results.run import Run
from icount.workflows.baselines.target import kind_of_file
from icount.workflows.locking import locked

FilePath = str | os.PathLike[str]
Kind = Literal["run", "workload", "tvm"]

_T = TypeVar("_T")
_SUITES = {"workload": ("operators.yaml", "operator calls"), "tvm": ("kernels.yaml", "kernels")}
"""The file's name within a folder, and what it holds."""
_GENERATED = (workload_writing.GENERATED_SUITE, tvm_writing.GENERATED_SUITE)

_log = logging.getLogger(__name__)


def check_output(
    output: FilePath, kind: Kind | None = None, *, inputs: Iterable[FilePath] = ()
) -> Path:
    """Refuse an `-o` before the work that would be saved there. Returns the file to write.

    Nothing may replace a baseline, a history or one of `inputs`. A `run` may not replace an
    operator-benchmark CSV either. The suite of a `workload` or a `tvm` module replaces only a
    generated suite, and may be given a folder.
    """
    path = Path(output)
    if kind == "run" and kind_of_file(path):
        raise InputError(
            f"{path} is a baseline, which -o would replace with a run. Write the run elsewhere, "
            "then give it to `icount baseline update`"
        )
    if kind in _SUITES:
        name, what = _SUITES[kind]
        path = path / name if is_folder(os.fspath(output)) else path
        if path.suffix == ".json":
            raise InputError(
                f"{what} become a suite, not a run: use -o {path.with_suffix('.yaml')}"
            )
    check_replaceable(path, [os.fspath(file) for file in inputs])
    if kind in _SUITES and is_occupied(path) and not recognise_unpacked(File(path), _GENERATED):
        raise InputError(f"{path} exists and icount did not write it, so it is left: change -o")
    return path


@contextlib.contextmanager
def reserved(paths: Sequence[Path]) -> Iterator[None]:
    """Meanwhile, any other command that would measure into one of these files is refused."""
    with contextlib.ExitStack() as held:
        for path in paths if _journals(paths) else ():
            refusal = f"another icount command is writing {path}: wait for it to end, or change -o"
            held.enter_context(locked(journal.beside(path.resolve()), refusal))
        yield


def measure_and_save(
    measure: Callable[[Sequence[Path], Sequence[Run]], Sequence[Run]],
    conclude: Callable[..., _T],
    paths: Sequence[Path],
    resume: bool,
) -> _T:
    """`measure` takes the journals and the runs to go on from, and `conclude` the runs it gave.

    Ctrl-C and a file that cannot be written are raised last, with the conclusion as `result`.
    """
    with reserved(paths):
        runs, stop = _measure_and_save(measure, paths, resume)
    result = conclude(*runs)
    if stop:
        stop.result = result
        raise stop
    return result


def _measure_and_save(
    measure: Callable[[Sequence[Path], Sequence[Run]], Sequence[Run]],
    paths: Sequence[Path],
    resume: bool,
) -> tuple[Sequence[Run], Interrupted | InputError | None]:
    journals = _journals(paths)
    earlier = _earlier(paths, journals, resume)
    stop: Interrupted | InputError | None = None
    try:
        runs = measure(journals, earlier)
    except Interrupted as interrupt:
        runs, stop = interrupt.runs, interrupt
    except MeasurementError as error:
        if paths and error.runs:
            try:
                _save_part(error.runs, paths)
            except InputError as another:
                _log.error(another)
        raise
    try:
        if paths and stop:
            _save_part(runs, paths)
        elif paths:
            _save_whole(runs, paths, resume)
    except InputError as error:
        stop = error
    return runs, stop


def _journals(paths: Sequence[Path]) -> list[Path]:
    """None for /dev/stdout or a pipe."""
    files = all(str(p) != "/dev/stdout" and (p.is_file() or not p.exists()) for p in paths)
    return [journal.beside(path) for path in paths if files]


def _earlier(paths: Sequence[Path], journals: Sequence[Path], resume: bool) -> list[Run]:
    unfinished = bool(journals) and all(path.is_file() for path in journals)
    if not resume:
        if unfinished:
            _log.warning(f"{journals[0]} holds an unfinished run, which --resume would go on with")
        return []
    if not journals:
        raise InputError("--resume needs the -o of the run that it goes on with")
    sources = journals if unfinished else paths
    if not all(path.is_file() and path.stat().st_size for path in sources):
        _log.info("There is nothing to resume: starting afresh.")
        return []
    _log.info(f"Resuming from {' and '.join(map(str, sources))}.")
    return [load_run(path) for path in sources]


def _save_whole(runs: Sequence[Run], paths: Sequence[Path], resumed: bool) -> None:
    _save(runs, paths, _journals(paths))
    for path in (*_journals(paths), *map(_partial, paths if resumed else ())):
        with contextlib.suppress(OSError):
            path.unlink()


def _save_part(runs: Sequence[Run], paths: Sequence[Path]) -> None:
    if not any(case.status == "ok" for run in runs for case in run.cases):
        _log.info("Interrupted before anything was measured.")
        return
    taken = any(path.is_file() for path in paths)  # part of a run never replaces a whole one
    places = [_partial(path) for path in paths] if taken else paths
    _save(runs, places, _journals(paths))
    hint = " --resume measures the rest." if _journals(paths) else ""
    _log.info(f"Interrupted. What was measured is in {' and '.join(map(str, places))}.{hint}")


def _partial(path: Path) -> Path:
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def _save(runs: Sequence[Run], paths: Sequence[Path], journals: Sequence[Path]) -> None:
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
