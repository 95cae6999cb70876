from pathlib import Path
from typing import Annotated

import typer

import icount
from icount.cli import console
from icount.cli.across import Across
from icount.cli.options import Judging, Thresholds
from icount.compare.policy import Gate
from icount.errors import InputError
from icount.report.rendering import PlotFormat, write_report
from icount.results.outputs import check_replaceable


def command(
    run: Annotated[str, typer.Argument(metavar="RUN", help="The results to show.")],
    within: Across,
    against: Annotated[
        str | None, typer.Option(metavar="OLD", help="Judge them against these.")
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    threshold: Thresholds = None,
    gate: Annotated[Gate | None, typer.Option(help="As for `compare`.")] = None,
    fail_on: Annotated[
        list[str] | None, typer.Option(metavar="VERDICT", help="As for `compare`.")
    ] = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="As for `compare`.")
    ] = None,
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each plot in this folder.")
    ] = None,
    plot_format: Annotated[
        PlotFormat | None, typer.Option(help="For --plots. Default: png.")
    ] = None,
) -> None:
    """Write one HTML file that works offline. Exits 0 once written, whatever the verdicts."""
    judging = {"--threshold": threshold, "--gate": gate, "--fail-on": fail_on, "--accept": accept}
    for option, given in judging.items():
        if given and against is None and not within.across:
            raise InputError(f"{option} judges a comparison: add --against OLD")
    if within.across and against is not None:
        raise InputError("--across compares the cases within a run: leave out --against")
    if plot_format and plots is None:
        raise InputError("--plot-format is for saved plots: add --plots DIR")
    check_replaceable(output, filter(None, (run, against)))
    rules = Judging(threshold, gate, fail_on, accept)
    subject: icount.Run | icount.Comparison
    if against is not None:
        subject = rules.compare(against, run)
    else:
        subject = within.compare(run, rules) if within.across else icount.load_run(run)
    console.warn(subject.warnings)
    written = write_report(subject, output, plots=plots, plot_format=plot_format or "png")
    if plots is not None and len(written) == 1:
        console.warn([f"nothing could be plotted, so nothing was saved in {plots}"])
    console.say(f"Wrote {', '.join(map(str, written))}.")
