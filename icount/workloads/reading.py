"""Finds the logged calls in files and folders, recognising each file by its content."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from icount.errors import InputError
from icount.formats.recognition import is_json
from icount.profile.unpacking import unpacked
from icount.results.files import MAX_FILE_BYTES, UTF16_MARKS, decode, decode_any, read_bytes
from icount.results.reading import collector_paused
from icount.workloads import log, parquet, table
from icount.workloads.calls import Logged
from icount.workloads.rows import parse_rows


@dataclass
class Found:
    calls: list[Logged] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    others: dict[str, bytes] = field(default_factory=dict)
    """The files that were named and hold something else. A pipe can be read only once."""
    warnings: list[str] = field(default_factory=list)


@collector_paused()
def find_calls(paths: Iterable[str]) -> Found:
    found, logs = Found(), set[str]()
    for path in paths:
        folder = os.path.isdir(path)
        files = list(_files_in(path)) if folder else [path]
        for file in files:
            if os.path.realpath(file) in logs:
                continue
            stray = folder and os.path.getsize(file) > MAX_FILE_BYTES  # a model's weights, say
            data = b"" if stray else read_bytes(file)
            if calls := read_calls(data, file):
                logs.add(os.path.realpath(file))
                found.logs.append(file)
                found.calls += calls
            elif folder:
                found.warnings.append(f"{file} is passed over: it is not an operator log or table")
            else:
                found.others[file] = data
        if folder and logs.isdisjoint(map(os.path.realpath, files)):
            raise InputError(f"{path} holds no operator log or table. Name results file by file")
    return found


def read_calls(data: bytes, source: str) -> list[Logged] | None:
    """None where it is a file of another kind."""
    data = unpacked(data, source)
    if data.startswith(parquet.MAGIC):
        return parse_rows(table.read_parquet(data, source), source)
    text = decode(data, source) if data.startswith(UTF16_MARKS) else decode_any(data)
    if is_json(text):
        return None
    for read in (log.read, table.read_sheet, table.read_pasted):
        if rows := read(text, source):
            return parse_rows(rows, source)
    return None


def _files_in(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(os.path.isfile, files)
