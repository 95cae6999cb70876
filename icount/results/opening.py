"""The kinds of file that hold results, recognised by content, and the way to open runs."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

from icount.errors import InputError
from icount.results.baseline import is_baseline, parse_baseline
from icount.results.formats import (
    dashboard,
    google_benchmark,
    opbench,
    pr_time,
    pyperf,
    pytest_benchmark,
    several_runs,
)
from icount.results.formats.records import Reading, quoted
from icount.results.journal import is_journal, parse_journal
from icount.results.reading import (
    File,
    Kind,
    as_run,
    collector_paused,
    is_run,
    json_kind,
    recognise,
    text_kind,
)
from icount.results.run import Run

Source = Run | str | os.PathLike[str]
Runs = Source | Iterable[Source]

_KNOWN = """\
  a run (`icount run -o`) or a baseline (`icount baseline update`)
  PyTorch's operator benchmark: its JSON, or its CSV with 'Case Name' and 'Execution Time'
  a table of several runs, with 'Case Name', 'r1', 'r2' and so on
  PyTorch's pr_time counts: name, compile_time_instruction_count, count, margin
  the JSON of PyTorch's dashboard, Google Benchmark, pytest-benchmark or pyperf
`icount import` also reads TVM modules, operator logs, and tables with 'operator name' and 'args'"""
_WRAPPED_JSON = re.compile(r"\s*(```|//)[^\n]*\n\s*[{\[]")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _refuse_workbook(file: File) -> NoReturn:
    raise InputError(f"{file.source} is a workbook or a zip archive: save it as CSV, or unpack it")


def _refuse_wrapped_json(file: File) -> NoReturn:
    raise InputError(f"{file.source}:1: JSON has no comments or code fences: delete them")


JOURNAL = Kind(lambda f: is_journal(f.start), lambda f: parse_journal(f.decoded.text, f.source))
RUN = json_kind(is_run, as_run)
BASELINE = Kind(lambda f: is_baseline(f.start), lambda f: parse_baseline(f.text(), f.source))
OPBENCH_CSV = text_kind(opbench.is_csv, opbench.read_csv)

RESULTS: tuple[Kind[Run | Reading], ...] = (
    Kind(lambda f: f.head.startswith(_ARCHIVES), _refuse_workbook),
    JOURNAL,
    RUN,
    BASELINE,
    json_kind(pytest_benchmark.recognises, pytest_benchmark.read),
    json_kind(pyperf.recognises, pyperf.read),
    json_kind(google_benchmark.recognises, google_benchmark.read),
    json_kind(opbench.is_json, opbench.read_json),
    json_kind(dashboard.recognises, dashboard.read),
    OPBENCH_CSV,
    text_kind(several_runs.recognises, several_runs.read),
    text_kind(pr_time.recognises, pr_time.read),
    text_kind(opbench.has_either_column, opbench.refuse_missing_column),
    Kind(lambda f: _WRAPPED_JSON.match(f.start), _refuse_wrapped_json),
)


class NamedRun(NamedTuple):
    name: str
    """What a message calls it: its file, or its number among those given."""
    run: Run
    earlier: Run | None = None
    """The baseline column of a table that has several runs beside it."""


@collector_paused()
def read_run(file: File, *, keep_first: bool = False) -> Run:
    kind = recognise(file, RESULTS) or _refuse(file)
    found = kind.read(file)
    return found if isinstance(found, Run) else found.to_run(file.source, keep_first=keep_first)


def _refuse(file: File) -> NoReturn:
    if not file.decoded.text.strip():
        raise InputError(f"{file.source} is empty")
    if file.decoded.unicode == "utf-16":
        file.text()  # says where it is damaged
    first_line = file.decoded.text.lstrip()[:1000].splitlines()[0].rstrip()
    start = "" if file.is_json else f" It starts with {quoted(first_line)}."
    raise InputError(
        f"{file.source} is not a run, nor any results that icount reads.{start} Those are:\n"
        + _KNOWN
    )


def load_run(path: Source) -> Run:
    """Open a run, a baseline or outside results. A table of several runs gives their means."""
    return path if isinstance(path, Run) else read_run(File(path))


def each_of(runs: Runs) -> list[Source]:
    return [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs)


def load_runs(runs: Runs, *, old: bool = False) -> list[NamedRun]:
    """The runs of one build: one for each source, unless that is a table of several.

    A table's baseline column is of another build, so it is left out. With `old`, it is taken in
    place of the runs.
    """
    found = []
    for number, source in enumerate(each_of(runs), 1):
        if isinstance(source, Run):
            found.append(NamedRun(f"run {number}", source))
            continue
        name, run = os.fspath(source), load_run(source)
        columns = several_runs.split(run, name)
        baseline = columns.pop(several_runs.BASELINE, None)
        if old and baseline:
            warning = f"{name} stands for its baseline column on the old side, not for its runs"
            run = baseline.model_copy(update={"warnings": [*baseline.warnings, warning]})
            columns = {}
        earlier = baseline if len(columns) > 1 else None
        found += [NamedRun(name, column, earlier) for column in columns.values() or [run]]
    return found
