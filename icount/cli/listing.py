import icount
from icount.cli import console
from icount.cli.options import Costs, Python, Selection, Shard, TableOrJson, Variables, variables
from icount.errors import plural


def command(
    selection: Selection,
    shard: Shard = None,
    costs: Costs = None,
    format: TableOrJson = "table",
    python: Python = None,
    env: Variables = None,
) -> None:
    """Check definitions and list their cases. YAML is not run, and Python is only imported."""
    cases = icount.list_cases(selection.cases(python, variables(env)), shard=shard, costs=costs)
    console.show(cases, format)
    if format == "table":
        console.say(plural(len(cases), "case"))
