from pathlib import Path
from typing import Annotated, Literal

import typer

import icount
from icount.cli import console
from icount.cli.options import Across, AllMetrics, Judging, Thresholds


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
    gate: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="As for `compare`.")
    ] = None,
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
        Literal["png", "svg"] | None, typer.Option(help="For --plots. Default: png.")
    ] = None,
    full: AllMetrics = False,
) -> None:
    """Write one HTML file that works offline. Exits 0 once written, whatever the verdicts."""
    judging = {"--threshold": threshold, "--gate": gate, "--fail-on": fail_on, "--accept": accept}
    for option, given in judging.items():
        if given and against is None and not within.across:
            raise icount.InputError(f"{option} judges a comparison: add --against OLD")
    if within.across and against is not None:
        raise icount.InputError("--across compares the cases within a run: leave out --against")
    if plot_format and plots is None:
        raise icount.InputError("--plot-format is for saved plots: add --plots DIR")
    icount.check_output(output, inputs=filter(None, (run, against)))
    rules = Judging(threshold, gate, fail_on, accept)
    subject: icount.Run | icount.Comparison
    if against is not None:
        subject = icount.compare_runs(against, run, **rules.keywords())
    else:
        subject = within.compare(run, rules) if within.across else icount.load_run(run)
    console.warn(subject.warnings)
    written = icount.write_report(
        subject, output, plots=plots, plot_format=plot_format or "png", full=full
    )
    if plots is not None and len(written) == 1:
        console.warn([f"nothing could be plotted, so nothing was saved in {plots}"])
    console.say(f"Wrote {', '.join(map(str, written))}.")
