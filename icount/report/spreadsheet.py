"""A comparison as CSV: figures unrounded, and text that no spreadsheet takes for a formula."""

import csv
import io

from icount.compare.model import RATIOS, CaseComparison, Comparison
from icount.metrics import METRICS
from icount.report import findings, wording
from icount.results.run import last_line

_FIELDS = ("old", "new", "change", "low", "high", "verdict")
_FORMULA_STARTS = ("=", "+", "-", "@")

Row = dict[str, str | float | None]


def comparison_csv(comparison: Comparison) -> str:
    rows = [_row(case) for case in comparison.cases]
    for name, reason in comparison.skipped.items():
        rows.append({"id": name, "verdict": "skipped", "fails": "false", "reason": reason})
    figures = [f"{metric}_{field}" for metric in METRICS for field in _FIELDS]
    columns = ["id", "verdict", "fails", *figures, "reason", "causes", "notes"]
    if comparison.across:
        ratios = (f"{m}_{field}" for m in findings.metrics(True) for field in _ratio_fields(m))
        columns += ["reference", *ratios]
    return as_csv(columns, rows)


def as_csv(columns: list[str], rows: list[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)
    return text.getvalue()


def _row(case: CaseComparison) -> Row:
    row: Row = {
        "id": case.id,
        "verdict": case.verdict,
        "fails": str(case.fails).lower(),
        "reason": last_line(case.reason),
        "causes": wording.causes(case.causes, source=True),
        "notes": "; ".join(note for note in findings.remarks(case) if note != case.reason),
    }
    for metric in METRICS:
        if change := case.changes.get(metric):
            row.update({f"{metric}_{field}": getattr(change, field) for field in _FIELDS})
        else:
            row[f"{metric}_old"] = case.old.figure(metric) if case.old else None
            row[f"{metric}_new"] = case.new.figure(metric) if case.new else None
    if case.reference:
        row["reference"] = case.reference
        for metric, change in case.changes.items():
            row.update({f"{metric}_{key}": change.to_dict()[key] for key in _ratio_fields(metric)})
    return row


def _ratio_fields(metric: str) -> tuple[str, ...]:
    """Only a sampled ratio has an interval."""
    return RATIOS[:1] if METRICS[metric].exact else RATIOS


def _inert(value: str | float | None) -> str | float | None:
    if not isinstance(value, str):
        return value
    text = wording.printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
