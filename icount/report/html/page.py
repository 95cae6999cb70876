"""One HTML file that works offline, and its plots as pictures."""

import base64
import hashlib
import os
import re
from collections import Counter
from pathlib import Path

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from icount.compare.model import Comparison
from icount.errors import plural
from icount.files import write_atomically
from icount.metrics import METRICS
from icount.report import findings, wording
from icount.report.case_views import CaseView, Histogram, case_views
from icount.report.html import sides
from icount.report.plots import figures
from icount.report.plots.costs import COMPONENT_COLORS
from icount.report.plots.figures import SIDE_COLORS, figure_bytes, save_figure
from icount.report.plots.selection import Plot, plots_of
from icount.results.run import Run

_FOLDER = Path(__file__).with_name("templates")
_SCRIPTS = ("keys.js", "flame.js", "table.js")
_STYLES = ("page.css", "table.css", "case.css")
_FIRST_ROWS = 25
_THEMED = {
    figures.INK: "var(--ink)",
    figures.MUTED: "var(--muted)",
    figures.RULE: "var(--rule)",
    figures.BAND: "var(--band)",
    figures.PAPER: "var(--paper)",
    figures.VERDICT_COLORS["regressed"]: "var(--red)",
    figures.VERDICT_COLORS["improved"]: "var(--green)",
    SIDE_COLORS["new"]: "var(--link)",
}


def write_page(
    subject: Run | Comparison,
    path: str | os.PathLike[str],
    plots: str | os.PathLike[str] | None,
    plot_format: str,
    full: bool,
) -> list[Path]:
    views = case_views(subject)
    drawn = plots_of(views)
    write_atomically(path, _html(subject, views, drawn, full))
    written = [Path(path)]
    if plots is not None:
        for plot in drawn:
            written.append(Path(plots, f"{plot.name}.{plot_format}"))
            save_figure(plot.figure, written[-1])
    return written


def _html(subject: Run | Comparison, views: list[CaseView], plots: list[Plot], full: bool) -> str:
    comparison = subject if isinstance(subject, Comparison) else None
    runs = {"": subject} if isinstance(subject, Run) else {"old": subject.old, "new": subject.new}
    across = comparison and comparison.across
    if across:
        runs = {"": runs["new"]}
    metrics = findings.metrics(across) if full else findings.headlines(across)
    environments = [run.environment for run in runs.values()]
    tally = Counter(view.state for view in views)
    script = _inlined_files(_SCRIPTS)
    return (
        _templates()
        .get_template("report.html")
        .render(
            comparison=comparison,
            across=across,
            runs=runs,
            warnings=subject.warnings,
            views=views,
            tally=tally,
            metrics=[m for m in metrics if any(v.figure(m) is not None for v in views)],
            uncertain=_with_intervals(views),
            plots=plots,
            facts=sides.facts(environments),
            summary=sides.summary(environments[-1]),
            differences=sides.differences(environments[0], environments[-1]),
            first_rows=max(_FIRST_ROWS, tally["regressed"] + tally["failed"]),
            style=_inlined_files(_STYLES),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        wording=wording,
        findings=findings,
        plural=plural,
        all_metrics=METRICS,
        component_colors=COMPONENT_COLORS,
        side_colors=SIDE_COLORS,
    )
    templates.filters.update(svg=_inline_svg, prose=_prose, outline=_outline, signed=_signed)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def _inlined_files(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in names))


def _printable(value: object) -> object:
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return wording.lines_of(str(value)) if plain and not str(value).isprintable() else value


def _with_intervals(views: list[CaseView]) -> set[str]:
    changes = (item for view in views for item in view.changes.items())
    return {metric for metric, change in changes if wording.interval(change.low, change.high)}


def _inline_svg(figure: Figure) -> Markup:
    """Sized and coloured by the page, and without the ids that each plot would repeat."""
    text = figure_bytes(figure, "svg").decode()
    opening = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', text)
    assert opening is not None
    body = re.sub(r'<g id="[^"]*"', "<g", text[opening.end() :])
    body = re.sub(r"<style.*?</style>", "", body, flags=re.DOTALL)
    body = re.sub(r"<[^>]*>", lambda tag: _themed(tag[0]), body)
    return Markup(f"<svg {opening[1]}>{body}")


def _themed(tag: str) -> str:
    return re.sub("(?<=: )#[0-9a-f]{6}", lambda color: _THEMED.get(color[0], color[0]), tag)


def _prose(text: str) -> Markup:
    """icount's own messages put commands between backticks."""
    escaped = str(escape(wording.printable(text)))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def _signed(value: float, metric: str) -> str:
    """Empty where it rounds to nothing."""
    size = wording.figure(metric, abs(value))
    return "" if size == wording.figure(metric, 0) else ("+" if value > 0 else "-") + size


def _outline(histogram: Histogram) -> str:
    """A histogram as an SVG path: one unit wide for each bin, and 100 high."""
    return "M0 100" + "".join(f"V{100 - round(100 * h)}h1" for h in histogram.heights) + "V100z"
