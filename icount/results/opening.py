"""Opens results in every format that icount reads, recognised by content."""

import os
import re
from typing import NoReturn

from icount.errors import InputError
from icount.files import UTF16_MARKS, decode, decode_any, read_bytes, unpacked
from icount.results.baseline import is_baseline, parse_baseline
from icount.results.formats import (
    dashboard,
    google_benchmark,
    opbench_csv,
    opbench_json,
    pr_time,
    pyperf,
    pytest_benchmark,
    several_runs,
)
from icount.results.formats.records import quoted
from icount.results.formats.several_runs import BASELINE, split
from icount.results.journal import is_journal, parse_journal
from icount.results.reading import as_run, collector_paused, is_run, parse_json
from icount.results.run import Run

_DOCUMENTS = (
    pytest_benchmark.read,
    pyperf.read,
    google_benchmark.read,
    opbench_json.read,
    dashboard.read,
)
_TABLES = (opbench_csv.read, several_runs.read, pr_time.read)
_KNOWN = """\
  a run (`icount run -o`) or a baseline (`icount baseline update`)
  PyTorch's operator benchmark: its JSON, or its CSV with 'Case Name' and 'Execution Time'
  a table of several runs, with 'Case Name', 'r1', 'r2' and so on
  PyTorch's pr_time counts: name, compile_time_instruction_count, count, margin
  the JSON of PyTorch's dashboard, Google Benchmark, pytest-benchmark or pyperf
`icount import` also reads TVM modules, operator logs, and tables with 'operator name' and 'args'"""
_WRAPPED_JSON = re.compile(r"(```|//)[^\n]*\n\s*[{\[]")
_START = 1000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@collector_paused()
def parse(data: bytes, source: str, *, keep_first: bool = False) -> Run:
    data = unpacked(data, source)
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{source} is a workbook or a zip archive: save it as CSV, or unpack it")
    text = decode_any(data)  # only for tables: JSON and baselines are held to Unicode
    if is_journal(text):
        return parse_journal(text, source)
    if is_json(text):
        document = parse_json(decode(data, source), source)
        if is_run(document):
            return as_run(document, source)
        readings = (read(document, source) for read in _DOCUMENTS)
    elif is_baseline(text):
        return parse_baseline(decode(data, source), source)
    else:
        readings = (read(text, source) for read in _TABLES)
    reading = next(filter(None, readings), None) or _refuse(data, text, source)
    return reading.to_run(source, keep_first=keep_first)


def is_json(text: str) -> bool:
    """By its start. A table's title may start with a bracket too."""
    start = text.lstrip()
    return start[:1] == "{" or (start[:1] == "[" and start[1:].lstrip()[:1] in ("{", "]", ""))


def refuse_wrapped_json(text: str, source: str) -> None:
    if _WRAPPED_JSON.match(text, 0, _START):
        raise InputError(f"{source}:1: JSON has no comments or code fences: delete them")


def _refuse(data: bytes, text: str, source: str) -> NoReturn:
    if not text.strip():
        raise InputError(f"{source} is empty")
    if data.startswith(UTF16_MARKS):
        decode(data, source)  # says where it is damaged
    if missing := opbench_csv.missing_column(text, source):
        raise InputError(missing)
    refuse_wrapped_json(text, source)
    first_line = text.lstrip()[:_START].splitlines()[0].rstrip()
    start = "" if is_json(text) else f" It starts with {quoted(first_line)}."
    raise InputError(
        f"{source} is not a run, nor any results that icount reads.{start} Those are:\n{_KNOWN}"
    )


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
