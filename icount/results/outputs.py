"""What `-o` stands for, what it must never replace, and which imported runs go there."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from icount.errors import InputError
from icount.files import check_writable
from icount.results.formats.records import quoted
from icount.results.formats.several_runs import split
from icount.results.opening import BASELINE, RUN, read_run
from icount.results.reading import File, Kind, recognise_unpacked
from icount.results.run import Run

_IRREPLACEABLE = (
    Kind(
        lambda f: f.head.startswith(b"SQLite format 3\0"), lambda _: "history or another database"
    ),
    Kind(BASELINE.recognises, lambda _: "baseline"),
)


def is_folder(output: str) -> bool:
    if os.path.exists(output):
        return os.path.isdir(output)
    return output.endswith(os.sep) or not Path(output).suffix


def is_occupied(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and str(path) != "/dev/stdout"


def check_replaceable(path: Path, inputs: Iterable[str] = ()) -> None:
    """A baseline or a history has commands of its own, and cannot simply be made again."""
    check_writable(path)
    if path.is_file() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise InputError(f"-o {path} would replace a file that is being read: change -o")
    if not (is_occupied(path) and os.access(path, os.R_OK)):
        return
    file = File(path)
    if kind := recognise_unpacked(file, _IRREPLACEABLE):
        raise InputError(f"{path} is a {kind.read(file)}, so it is left as it is: change -o")


_USE_A_FOLDER = "give -o a folder, which gets a run for each"


def plan_import(
    files: Mapping[str, File], output: str, *, keep_first: bool = False
) -> dict[Path, Run]:
    """The run for each file to be written. Every refusal comes before the first write."""
    runs = [(name, read_run(file, keep_first=keep_first)) for name, file in files.items()]
    folder = is_folder(output)
    planned = _in_folder(runs, Path(output)) if folder else {Path(output): _joined(runs)}
    for path, run in planned.items():
        check_replaceable(path, files)
        held = File(path) if is_occupied(path) else None
        if held is None or held.stored == run.to_json().encode():
            continue
        if folder:  # the user never typed this name, so cannot have meant to replace it
            raise InputError(f"{path} exists and holds something else: delete it, or change -o")
        if not _holds_run(held):
            raise InputError(f"{path} exists and is not a run, so it is left as it is: change -o")
    return planned


def _holds_run(file: File) -> bool:
    try:
        return bool(recognise_unpacked(file, [RUN]))
    except InputError:
        return False


def _in_folder(runs: Sequence[tuple[str, Run]], folder: Path) -> dict[Path, Run]:
    planned: dict[Path, Run] = {}
    for (file, run), stem in zip(runs, _stems([file for file, _ in runs]), strict=True):
        prefix = f"{stem}." if len(runs) > 1 else ""
        columns = {prefix + label: column for label, column in split(run, file).items()}
        for name, part in (columns or {stem: run}).items():
            path = folder / f"{name}.json"
            if planned.setdefault(path, part) is not part:
                raise InputError(f"{file} and another file would both become {path}: rename one")
    return planned


def _stems(files: Sequence[str]) -> list[str]:
    """With their folders where names repeat, as they do in the artifacts of several CI jobs."""
    paths = [Path(os.path.abspath(file.removesuffix(".gz"))) for file in files]
    stems = [path.stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    shared = os.path.commonpath([path.parent for path in paths])
    return ["-".join([*path.parent.relative_to(shared).parts, path.stem]) for path in paths]


def _joined(runs: Sequence[tuple[str, Run]]) -> Run:
    """Files with different cases are the parts of one run."""
    first_file, first = runs[0]
    if len(runs) == 1:
        return first
    owners: dict[str, str] = {}
    for file, run in runs:
        _check_part(file, run, owners)
        owners |= {case.id: file for case in run.cases}
        if run.environment != first.environment:
            raise InputError(
                f"{first_file} and {file} differ in their environment: {_USE_A_FOLDER}"
            )
    return Run(
        created=first.created,
        complete=all(run.complete for _, run in runs),
        environment=first.environment,
        warnings=[warning for _, run in runs for warning in run.warnings],
        cases=[case for _, run in runs for case in run.cases],
    )


def _check_part(file: str, run: Run, owners: Mapping[str, str]) -> None:
    if split(run, file):
        raise InputError(f"{file} holds several runs: import it alone, or {_USE_A_FOLDER}")
    for case in run.cases:
        if case.id in owners:
            raise InputError(
                f"{owners[case.id]} and {file} both have {quoted(case.id)}, so they are not parts "
                f"of one run: {_USE_A_FOLDER}"
            )
