"""Data goes to stdout; progress, warnings and errors to stderr."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO, TypeVar

import typer

import icount
from icount.report.columns import Page
from icount.report.wording import printable

Progress = Callable[[icount.Step], None]

_T = TypeVar("_T")
_LINE_SECONDS = 15.0
_LEVELS = {logging.WARNING: ("warning: ", "yellow"), logging.ERROR: ("error: ", "red")}


def emit(text: str) -> None:
    _write(sys.stdout, text)


def show(subject: Any, format: icount.Format = "table", full: bool = False) -> None:
    """Print a result, after any warnings that it has."""
    warn(getattr(subject, "warnings", ()))
    emit(icount.render(subject, format, color=colored(sys.stdout), full=full))


def measure_and_show(measure: Callable[[Progress], _T], show: Callable[[_T], None]) -> _T:
    """After Ctrl-C, or a file that could not be written, it shows what there is and then ends."""
    try:
        with progress() as report:
            result = measure(report)
    except (icount.Interrupted, icount.IcountError) as stop:
        if stop.result is not None:
            show(stop.result)
        if isinstance(stop, icount.Interrupted):
            raise typer.Exit(stop.exit_code) from None
        raise
    show(result)
    return result


def aside(subject: Any, full: bool) -> None:
    """Print a table that is not the command's data."""
    warn(subject.warnings)
    _write(sys.stderr, icount.render(subject, color=colored(sys.stderr), full=full))


def say(text: str, style: str = "") -> None:
    page = Page(colored(sys.stderr))
    for line in text.split("\n"):
        page.line(line.expandtabs(), style)
    _write(sys.stderr, str(page))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}", "yellow")


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix, style = _LEVELS.get(record.levelno, ("", ""))
        say(prefix + record.getMessage(), style)


@contextlib.contextmanager
def logged() -> Iterator[None]:
    """Print what the API logs."""
    logger, printer = logging.getLogger("icount"), _Printer()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)
        logger.setLevel(level)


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

    def report(step: icount.Step) -> None:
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

        def report(step: icount.Step) -> None:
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
