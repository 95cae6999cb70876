"""`render`: one way in to every text format."""

import json
from collections.abc import Callable, Mapping
from typing import Literal

from icount.compare.model import Comparison
from icount.compare.operators import Ranking
from icount.errors import InputError
from icount.importers.tvm.importing import TvmSuite
from icount.importers.workloads.model import Workload
from icount.profile.explanation import Explanation
from icount.report.explanation_table import explanation_table
from icount.report.junit import comparison_junit
from icount.report.markdown import comparison_markdown
from icount.report.ranking import ranking_csv, ranking_markdown, ranking_table
from icount.report.spreadsheet import comparison_csv
from icount.report.suite_tables import tvm_suite_table, workload_table
from icount.report.tables import comparison_table, run_table
from icount.results.run import Run

Format = Literal["table", "json", "markdown", "junit", "csv"]
Subject = Run | Comparison | Explanation | Ranking | Workload | TvmSuite

_COMPARISON_FORMATS: dict[str, Callable[[Comparison], str]] = {
    "markdown": comparison_markdown,
    "junit": comparison_junit,
    "csv": comparison_csv,
}
_RANKING_FORMATS: dict[str, Callable[[Ranking], str]] = {
    "markdown": ranking_markdown,
    "csv": ranking_csv,
}


def render(
    subject: Subject,
    format: Format = "table",
    *,
    color: bool = False,
    full: bool = False,
) -> str:
    """What the commands print. A long table folds its least interesting rows unless `full`."""
    if format == "json":
        return subject.to_json() if isinstance(subject, Run) else as_json(subject.to_dict())
    if format == "table":
        if isinstance(subject, Run):
            return run_table(subject, color=color)
        if isinstance(subject, Explanation):
            return explanation_table(subject, color=color, full=full)
        if isinstance(subject, Ranking):
            return ranking_table(subject, color=color, full=full)
        if isinstance(subject, Workload):
            return workload_table(subject, color=color, full=full)
        if isinstance(subject, TvmSuite):
            return tvm_suite_table(subject, color=color, full=full)
        return comparison_table(subject, color=color, full=full)
    if isinstance(subject, Comparison) and format in _COMPARISON_FORMATS:
        return _COMPARISON_FORMATS[format](subject)
    if isinstance(subject, Ranking) and format in _RANKING_FORMATS:
        return _RANKING_FORMATS[format](subject)
    others = {Comparison: [*_COMPARISON_FORMATS], Ranking: [*_RANKING_FORMATS]}
    known = ["table", "json", *others.get(type(subject), [])]
    raise InputError(f"format must be one of {', '.join(known)}")


def as_json(document: Mapping[str, object]) -> str:
    """A line for each case or row, which also keeps to json's fast encoder."""
    encode = json.JSONEncoder(allow_nan=False).encode

    def lines(value: object) -> str:
        if not value or not isinstance(value, list | tuple):
            return encode(value)
        return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"

    members = (f"  {encode(key)}: {lines(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"
