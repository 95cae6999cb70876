"""`import_workload`: operator logs and tables of calls, as a suite."""

import os
from dataclasses import replace

from icount.errors import InputError
from icount.plurals import Texts, comma_separated
from icount.workloads.choice import Choice, chosen_models
from icount.workloads.model import Workload
from icount.workloads.planning import plan
from icount.workloads.reading import Found, find_calls


def import_workload(
    *files: str | os.PathLike[str],
    op: Texts = (),
    model: Texts = (),
    top: int | None = None,
    dtype: str | None = None,
    max_elements: int | None = None,
    imports: Texts = (),
) -> Workload:
    """Read logs, tables and folders of them. The options are those of `icount import`."""
    choice = Choice.parse(op, top, dtype, max_elements, imports)
    return workload_of(find_calls(os.fspath(file) for file in files), model, choice)


def workload_of(found: Found, model: Texts, choice: Choice) -> Workload:
    for other in found.others:
        beside = f", as {found.logs[0]} is: import them separately" if found.logs else ""
        raise InputError(f"{other} is not an operator log or a table of calls{beside}")
    if not found.calls:
        raise InputError("no file was given: name an operator log, a table of calls or a folder")
    models = chosen_models(comma_separated(model), {line.model for line in found.calls})
    workload = plan((line for line in found.calls if line.model in models), choice)
    return replace(workload, warnings=tuple(found.warnings))
