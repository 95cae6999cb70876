"""Rows of logged calls, and PyTorch's logs of them: `Operator: NAME`, then `cnt: N, ARGS`."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from icount.errors import InputError
from icount.importers.workloads.calls import Logged
from icount.importers.workloads.parsing import Malformed, operator_name, parse_call
from icount.results.formats.records import quoted
from icount.suite.faults import listing

# As a spreadsheet may save it. 1.200 is left out: its point may group digits or not.
_COUNT = re.compile(r"[0-9]{1,15}(\.0|(\.[0-9]{1,15})?[eE]\+?[0-9]{1,2})?")
_GROUPED = re.compile(r"[0-9]{1,3}([,\s][0-9]{3})+")

LINE_END = re.compile(r"\r\n|\r|\n")

_START = re.compile(r"(?:^|\r)[ \t]*(?:Operator:[ \t]*\w+[.:]|cnt:[ \t]*\d+,)", re.MULTILINE)
_START_WITHIN = 4096
_OPERATOR = re.compile(r"Operator:\s*(.*)")
_CALL = re.compile(r"cnt:([^,]*),(.*)")
# PyTorch's folders of logs, by the names that the table of the same calls gives them.
_COLLECTIONS = {"hf_train": "HuggingFace", "timm_train": "TIMM", "torchbench_train": "TorchBench"}


class Row(NamedTuple):
    place: str
    op: str
    model: str
    count_text: str | None
    args: str


class Fault(NamedTuple):
    place: str
    cause: str


def parse_rows(rows: Iterable[Row | Fault], source: str) -> list[Logged]:
    logged, faults = [], []
    for row in rows:
        try:
            if isinstance(row, Fault):
                raise Malformed(row.cause)
            call = parse_call(operator_name(row.op), row.args.replace("\N{NO-BREAK SPACE}", " "))
            model = unicodedata.normalize("NFC", row.model)  # macOS stores accents apart
            logged.append(Logged(row.place, model, _count(row.count_text), call))
        except Malformed as fault:
            faults.append(f"{row.place}: {fault}")
    if faults or not logged:
        raise InputError(listing(faults) or f"{source} holds no calls")
    return logged


def _count(text: str | None) -> int | None:
    if text is None:
        return None
    digits = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text
    count = float(digits) if _COUNT.fullmatch(digits) else 0.0
    if not count or not count.is_integer():
        raise Malformed(f"the call count {quoted(text)} is not a whole number above zero")
    return int(count)


def recognises(text: str) -> bool:
    return bool(_START.search(text[:_START_WITHIN]))


def model_of(source: str) -> str:
    """A log names its model only in its file's name."""
    path = Path(os.path.abspath(source.removesuffix(".gz")))
    name = path.stem.removesuffix("_training") or path.stem
    collection = _COLLECTIONS.get(path.parent.name)
    return f"{collection}/{name}" if collection else name


def read(text: str, source: str) -> Iterator[Row | Fault]:
    model, op = model_of(source), None
    for number, raw in enumerate(LINE_END.split(text), 1):
        line, place = raw.lstrip("\ufeff").strip(), f"{source}:{number}"
        if heading := _OPERATOR.fullmatch(line):
            try:
                op = operator_name(heading[1])
            except Malformed as fault:
                op = "unknown.operator"  # so that its calls are checked, and not blamed for this
                yield Fault(place, str(fault))
        elif call := _CALL.fullmatch(line):
            if op:
                yield Row(place, op, model, call[1].strip(), call[2].strip())
            else:
                yield Fault(place, "this call has no `Operator: NAME` line above it")
        elif line and not line.startswith(("#", "```")):
            yield Fault(place, f"expected `Operator: NAME` or `cnt: N, ARGS`, not {quoted(line)}")
