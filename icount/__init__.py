"""Did PyTorch, or code built on it, get slower, by how much, and where?

The names here are the public API: see docs/api.md. Everything in a submodule is private.
"""

from icount.breakdown.causes import Cause
from icount.breakdown.explanation import Explanation, Row, explain
from icount.breakdown.exports import export_profile
from icount.breakdown.torch_objects import to_function_counts, to_measurements
from icount.compare.model import CaseComparison, Change, Comparison
from icount.compare.runs import compare_runs
from icount.errors import IcountError, InputError, MeasurementError
from icount.formats import load_run
from icount.measure.options import Options, Step
from icount.report.rendering import render
from icount.results.run import Result, Run
from icount.running import Interrupted, run, run_ab
from icount.suite import Case, load_cases

__all__ = [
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
    "Result",
    "Row",
    "Run",
    "Step",
    "compare_runs",
    "explain",
    "export_profile",
    "load_cases",
    "load_run",
    "render",
    "run",
    "run_ab",
    "to_function_counts",
    "to_measurements",
]
