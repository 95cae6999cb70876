"""PyTorch's operator input logs: `Operator: aten.x.y`, then a `cnt: N, ARGS` for each call."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from icount.formats.entries import quoted
from icount.workloads.parsing import Malformed, operator_name
from icount.workloads.rows import Fault, Row

LINE_END = re.compile(r"\r\n|\r|\n")

_START = re.compile(r"(?:^|\r)[ \t]*(?:Operator:[ \t]*\w+[.:]|cnt:[ \t]*\d+,)", re.MULTILINE)
_START_WITHIN = 4096
_OPERATOR = re.compile(r"Operator:\s*(.*)")
_CALL = re.compile(r"cnt:([^,]*),(.*)")
# PyTorch's folders of logs, by the names that the table of the same calls gives them.
_COLLECTIONS = {"hf_train": "HuggingFace", "timm_train": "TIMM", "torchbench_train": "TorchBench"}


def read(text: str, source: str) -> Iterator[Row | Fault] | None:
    return _rows(text, source) if _START.search(text[:_START_WITHIN]) else None


def model_of(source: str) -> str:
    """A log names its model only in its file's name."""
    path = Path(os.path.abspath(source.removesuffix(".gz")))
    name = path.stem.removesuffix("_training") or path.stem
    collection = _COLLECTIONS.get(path.parent.name)
    return f"{collection}/{name}" if collection else name


def _rows(text: str, source: str) -> Iterator[Row | Fault]:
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
