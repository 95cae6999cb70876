import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console, saving
from icount.cli.options import (
    Judging,
    MeasuringWhatIsNeeded,
    Output,
    Python,
    Resume,
    Selection,
    Variables,
)
from icount.cli.run import measured
from icount.errors import InputError, plural
from icount.measure import shards
from icount.report.wording import printable
from icount.suite.selection import select
from icount.workflows.baselines.check import (
    Advice,
    Check,
    advise,
    as_argument,
    command_line,
    scope_of,
    what_to_measure,
)
from icount.workflows.baselines.target import kind_of_file


def command(
    selection: Selection,
    baseline: Annotated[
        str, typer.Option(metavar="FILE", help="What `icount baseline update` wrote, or a run.")
    ],
    measuring: MeasuringWhatIsNeeded,
    judging: Judging,
    output: Output = None,
    python: Python = None,
    env: Variables = None,
    resume: Resume = False,
) -> None:
    """Measure one build and judge it against a baseline. Exits 1 on a regression.

    Measures the metrics that decide a verdict.
    """
    defined, patterns = icount.load_cases(*selection.definitions), selection.patterns or ()
    cases = select(defined, patterns, selection.tag or ())
    whole = _opened(baseline, selection, python, env)
    part = shards.take(cases, measuring.shard, measuring.costs)[0]
    old, unselected, _ = scope_of(whole, defined, part, patterns)
    of_all_shards = scope_of(whole, defined, cases, patterns)
    rows = of_all_shards.baseline.cases
    measure = what_to_measure(rows or whole.cases, baseline, measuring.measure, judging.gate)
    options = replace(measuring, measure=measure).options()
    judging.check_gate(options)
    if output:
        _check_output(output, baseline)

    run = measured(cases, python, env, options, output, resume)
    try:
        if output:
            saving.keep([run], [output], resumed=resume)
    finally:
        comparison = judging.compare(old, run)
        if of_all_shards.matched:
            comparison = shards.excused(comparison)
        if unselected:
            left_out = (
                f"{plural(unselected, 'case')} of the baseline that -k, --tag or --shard left out"
            )
            warnings = (*comparison.warnings, f"not checked: {left_out}")
            comparison = replace(comparison, warnings=warnings)
        judging.show(comparison)

    @functools.cache
    def kept() -> str:
        return str(output if output and output.is_file() else saving.keep_somewhere(run))

    words = [word for text in judging.threshold or () for word in ("--threshold", text)]
    words += ["--gate", judging.gate] if judging.gate else []
    check = Check(baseline, kind_of_file(baseline), words, bool(unselected))
    _print(advise(comparison, check, kept), beside_data=judging.format != "table")
    raise typer.Exit(console.exit_code(comparison))


def _opened(
    path: str, selection: Selection, python: str | None, env: list[str] | None
) -> icount.Run:
    exists = os.path.exists(path)
    if exists and not (os.path.isfile(path) and not os.path.getsize(path)):
        run = icount.load_run(path)
        if any(case.status == "ok" for case in run.cases):
            return run
    words = [*map(as_argument, selection.definitions), "--measure", "counts"]
    words += ["--python", python] if python else []
    raise InputError(
        f"the baseline {path} {'holds no measurement' if exists else 'does not exist'}. Make one "
        f"from a build that you trust{', adding your --env to the first command' if env else ''}:\n"
        f"    {command_line('run', *words, '-o', 'run.json')}\n"
        f"    {command_line('baseline', 'update', as_argument(path), 'run.json')}"
    )


def _check_output(output: Path, baseline: str) -> None:
    if str(output) == "/dev/stdout":
        raise InputError("-o /dev/stdout would mix the run with the verdicts: name a file")
    if output.exists() and output.samefile(baseline):
        raise InputError(f"-o {output} would replace the baseline: name another file")
    saving.check_output(output)


def _print(advice: list[Advice], *, beside_data: bool) -> None:
    for purpose, line in advice:
        if beside_data:
            console.say(f"{purpose}\n    {line}")
        else:
            console.emit(f"\n{printable(purpose)}\n    {printable(line)}\n")
