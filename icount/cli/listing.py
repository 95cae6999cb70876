import sys

from icount.cli import console
from icount.cli.options import Costs, Selection, Shard, TableOrJson
from icount.errors import plural
from icount.measure import shards
from icount.report.columns import Cell, Page
from icount.report.rendering import as_json

_FORMAT = 1


def command(
    selection: Selection, shard: Shard = None, costs: Costs = None, format: TableOrJson = "table"
) -> None:
    """Check definitions and list their cases. Nothing in them is run."""
    cases, _, warnings = shards.take(selection.cases(), shard, costs)
    console.warn(warnings)
    if format == "json":
        listed = [
            {
                "id": case.id,
                "file": str(case.file),
                "line": case.stmt.line,
                "stmt": case.stmt.source,
                "threads": case.threads,
                "mode": case.mode,
                "variant": case.variant,
                "family": case.family,
                "backward": case.backward,
                "tags": case.tags,
                "weight": case.weight,
            }
            for case in cases
        ]
        console.emit(as_json({"format": _FORMAT, "cases": listed}))
        return
    page = Page(console.colored(sys.stdout))
    rows = [
        [Cell(case.id), Cell(" ".join(case.tags), "dim"), Cell(_abridged(case.stmt.source))]
        for case in cases
    ]
    page.table(["case", "tags", "stmt"], rows)
    console.emit(str(page))
    console.say(plural(len(cases), "case"))


def _abridged(source: str) -> str:
    first, *rest = source.strip().split("\n")
    return f"{first} ..." if rest else first
