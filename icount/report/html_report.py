"""`write_report`: one HTML file that works offline, and its plots as pictures."""

import os
from pathlib import Path
from typing import Literal, get_args

from icount.compare.model import Comparison
from icount.errors import InputError
from icount.results.run import Run
from icount.results.writing import check_writable, write_atomically

PlotFormat = Literal["png", "svg"]


def write_report(
    subject: Run | Comparison,
    path: str | os.PathLike[str],
    *,
    plots: str | os.PathLike[str] | None = None,
    plot_format: PlotFormat = "png",
) -> list[Path]:
    """Write the page to `path`, and each plot into the folder `plots`. Returns those files."""
    if not isinstance(subject, Run | Comparison):
        raise InputError(
            f"a report is of a Run or a Comparison, not of a {type(subject).__name__}: "
            "see load_run and compare_runs"
        )
    if plot_format not in get_args(PlotFormat):
        raise InputError(f"plot_format must be png or svg, not '{plot_format}'")
    check_writable(path)
    if plots is not None:
        check_writable(Path(plots, f"components.{plot_format}"))

    # matplotlib takes longer to import than all the rest of icount.
    from icount.report.entries import entries_of
    from icount.report.figures import save_figure
    from icount.report.html_page import html_page
    from icount.report.plots import plots_of

    entries = entries_of(subject)
    drawn = plots_of(entries)
    write_atomically(path, html_page(subject, entries, drawn))
    written = [Path(path)]
    if plots is not None:
        for plot in drawn:
            written.append(Path(plots, f"{plot.name}.{plot_format}"))
            save_figure(plot.figure, written[-1])
    return written
