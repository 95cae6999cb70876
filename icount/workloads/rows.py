"""What the readers share: rows of text become calls, and faults are told all at once."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from icount.errors import InputError
from icount.formats.entries import quoted
from icount.suite.faults import listing
from icount.workloads.calls import Logged
from icount.workloads.parsing import Malformed, operator_name, parse_call

# As a spreadsheet may save it. 1.200 is left out: its point may group digits or not.
_COUNT = re.compile(r"[0-9]{1,15}(\.0|(\.[0-9]{1,15})?[eE]\+?[0-9]{1,2})?")
_GROUPED = re.compile(r"[0-9]{1,3}([,\s][0-9]{3})+")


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
