import icount
from icount.cli import console
from icount.cli.options import Costs, Selection, Shard, TableOrJson
from icount.errors import plural


def command(
    selection: Selection, shard: Shard = None, costs: Costs = None, format: TableOrJson = "table"
) -> None:
    """Check definitions and list their cases. Nothing in them is run."""
    cases = icount.list_cases(selection.cases(), shard=shard, costs=costs)
    console.show(cases, format)
    if format == "table":
        console.say(plural(len(cases), "case"))
