"""Did PyTorch, or code built on it, get slower, by how much, and where?

The names here are the public API: see docs/reference/api.md. Everything in a submodule is private.
What a command says beside its result, such as where it resumes from, goes to the logger `icount`.
"""

import logging

from icount.compare.across import compare_across
from icount.compare.causes import Cause
from icount.compare.model import CaseComparison, Change, Comparison
from icount.compare.operators import Ranking, rank_operators
from icount.compare.runs import compare_runs
from icount.errors import IcountError, InputError, Interrupted, MeasurementError
from icount.importers.tvm.importing import TvmSuite, import_tvm
from icount.importers.workloads.capturing import capture
from icount.importers.workloads.importing import import_workload
from icount.importers.workloads.model import Workload
from icount.measure.options import Options, Step
from icount.metrics import METRICS
from icount.profile.explanation import Explanation, Row, View
from icount.report.notebook import make_printable as _make_printable
from icount.report.plots.history import plot_trends
from icount.report.rendering import Format, render, write_report
from icount.results.formats.exporting import ExportFormat
from icount.results.merging import merge_runs
from icount.results.opening import load_run
from icount.results.run import Result, Run
from icount.suite.caller import make_case
from icount.suite.case import Case
from icount.suite.settings import Settings, load_settings
from icount.workflows.baselines.check import Advice, CheckResult, check
from icount.workflows.baselines.update import Update, update_baseline
from icount.workflows.commits.bisection import Bisection
from icount.workflows.commits.search import bisect
from icount.workflows.converting import SavedFile, export_run, import_files, save_suite
from icount.workflows.definitions import load_cases
from icount.workflows.doctor import doctor
from icount.workflows.explain.explaining import explain, export_profile
from icount.workflows.explain.torch_objects import to_function_counts, to_measurements
from icount.workflows.history.finding import find_trends
from icount.workflows.history.model import Trends
from icount.workflows.history.recording import add_to_history, runs_in_history
from icount.workflows.locking import run_ab, run_ab_git
from icount.workflows.measuring import WatchPass, ab, list_cases, run, watch
from icount.workflows.saving import check_output

__all__ = [
    "METRICS",
    "Advice",
    "Bisection",
    "Case",
    "CaseComparison",
    "Cause",
    "Change",
    "CheckResult",
    "Comparison",
    "Explanation",
    "ExportFormat",
    "Format",
    "IcountError",
    "InputError",
    "Interrupted",
    "MeasurementError",
    "Options",
    "Ranking",
    "Result",
    "Row",
    "Run",
    "SavedFile",
    "Settings",
    "Step",
    "Trends",
    "TvmSuite",
    "Update",
    "View",
    "WatchPass",
    "Workload",
    "ab",
    "add_to_history",
    "bisect",
    "capture",
    "check",
    "check_output",
    "compare_across",
    "compare_runs",
    "doctor",
    "explain",
    "export_profile",
    "export_run",
    "find_trends",
    "import_files",
    "import_tvm",
    "import_workload",
    "list_cases",
    "load_cases",
    "load_run",
    "load_settings",
    "make_case",
    "merge_runs",
    "plot_trends",
    "rank_operators",
    "render",
    "run",
    "run_ab",
    "run_ab_git",
    "runs_in_history",
    "save_suite",
    "to_function_counts",
    "to_measurements",
    "update_baseline",
    "watch",
    "write_report",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
_make_printable()
