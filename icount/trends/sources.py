"""Opens the runs that are added to a history, or shown beside it."""

import os

from icount.compare.runs import Runs, each_of
from icount.errors import InputError
from icount.formats import load_runs
from icount.results.run import Run


def with_sources(runs: Runs, *, old: bool = False) -> list[tuple[str, Run]]:
    """Each run, with the name to call it by in a message."""
    found = []
    for given in each_of(runs):
        if isinstance(given, Run):
            found.append(("the run", given))
        else:
            found += [(os.fspath(given), run) for run in load_runs(given, old=old)]
    for source, run in found:
        if not run.cases:
            raise InputError(f"{source} has no cases")
    return found
