"""A run's journal: every finished case is appended at once, so a killed run loses none.

The first line names the format, and the second is a whole run. Each later line has some `cases`
that replace those with their ids, and any other keys that have changed. A case with `kept` goes on
from its earlier line: it keeps that one's counts, unless it has its own, and that many timed
processes.
"""

import json
import os
from pathlib import Path
from typing import IO, Any

from icount.errors import InputError, MeasurementError
from icount.files import write_atomically
from icount.metrics import METRICS
from icount.results.reading import as_run, parse_json, too_new
from icount.results.run import Result, Run

FORMAT = 1
_START = '{"journal":'


def beside(output: Path) -> Path:
    return output.with_name(f"{output.name}.journal")


class Journal:
    def __init__(self, path: str | os.PathLike[str], whole: Run) -> None:
        """Replace whatever is at `path`."""
        self._path = path
        self._head: dict[str, Any] = {}
        self._written: dict[str, tuple[set[str], dict[str, int]]] = {}
        """Of each case, the metrics that were counted, and how many processes timed the others."""
        try:
            write_atomically(path, f"{_START} {FORMAT}}}\n{self._line(whole)}")
        except InputError as error:
            raise MeasurementError(str(error)) from None
        self._file: IO[bytes] = open(path, "ab", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def add(self, part: Run) -> None:
        rest = memoryview(self._line(part).encode())
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            raise MeasurementError(f"cannot write {self._path}: {error.strerror}") from None

    def _line(self, part: Run) -> str:
        head = part.model_dump(mode="json", exclude={"cases", "created"})
        changed = {key: value for key, value in head.items() if self._head.get(key, ...) != value}
        self._head = head
        cases = list(map(self._difference, part.cases))
        return json.dumps({**changed, "created": part.created, "cases": cases}) + "\n"

    def _difference(self, result: Result) -> dict[str, Any]:
        counted, timed = self._written.get(result.id, (set(), {}))
        processes = {name: len(timing.processes) for name, timing in result.timings.items()}
        self._written[result.id] = (set(result.counts), processes)
        kept = min((timed.get(name, 0) for name in processes), default=0)
        if result.status != "ok" or not (counted or kept):
            return result.model_dump(mode="json")
        old: dict[str, Any] = dict.fromkeys(counted, True)
        old |= {name: {"processes": set(range(kept))} for name in processes}
        return {**result.model_dump(mode="json", exclude=old), "kept": kept}


def is_journal(text: str) -> bool:
    return text.startswith(_START)


def parse_journal(text: str, source: str) -> Run:
    """The run as it stood at the last whole line. Only a kill or a full disk cuts a line short."""
    lines = [_parsed(line, source, n) for n, line in enumerate(text.split("\n")[:-1], 1)]
    if len(lines) < 2:
        raise InputError(f"{source}:{len(lines) + 1}: the journal is cut off before its first run")
    if (version := lines[0].get("journal")) != FORMAT:
        raise too_new(source, version, FORMAT)
    run: dict[str, Any] = {"format": None}
    cases: dict[str, dict[str, Any]] = {}
    for number, line in enumerate(lines[1:], 2):
        try:
            run |= line
            for case in line["cases"]:
                cases[case["id"]] = _continued(cases[case["id"]], case) if "kept" in case else case
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"{source}:{number}: not a line of a journal") from None
    return as_run({**run, "cases": list(cases.values())}, source)


def _parsed(line: str, source: str, number: int) -> Any:
    try:
        return parse_json(line, source)
    except InputError:
        raise InputError(f"{source}:{number}: the journal is damaged: delete it") from None


def _continued(before: dict[str, Any], case: dict[str, Any]) -> dict[str, Any]:
    kept = case.pop("kept")
    for name, metric in METRICS.items():
        if metric.exact:
            case.setdefault(name, before.get(name))
        elif kept and case.get(name):
            case[name]["processes"][:0] = before[name]["processes"][:kept]
    return case
