"""`render` and `write_report`: the ways in to every text format, and to the HTML page.

To print one more type, add a row to `_WRITERS`.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from icount.compare.model import Comparison
from icount.compare.operators import Ranking
from icount.errors import InputError
from icount.files import check_writable
from icount.importers.tensorrt.views import EngineExplanation
from icount.importers.tvm.importing import TvmSuite
from icount.importers.tvm.listing import ModuleExplanation
from icount.importers.workloads.model import Workload
from icount.profile.explanation import CountExplanation, Explanation
from icount.report.bisect_table import bisect_table
from icount.report.explanation_table import counts_table, engine_table, module_table
from icount.report.history_table import history_table
from icount.report.junit import comparison_junit
from icount.report.listings import (
    cases_document,
    cases_table,
    checks_document,
    checks_table,
    tvm_suite_table,
    workload_table,
)
from icount.report.markdown import comparison_markdown
from icount.report.ranking import ranking_csv, ranking_markdown, ranking_table
from icount.report.spreadsheet import comparison_csv
from icount.report.tables import comparison_table, pass_table, run_table
from icount.report.update_table import update_table
from icount.report.wording import without_commands
from icount.results.run import Run
from icount.suite.case import Case
from icount.workflows.baselines.update import Update
from icount.workflows.commits.bisection import Bisection
from icount.workflows.doctor import Check
from icount.workflows.history.model import Trends
from icount.workflows.measuring import WatchPass

Format = Literal["table", "json", "markdown", "junit", "csv"]
PlotFormat = Literal["png", "svg"]
Subject = (
    Run
    | Comparison
    | Explanation
    | Ranking
    | Workload
    | TvmSuite
    | Update
    | Bisection
    | Trends
    | WatchPass
)


def _json(subject: Any) -> str:
    return as_json(subject.to_dict())


@dataclass(frozen=True)
class _Writers:
    table: Callable[..., str]
    """Takes `color` and `full`."""
    others: Mapping[Format, Callable[[Any], str]] = field(default_factory=lambda: {"json": _json})


_WRITERS: dict[object, _Writers] = {
    Run: _Writers(run_table, {"json": Run.to_json}),
    Comparison: _Writers(
        comparison_table,
        {
            "json": _json,
            "markdown": comparison_markdown,
            "junit": comparison_junit,
            "csv": comparison_csv,
        },
    ),
    Ranking: _Writers(
        ranking_table, {"json": _json, "markdown": ranking_markdown, "csv": ranking_csv}
    ),
    CountExplanation: _Writers(counts_table),
    EngineExplanation: _Writers(engine_table),
    ModuleExplanation: _Writers(module_table),
    Workload: _Writers(workload_table),
    TvmSuite: _Writers(tvm_suite_table),
    Update: _Writers(lambda update, **_: update_table(update), {"markdown": update_table}),
    Bisection: _Writers(bisect_table),
    Trends: _Writers(history_table),
    WatchPass: _Writers(pass_table, {}),
    (list, Case): _Writers(cases_table, {"json": lambda cases: as_json(cases_document(cases))}),
    (list, Check): _Writers(checks_table, {"json": lambda found: as_json(checks_document(found))}),
}


def render(
    subject: Subject | Sequence[Case] | Sequence[Check],
    format: Format = "table",
    *,
    color: bool = False,
    full: bool = False,
) -> str:
    """What the commands print. `full` unfolds a long table, and shows every metric of a run."""
    kind: object = Comparison if isinstance(subject, Comparison) else type(subject)
    if isinstance(subject, list | tuple):
        kind = list, type(subject[0]) if subject else Case
    if kind not in _WRITERS:
        raise InputError(f"render takes what icount returns, not a {type(subject).__name__}")
    writers = _WRITERS[kind]
    if format == "table":
        return without_commands(writers.table(subject, color=color, full=full))
    if format not in writers.others:
        raise InputError(f"format must be one of {', '.join(['table', *writers.others])}")
    return without_commands(writers.others[format](subject), format)


def write_report(
    subject: Run | Comparison,
    path: str | os.PathLike[str],
    *,
    plots: str | os.PathLike[str] | None = None,
    plot_format: PlotFormat = "png",
    full: bool = False,
) -> list[Path]:
    """Write the page to `path`, and each plot into the folder `plots`. Returns those files.

    With `full`, every metric has a column in the table of cases.
    """
    if not isinstance(subject, Run | Comparison):
        raise InputError(
            f"a report is of a Run or a Comparison, not of a {type(subject).__name__}: "
            "see load_run and compare_runs"
        )
    if plot_format not in get_args(PlotFormat):
        raise InputError(f"plot_format must be png or svg, not '{plot_format}'")
    check_writable(path)
    if plots is not None:
        check_writable(Path(plots, f"components.{plot_format}"))

    # matplotlib takes longer to import than all the rest of icount.
    from icount.report.html.page import write_page

    return write_page(subject, path, plots, plot_format, full)


def as_json(document: Mapping[str, object]) -> str:
    """A line for each case or row, which also keeps to json's fast encoder."""
    encode = json.JSONEncoder(allow_nan=False).encode

    def lines(value: object) -> str:
        if not value or not isinstance(value, list | tuple):
            return encode(value)
        return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"

    members = (f"  {encode(key)}: {lines(value)}" for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"
