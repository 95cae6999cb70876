"""Did PyTorch, or code built on it, get slower, by how much, and where?

The names here are the public API: see docs/api.md. Everything in a submodule is private.
"""

from icount.baselines.model import Update
from icount.baselines.update import update_baseline
from icount.breakdown.causes import Cause
from icount.breakdown.explanation import Explanation, Row
from icount.breakdown.exports import export_profile
from icount.breakdown.torch_objects import to_function_counts, to_measurements
from icount.compare.across import compare_across
from icount.compare.model import CaseComparison, Change, Comparison
from icount.compare.operators import Ranking, rank_operators
from icount.compare.runs import compare_runs
from icount.errors import IcountError, InputError, MeasurementError
from icount.explaining import explain
from icount.formats import load_run
from icount.formats.exporting import export_run
from icount.git.ab import run_ab_git
from icount.git.bisecting import bisect
from icount.git.bisection import Bisection
from icount.measure.options import Options, Step
from icount.report.history_plot import plot_trends
from icount.report.html_report import write_report
from icount.report.rendering import render
from icount.results.run import Result, Run
from icount.running import Interrupted, run, run_ab
from icount.sharding import merge_runs
from icount.suite import Case, load_cases
from icount.trends.finding import find_trends
from icount.trends.model import Trends
from icount.trends.recording import add_to_history, runs_in_history
from icount.tvm.importing import TvmSuite, import_tvm
from icount.workloads.capturing import capture
from icount.workloads.importing import import_workload
from icount.workloads.model import Workload

__all__ = [
    "Bisection",
    "Case",
    "CaseComparison",
    "Cause",
    "Change",
    "Comparison",
    "Explanation",
    "IcountError",
    "InputError",
    "Interrupted",
    "MeasurementError",
    "Options",
    "Ranking",
    "Result",
    "Row",
    "Run",
    "Step",
    "Trends",
    "TvmSuite",
    "Update",
    "Workload",
    "add_to_history",
    "bisect",
    "capture",
    "compare_across",
    "compare_runs",
    "explain",
    "export_profile",
    "export_run",
    "find_trends",
    "import_tvm",
    "import_workload",
    "load_cases",
    "load_run",
    "merge_runs",
    "plot_trends",
    "rank_operators",
    "render",
    "run",
    "run_ab",
    "run_ab_git",
    "runs_in_history",
    "to_function_counts",
    "to_measurements",
    "update_baseline",
    "write_report",
]
