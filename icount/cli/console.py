"""Data goes to stdout; progress, warnings and errors to stderr."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TextIO

import icount
from icount.measure.options import Progress, Step
from icount.report.columns import Page
from icount.report.rendering import Format, Subject
from icount.report.wording import printable

INTERRUPTED = 130
_LINE_SECONDS = 15.0


def exit_code(comparison: icount.Comparison) -> int:
    """Of a command that has measured the new side."""
    return comparison.exit_code if comparison.new.complete else INTERRUPTED


def emit(text: str) -> None:
    _write(sys.stdout, text)


def show(
    subject: Subject,
    format: Format = "table",
    full: bool = False,
) -> None:
    """Print a result, after its warnings."""
    warn(subject.warnings)
    emit(icount.render(subject, format, color=colored(sys.stdout), full=full))


def aside(text: str) -> None:
    """Text that is already laid out, and is not the command's data."""
    _write(sys.stderr, text)


def say(text: str, style: str = "") -> None:
    page = Page(colored(sys.stderr))
    for line in text.split("\n"):
        page.line(line.expandtabs(), style)
    _write(sys.stderr, str(page))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", "yellow")


def colored(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or _is_terminal(stream)


def progress() -> contextlib.AbstractContextManager[Progress]:
    """A bar on a terminal, and plain lines in a log."""
    return _bar() if _is_terminal(sys.stderr) and not os.environ.get("CI") else lines()


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:  # `| head` has seen enough; the exit code must still be the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextlib.contextmanager
def lines() -> Iterator[Progress]:
    started = last = time.monotonic()
    stage = None

    def report(step: Step) -> None:
        nonlocal stage, last
        now = time.monotonic()
        if step.stage != stage or now - last > _LINE_SECONDS or step.done == step.total:
            stage, last = step.stage, now
            count = f" {step.done}/{step.total}" if step.total else ""
            say(f"[{now - started:4.0f} s] {step.stage}{count} {step.detail}".rstrip())

    yield report


@contextlib.contextmanager
def _bar() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[detail]}", style="dim", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,  # drawing competes with the timings
    ) as bar:
        tasks: dict[str, bars.TaskID] = {}

        def report(step: Step) -> None:
            count = f"{step.done}/{step.total}" if step.total else ""
            detail = printable(step.detail)
            if step.stage not in tasks:
                for stage in list(tasks):
                    bar.remove_task(tasks.pop(stage))
                tasks[step.stage] = bar.add_task(
                    step.stage, total=step.total, count=count, detail=detail
                )
            bar.update(tasks[step.stage], completed=step.done, count=count, detail=detail)

        yield report
