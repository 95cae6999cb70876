"""The command line: a module for each command, which calls the public API and prints."""

import os
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

import icount
from icount.cli import (
    ab,
    baseline,
    bisect,
    capture,
    check,
    compare,
    console,
    doctor,
    explain,
    export,
    history,
    importing,
    listing,
    merge,
    report,
    run,
)
from icount.cli.options import grouped

_LONGEST_FAULT = 16_000
_JUDGING = ("threshold", "gate", "fail_on", "accept")

app = typer.Typer(
    help="Did PyTorch, or code built on it, get slower, by how much, and where?",
    epilog="Exit codes: 0 passed, 1 a regression, 2 bad usage or input, 3 no answer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("list")(grouped(listing.command))
app.command("run")(grouped(run.command))
app.command("compare")(grouped(compare.command))
app.command("ab")(grouped(ab.command))
app.command("check")(grouped(check.command))
app.command("explain")(grouped(explain.command))
app.command("report")(grouped(report.command))
app.command("merge")(grouped(merge.command))
app.command("bisect")(grouped(bisect.command))
app.command("import")(grouped(importing.command))
app.command("capture")(grouped(capture.command))
app.command("export")(grouped(export.command))
app.command("doctor")(grouped(doctor.command))
app.add_typer(baseline.app, name="baseline")
app.add_typer(history.app, name="history")


def _print_version(wanted: bool) -> None:
    if wanted:
        console.emit(f"icount {version('icount-bench')}\n")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    # A project's settings are the defaults of the commands that take definitions or judge.
    command = context.invoked_subcommand
    if command in ("list", "run", "ab", "check", "bisect"):
        context.default_map = {command: dict(icount.load_settings().options)}
    elif command in ("compare", "report", "baseline"):
        judging = {k: v for k, v in icount.load_settings().options.items() if k in _JUDGING}
        context.default_map = {
            "compare": judging,
            "report": judging,
            "baseline": {"update": judging},
        }


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit 1 means a regression, so nothing else may end in it, as a Python traceback would."""
    # A cancelled CI job gets SIGTERM. Like Ctrl-C, it should keep the results and end the workers.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with console.logged():
            app(args=arguments, prog_name="icount")
    except icount.IcountError as error:
        console.say(f"error: {error}", "red")
        sys.exit(error.exit_code)
    except Exception as error:
        if not isinstance(error, OSError) or error.errno is None:
            console.say(traceback.format_exc()[-_LONGEST_FAULT:] + "This is a fault in icount.")
        else:
            console.say(f"error: {os.strerror(error.errno)}: {error.filename or error}", "red")
        sys.exit(3)
    finally:
        signal.signal(signal.SIGTERM, previous)
    sys.exit(0)
