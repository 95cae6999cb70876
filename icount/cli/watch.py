"""`icount run --watch`."""

import contextlib
from pathlib import Path
from typing import NoReturn

import typer

import icount
from icount.cli import console
from icount.cli.options import Selection
from icount.errors import IcountError, InputError
from icount.measure.watching import Pass, Watch
from icount.report import wording


def watch(
    selection: Selection,
    python: str | None,
    env: dict[str, str],
    options: icount.Options,
    output: Path | None,
) -> NoReturn:
    if options.shard or options.scheduler:
        raise InputError("--watch measures here: leave out --shard and --scheduler")
    selection.cases()  # a mistake in the command shows before torch is loaded

    def progress(step: icount.Step) -> None:
        if last is None or step.stage.startswith(("loading", "building", "a warm")):
            report(step)

    last: dict[str, float] | None = None
    with console.lines() as report, contextlib.suppress(KeyboardInterrupt):
        loop = Watch(selection.definitions, selection.cases, python, env, options, progress)
        with contextlib.closing(loop):
            for event in loop.passes():
                if isinstance(event, str):
                    console.say(event)
                    continue
                if isinstance(event, IcountError):
                    console.say(f"error: {event}", "red")
                else:
                    if output:
                        event.run.save(output)
                    last = _show(event, last)
                console.say("Watching for edits. Ctrl-C ends it.", "dim")
    raise typer.Exit(console.INTERRUPTED)


def _show(found: Pass, last: dict[str, float] | None) -> dict[str, float]:
    """Print what was measured. Returns each case's latest count, which outlasts a failure."""
    cases = [case for case in found.run.cases if case.id in found.measured]
    warnings = found.run.warnings if last is None else []
    if cases:
        console.show(found.run.model_copy(update={"cases": cases, "warnings": warnings}))
    else:
        console.say("No case has changed.")
    counts = {case.id: case.instructions.per_call for case in cases if case.instructions}
    for id, count in counts.items():
        if last and last.get(id) and count != last[id]:
            change = wording.percent(count / last[id] - 1)
            console.emit(f"{wording.printable(id)}: {change} from {wording.amount(last[id])}\n")
    return (last or {}) | counts
