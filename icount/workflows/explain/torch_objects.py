"""Results as torch.utils.benchmark's own types. Nothing else outside a worker imports torch."""

from typing import Any

from icount.results.opening import Source
from icount.results.run import Run
from icount.workflows.explain.counts import explain_counts, open_counts


def to_function_counts(source: Source, case: str | None = None, *, inclusive: bool = False) -> Any:
    """A `FunctionCounts` of the instructions in one call, rounded to whole ones."""
    from torch.utils.benchmark import FunctionCounts
    from torch.utils.benchmark.utils.valgrind_wrapper.timer_interface import FunctionCount

    rows = explain_counts(open_counts(source), case, by="function").rows
    counts = [FunctionCount(round(r.inclusive if inclusive else r.self), r.name) for r in rows]
    return FunctionCounts(tuple(sorted((c for c in counts if c.count), reverse=True)), inclusive)


def to_measurements(run: Run, description: str = "time", label: str = "icount") -> list[Any]:
    """A `Measurement` for each timed case, with one replicate for each process.

    In `Compare`, `label` names the table and `description` the column.
    """
    from torch.utils.benchmark import Measurement, TaskSpec

    return [
        Measurement(
            number_per_run=1,
            raw_times=[p.median_ns / 1e9 for p in case.time.processes]
            or [case.time.median_ns / 1e9],
            task_spec=TaskSpec(
                stmt=case.id,
                setup="",
                label=label,
                sub_label=case.id,
                description=description,
                num_threads=case.threads,
            ),
        )
        for case in run.cases
        if case.time
    ]
