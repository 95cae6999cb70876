"""`explain`: tells what kind of file it was given, and hands it to that kind's breakdown."""

import os
from typing import NoReturn, cast, get_args

from icount.errors import InputError
from icount.importers.tensorrt import engines
from icount.importers.tensorrt.model import EngineFile
from icount.importers.tensorrt.views import explain_engine
from icount.importers.tvm.listing import list_module
from icount.importers.tvm.model import Module
from icount.importers.tvm.reading import DUMP
from icount.metrics import INSTRUCTIONS
from icount.profile.explanation import Explanation, View
from icount.profile.rows import BY_PYTHON, By
from icount.results.formats.records import quoted
from icount.results.opening import BASELINE, JOURNAL, RESULTS, RUN, Runs, Source, each_of, read_run
from icount.results.reading import OVERSIZED, File, Kind, collector_paused, recognise
from icount.results.run import Run
from icount.workflows.explain import exports
from icount.workflows.explain.counts import (
    CALLGRIND,
    Counts,
    explain_counts,
    open_counts,
    read_counts,
)

_Opened = Counts | EngineFile | Module

_ONE_OF_COUNTS = "explain takes one run or Callgrind file"
_ENGINE_MARKS = (b"ftrt", b"ptrt")
_KNOWN = """\
  a run (`icount run -o`) or a baseline (`icount baseline update`)
  a Callgrind file
  TensorRT layer information: trtexec's --exportLayerInfo JSON, or a log with --dumpLayerInfo
  a TensorRT profile: trtexec's --exportProfile JSON, or a log with --dumpProfile
  a TensorRT engine summary, with '==== Layer List ===='
  a TVM dump: a printed TVMScript or Relax module"""


def explain(
    source: Runs,
    case: str | None = None,
    *,
    against: Runs | None = None,
    by: View | None = None,
    metric: str = INSTRUCTIONS.name,
) -> Explanation:
    """Break down a run, a case of one, a Callgrind file, a TensorRT engine or a TVM module.

    An engine's layer information and profile are given as a list, or as `source` and `case`.
    `metric` is any but time, and needs a run.
    """
    if by is not None and by not in get_args(View):
        raise InputError(f"by must be one of {', '.join(get_args(View))}, not '{by}'")
    new = _open_all(source)
    old = None if against is None else _open_all(against)
    if metric != INSTRUCTIONS.name or by in BY_PYTHON:
        _counts(new[0], f"--by {by}" if by in BY_PYTHON else "--metric")
    if isinstance(new[0], EngineFile):
        if case is not None and not os.path.exists(case):
            raise InputError(f"{case}: no such file. An engine has no cases, only more files")
        return _engines(new if case is None else [*new, _open(case)], old, by)
    if isinstance(new[0], Module):
        if by not in (None, "op", "function"):
            raise InputError(f"a TVM dump is listed by function, not by {by}")
        return list_module(_module(new[0]), None if old is None else _module(old[0]), case)
    before = None if old is None else _counts(old[0], "--against")
    return explain_counts(
        _counts(new[0], "explain"), case, against=before, by=_of_counts(by), metric=metric
    )


def export_profile(
    source: Runs,
    case: str | None = None,
    *,
    format: exports.ProfileFormat,
    by: View | None = None,
    metric: str = INSTRUCTIONS.name,
) -> str:
    """The counts of a run, a case of one or a Callgrind file, for another viewer."""
    counts = _counts(_open_all(source)[0], f"--format {format}")
    return exports.export_profile(counts, case, format=format, by=_of_counts(by), metric=metric)


def _engines(new: list[_Opened], old: list[_Opened] | None, by: View | None) -> Explanation:
    sides = [_readings(side) for side in (new, old) if side]
    timed = any(reading.profile for side in sides for reading in side)
    after, *before = (engines.join(side, wants_times=timed) for side in sides)
    return explain_engine(after, before[0] if before else None, by)


def _readings(files: list[_Opened]) -> list[EngineFile]:
    for file in files:
        if not isinstance(file, EngineFile):
            raise InputError(f"{file.source} is not TensorRT's, so it cannot go with an engine")
    return [file for file in files if isinstance(file, EngineFile)]


def _module(file: _Opened) -> Module:
    if not isinstance(file, Module):
        raise InputError(f"{file.source} is not a TVM dump, so it cannot be compared with one")
    return file


def _counts(file: _Opened, user: str) -> Counts:
    if not isinstance(file, Counts):
        raise InputError(f"{file.source} holds no instruction counts, which {user} needs here")
    return file


def _of_counts(by: View | None) -> By | None:
    if by is None or by in get_args(By):
        return cast(By | None, by)
    raise InputError(
        f"--by {by} is for TensorRT engines: use op, python, line, component or function"
    )


def _open_all(sources: Runs) -> list[_Opened]:
    if not (listed := each_of(sources)):
        raise InputError("there is nothing to explain: the list of files is empty")
    first = _open(listed[0])
    if isinstance(first, EngineFile):
        return [first, *map(_open, listed[1:])]
    if len(listed) > 1:
        extra = "a run" if isinstance(listed[1], Run) else listed[1]
        one = "a TVM module is one file" if isinstance(first, Module) else _ONE_OF_COUNTS
        raise InputError(f"{one}: leave out {extra}")
    return [first]


def _open(source: Source) -> _Opened:
    if isinstance(source, Run):
        return open_counts(source)
    file = File(source)
    with collector_paused():
        kind = recognise(file, _KINDS) or _refuse(file)
    return kind.read(file)


def _is_binary(file: File) -> bool:
    return "\0" in file.start[:1024]


def _refuse(file: File) -> NoReturn:
    path = file.source
    if file.head.startswith(_ENGINE_MARKS):
        raise InputError(
            f"{path} is a serialised engine, which only TensorRT opens. Give what `trtexec "
            f"--loadEngine={path} --exportLayerInfo=FILE --exportProfile=FILE` writes"
        )
    start = file.start.lstrip()
    what = f"it starts with {quoted(start.splitlines()[0])}" if start else "it is empty"
    if _is_binary(file):
        what = f"it is not text, since byte {file.head.index(0) + 1:,} is zero"
    raise InputError(f"{path}: not a format that explain reads: {what}. It reads:\n{_KNOWN}")


# Runs and Callgrind files can be large, so the rows that look only at a file's start come first.
_KINDS: tuple[Kind[_Opened], ...] = (
    Kind(BASELINE.recognises, read_counts),
    Kind(JOURNAL.recognises, read_counts),
    Kind(CALLGRIND.recognises, read_counts),
    Kind(_is_binary, _refuse),
    OVERSIZED,
    *engines.KINDS,
    Kind(RUN.recognises, read_counts),
    DUMP,
    Kind(lambda file: recognise(file, RESULTS), lambda file: Counts(file.source, read_run(file))),
)
