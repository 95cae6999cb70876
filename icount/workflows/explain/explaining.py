"""`explain`: tells what kind of file it was given, and hands it to that kind's breakdown."""

import contextlib
import os
import re
from collections.abc import Sequence
from typing import get_args

from icount.errors import InputError
from icount.files import GZIP, UTF16_MARKS, decode, decode_any
from icount.importers.tensorrt import engines
from icount.importers.tensorrt.model import Reading
from icount.importers.tensorrt.views import explain_engine
from icount.importers.tvm import reading as tvm
from icount.importers.tvm.listing import list_module
from icount.importers.tvm.model import Module
from icount.profile.explanation import Explanation, View
from icount.profile.rows import By
from icount.results.baseline import is_baseline
from icount.results.formats.records import quoted
from icount.results.opening import parse, refuse_wrapped_json
from icount.results.run import Run
from icount.workflows.explain.counts import (
    HEAD_BYTES,
    Source,
    explain_counts,
    read_head,
    read_whole,
    roughly,
)
from icount.workflows.explain.exports import ProfileFormat, export_profile

Sources = Source | Sequence[Source]
_Opened = Source | Reading | Module

_RUN = re.compile(r'\{\s*"(?:format|cases|environment)"\s*:')
_CALLGRIND = re.compile(
    r"^(?:# callgrind format|events:(?: |$)|creator: callgrind|positions: |f[ln]=)", re.MULTILINE
)
_ENGINE_MARKS = (b"ftrt", b"ptrt")
_KNOWN = """\
  a run (`icount run -o`) or a baseline (`icount baseline update`)
  a Callgrind file
  TensorRT layer information: trtexec's --exportLayerInfo JSON, or a log with --dumpLayerInfo
  a TensorRT profile: trtexec's --exportProfile JSON, or a log with --dumpProfile
  a TensorRT engine summary, with '==== Layer List ===='
  a TVM dump: a printed TVMScript or Relax module"""


def explain(
    source: Sources,
    case: str | None = None,
    *,
    against: Sources | None = None,
    by: View | None = None,
) -> Explanation:
    """Break down a run, a case of one, a Callgrind file, a TensorRT engine or a TVM module.

    An engine's layer information and profile are given as a list, or as `source` and `case`.
    """
    if by is not None and by not in get_args(View):
        raise InputError(f"by must be one of {', '.join(get_args(View))}, not '{by}'")
    new = _open_all(source)
    old = None if against is None else _open_all(against)
    if isinstance(new[0], Reading):
        if case is not None and not os.path.exists(case):
            raise InputError(f"{case}: no such file. An engine has no cases, only more files")
        return _engines(new if case is None else [*new, _open(case)], old, by)
    if isinstance(new[0], Module):
        if by not in (None, "op", "function"):
            raise InputError(f"a TVM dump is listed by function, not by {by}")
        return list_module(_module(new), None if old is None else _module(old), case)
    before = None if old is None else _counts(old, "--against")
    return explain_counts(_counts(new, "explain"), case, against=before, by=_of_counts(by))


def export_stacks(
    source: Sources, case: str | None, *, format: ProfileFormat, by: View | None
) -> str:
    counts = _counts(_open_all(source), f"--format {format}")
    return export_profile(counts, case, format=format, by=_of_counts(by))


def _engines(new: list[_Opened], old: list[_Opened] | None, by: View | None) -> Explanation:
    sides = [_readings(side) for side in (new, old) if side]
    timed = any(reading.profile for side in sides for reading in side)
    after, *before = (engines.join(side, wants_times=timed) for side in sides)
    return explain_engine(after, before[0] if before else None, by)


def _readings(files: list[_Opened]) -> list[Reading]:
    for file in files:
        if not isinstance(file, Reading):
            raise InputError(f"{_name(file)} is not TensorRT's, so it cannot go with an engine")
    return [file for file in files if isinstance(file, Reading)]


def _module(files: list[_Opened]) -> Module:
    first = files[0]
    if not isinstance(first, Module):
        raise InputError(f"{_name(first)} is not a TVM dump, so it cannot be compared with one")
    if len(files) > 1:
        raise InputError(f"a TVM module is one file: leave out {_name(files[1])}")
    return first


def _counts(files: list[_Opened], user: str) -> Source:
    first = files[0]
    if isinstance(first, Reading | Module):
        raise InputError(f"{_name(first)} holds no instruction counts, which {user} needs here")
    if len(files) > 1:
        raise InputError(f"{user} takes one run or Callgrind file: leave out {_name(files[1])}")
    return first


def _of_counts(by: View | None) -> By | None:
    if by is None or by == "op" or by == "component" or by == "function":
        return by
    raise InputError(f"--by {by} is for TensorRT engines: use op, component or function")


def _name(file: _Opened) -> str:
    if isinstance(file, Run):
        return "a run"
    return file.source if isinstance(file, Reading | Module) else os.fspath(file)


def _open_all(sources: Sources) -> list[_Opened]:
    if isinstance(sources, Run | str | os.PathLike):
        return [_open(sources)]
    if not sources:
        raise InputError("there is nothing to explain: the list of files is empty")
    first = _open(sources[0])
    return [first, *(map(_open, sources[1:]) if isinstance(first, Reading) else sources[1:])]


def _open(source: Source) -> _Opened:
    """Runs and Callgrind files can be large, so they are told by their start and left closed."""
    if isinstance(source, Run):
        return source
    path = os.fspath(source)
    is_file = os.path.isfile(path)  # a pipe can be read only once
    if is_file:
        head = read_head(path)
        if _is_stored(start := roughly(head)) or _CALLGRIND.search(start):
            return source
        if _is_binary(head):
            raise _refusal(head, path)
    data = read_whole(path)
    if _is_stored(start := roughly(data[:HEAD_BYTES])):
        return parse(data, path)
    if _CALLGRIND.search(start):
        if not is_file:
            raise InputError(f"{path} is a pipe: save the Callgrind profile to a file")
        return source
    if reading := engines.read(data, path):
        return reading
    if tvm.recognises(decode_any(data)):
        return tvm.read_module(decode(data, path), path)
    refuse_wrapped_json(start, path)
    with contextlib.suppress(InputError):
        return parse(data, path)
    raise _refusal(data, path)


def _is_stored(start: str) -> bool:
    return bool(_RUN.match(start)) or is_baseline(start)


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:1024] and not data.startswith((*UTF16_MARKS, GZIP))


def _refusal(data: bytes, path: str) -> InputError:
    if data.startswith(_ENGINE_MARKS):
        return InputError(
            f"{path} is a serialised engine, which only TensorRT opens. Give what `trtexec "
            f"--loadEngine={path} --exportLayerInfo=FILE --exportProfile=FILE` writes"
        )
    start = roughly(data.lstrip()[:HEAD_BYTES])
    what = f"it starts with {quoted(start.splitlines()[0])}" if start else "it is empty"
    if _is_binary(data):
        what = f"it is not text, since byte {data.index(0) + 1:,} is zero"
    return InputError(f"{path}: not a format that explain reads: {what}. It reads:\n{_KNOWN}")
