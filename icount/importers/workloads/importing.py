"""`import_workload`: operator logs and tables of calls, as a suite."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from icount.errors import InputError, Texts, comma_separated
from icount.files import MAX_FILE_BYTES
from icount.importers.workloads import logs, table
from icount.importers.workloads.calls import Logged
from icount.importers.workloads.logs import parse_rows
from icount.importers.workloads.model import Workload
from icount.importers.workloads.planning import Choice, chosen_models, plan
from icount.results.reading import File, Kind, collector_paused, recognise, text_kind

_KINDS: tuple[Kind[Iterator[logs.Row | logs.Fault]], ...] = (
    Kind(lambda f: f.head.startswith(table.MAGIC), lambda f: table.read_parquet(f.data, f.source)),
    text_kind(logs.recognises, logs.read),
    text_kind(table.is_sheet, table.read_sheet),
    text_kind(table.is_pasted, table.read_pasted),
)


@dataclass
class Found:
    calls: list[Logged] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    others: dict[str, File] = field(default_factory=dict)
    """The files that were named and hold something else. A pipe can be read only once."""
    warnings: list[str] = field(default_factory=list)


@collector_paused()
def find_calls(paths: Iterable[str]) -> Found:
    found, seen = Found(), set[str]()
    for path in paths:
        folder = os.path.isdir(path)
        files = list(_files_in(path)) if folder else [path]
        for file in files:
            if os.path.realpath(file) in seen:
                continue
            stray = folder and os.path.getsize(file) > MAX_FILE_BYTES  # a model's weights, say
            opened = File(file, b"" if stray else None)
            if calls := read_calls(opened):
                seen.add(os.path.realpath(file))
                found.logs.append(file)
                found.calls += calls
            elif folder:
                found.warnings.append(f"{file} is passed over: it is not an operator log or table")
            else:
                found.others[file] = opened
        if folder and seen.isdisjoint(map(os.path.realpath, files)):
            raise InputError(f"{path} holds no operator log or table. Name results file by file")
    return found


def read_calls(file: File) -> list[Logged] | None:
    """None where it is a file of another kind."""
    kind = recognise(file, _KINDS)
    return parse_rows(kind.read(file), file.source) if kind else None


def _files_in(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(os.path.isfile, files)


def import_workload(
    *files: str | os.PathLike[str],
    op: Texts = (),
    model: Texts = (),
    top: int | None = None,
    dtype: str | None = None,
    max_elements: int | None = None,
    imports: Texts = (),
) -> Workload:
    """Read logs, tables and folders of them. The options are those of `icount import`."""
    choice = Choice.parse(op, top, dtype, max_elements, imports)
    return workload_of(find_calls(os.fspath(file) for file in files), model, choice)


def workload_of(found: Found, model: Texts, choice: Choice) -> Workload:
    for other in found.others:
        beside = f", as {found.logs[0]} is: import them separately" if found.logs else ""
        raise InputError(f"{other} is not an operator log or a table of calls{beside}")
    if not found.calls:
        raise InputError("no file was given: name an operator log, a table of calls or a folder")
    models = chosen_models(comma_separated(model), {line.model for line in found.calls})
    workload = plan((line for line in found.calls if line.model in models), choice)
    return replace(workload, warnings=tuple(found.warnings))
