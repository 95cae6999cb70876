import matplotlib
import pytest

from harness import result, run_of
from icount import InputError, compare_runs, explain
from icount.report.case_views import case_views
from icount.report.plots.figures import figure_bytes, save_figure
from icount.report.plots.selection import plots_of
from icount.results.run import Process, Result, Timing


def view(subject, name):
    return next(found for found in case_views(subject) if found.name == name)


def total(node, side):
    _, own, _, children = node
    return own[side] + sum(total(child, side) for child in children)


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


def test_the_breakdown_agrees_with_explain(recorded):
    case, breakdown = recorded["train"], view(recorded, "train").breakdown
    for side, name in enumerate(("old", "new")):
        count = getattr(case.instructions, name)
        assert total(breakdown.tree, side) == pytest.approx(count, abs=0.5)
        assert sum(breakdown.components[name].values()) == pytest.approx(count)
    for by, top in (("op", breakdown.operators), ("function", breakdown.functions)):
        rows = explain(recorded.new, "train", against=recorded.old, by=by).rows
        assert [(t.name, t.delta) for t in top[:3]] == [(r.name, r.delta) for r in rows[:3]]


def test_counts_that_cannot_be_compared_are_not_shown_as_a_difference(recorded):
    edited = recorded.new["train"].model_copy(update={"definition": "edited"})
    breakdown = view(compare_runs(run_of(recorded.old["train"]), run_of(edited)), "train").breakdown
    assert list(breakdown.components) == ["new"]
    assert not breakdown.changed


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
