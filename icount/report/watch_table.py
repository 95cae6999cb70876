"""A pass of `run --watch`: the cases that it measured, then the counts that the edit moved."""

from icount.metrics import METRICS
from icount.report import wording
from icount.report.tables import run_table
from icount.workflows.measuring import WatchPass


def pass_table(found: WatchPass, *, color: bool = False, full: bool = False) -> str:
    text = run_table(found.measured, color=color)
    for id, metric, old, new in found.moves:
        name = wording.printable(id if METRICS[metric].headline else f"{id} {metric}")
        change = wording.percent(new / old - 1, metric) if old else "up"
        text += f"{name}: {change} from {wording.figure(metric, old)}\n"
    return text
