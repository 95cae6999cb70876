from itertools import combinations

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.transforms import Bbox

from harness import result, run_of
from icount import InputError, compare_runs
from icount.report.case_views import case_views
from icount.report.plots.figures import figure_bytes, save_figure, styled
from icount.report.plots.selection import plots_of
from icount.results.run import Count, Process, Result, Timing


def view(subject, name):
    return next(found for found in case_views(subject) if found.name == name)


def test_the_forest_plot_draws_each_estimate_and_interval(recorded):
    found = view(recorded, "train")
    time = recorded["train"].time
    axes = plots_of([found])[0].figure.axes[1]
    ((low, _), (high, _)) = axes.collections[0].get_segments()[0]
    assert (low, axes.lines[0].get_xdata()[0], high) == (time.low, time.change, time.high)


def test_a_large_suite_is_plotted_by_its_largest_changes_either_way():
    old = run_of(*(result(f"c{n}", 1000) for n in range(200)))
    new = run_of(*(result(f"c{n}", 100 if n == 0 else 1000 + n) for n in range(200)))
    (plot,) = plots_of(case_views(compare_runs(old, new)))
    names = [text.get_text() for text in plot.figure.axes[0].get_yticklabels()]
    assert (len(names), plot.cases) == (plot.shown, 200)
    assert names[:3] == ["c0", "c199", "c198"]


def test_a_stray_block_is_counted_and_kept_off_the_axis():
    samples = [100.0 + n % 10 for n in range(200)] + [1e6]
    timing = Timing(median_ns=105.0, processes=[Process(samples_ns=samples)])
    found = view(run_of(Result(id="a", time=timing)), "a").distribution
    assert 99 < found.low < 100 < 109 < found.high < 110
    assert found.beyond == 1


def test_the_users_matplotlib_settings_neither_reach_a_plot_nor_are_lost():
    def drawn():
        return figure_bytes(plots_of(case_views(run_of(result("a_b", 5))))[0].figure, "svg")

    plain = drawn()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert drawn() == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_a_plot_is_saved_only_as_png_or_svg(tmp_path):
    (plot,) = plots_of(case_views(run_of(result("a", 5))))
    with pytest.raises(InputError, match=r"must end in \.png or \.svg"):
        save_figure(plot.figure, tmp_path / "plot.pdf")


def written_texts(figure, monkeypatch):
    """Each line of text that a drawing of it holds, with its box."""
    found = []

    def draw_text(renderer, gc, x, y, text, font, angle, ismath=False, mtext=None):
        width, height, descent = renderer.get_text_width_height_descent(text, font, False)
        if text.strip() and not angle:
            found.append((text, Bbox.from_bounds(x, y + descent - height, width, height)))

    monkeypatch.setattr(RendererAgg, "draw_text", draw_text)
    with styled():
        FigureCanvasAgg(figure).draw()
    return found


@pytest.mark.slow
def test_labels_neither_collide_nor_leave_the_figure(recorded, monkeypatch):
    def side(factors):
        return run_of(
            *(
                recorded.new["add"].model_copy(
                    update={
                        "id": f"WIDE_MODULE/conv2d[batch=64,channels={n},kernel=3,dtype=bfloat16]",
                        "instructions": recorded.new["add"].instructions.model_copy(
                            update={"per_call": 1e9 * factor}
                        ),
                        "peak_bytes": Count(per_call=1e6 * factor),
                    }
                )
                for n, factor in enumerate(factors)
            )
        )

    old, new = side([1, 1, 1, 1]), side([0.01, 1.02, 30, 50_000])
    plots = [*plots_of(case_views(compare_runs(old, new))), plots_of(case_views(new))[0]]
    assert [p.name for p in plots] == ["changes", "peak_bytes", "timings", "components", "costs"]
    for figure in (figure for plot in plots for figure in (plot.figure, plot.narrow)):
        texts = written_texts(figure, monkeypatch)
        assert any("channels=2," in text for text, _ in texts)
        assert [(a, b) for (a, x), (b, y) in combinations(texts, 2) if x.overlaps(y)] == []
        assert [
            t for t, box in texts if not all(figure.bbox.contains(*p) for p in box.corners())
        ] == []
