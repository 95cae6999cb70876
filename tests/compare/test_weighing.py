"""One verdict from every metric, in a comparison, against a baseline and in a history."""

import pytest

import icount
from calls import STEADY, adjusted, call, counted, interleaved, released, waiting
from icount.metrics import METRICS
from icount.results.run import Count

WORK = STEADY["instructions"]
CHEAPER = {"instructions": WORK * 0.8}
LONG = {"instructions": WORK * 100}
DEARER = {"instructions": WORK * 1.2}


def beyond(metric):
    row = METRICS[metric]
    return {metric: STEADY[metric] * (1 + 2 * row.threshold.fraction) + 2 * row.floor}


def worth(metric, share):
    return {metric: share * WORK / METRICS[metric].price}


def sleeping(ns, spread=160_000):
    return {"waits": waiting(1, ns * 4 / WORK), "sleep_ns": {"per_call": ns, "spread": spread}}


SLEEP = {"waits": waiting(1, 90)}
LEAK = {"kept_bytes": 36_864}
CHANGES = {
    "a sleep": ({}, SLEEP, "regressed"),
    "an fsync": ({}, {"waits": waiting(2.8, 4, spread=0.4)}, "regressed"),
    "a rare long wait": ({}, {"waits": waiting(0.01, 0.9)}, "regressed"),
    "a rare short wait": ({}, {"waits": waiting(0.01, 0.002)}, "unchanged"),
    "longer waits": ({"waits": waiting(1, 2)}, SLEEP, "inconclusive"),
    "fewer and longer waits": ({"waits": waiting(4, 2)}, SLEEP, "inconclusive"),
    "longer waits that stay short": (
        {"waits": waiting(1, 0.01)},
        {"waits": waiting(1, 0.1)},
        "unchanged",
    ),
    "less work beside one sleep": (
        SLEEP,
        {"instructions": WORK / 5, "waits": waiting(1, 450)},
        "improved",
    ),
    "a longer sleep": (sleeping(160_000), sleeping(1_060_000), "regressed"),
    "a shorter sleep": (sleeping(1_060_000), sleeping(160_000), "improved"),
    "a sleep that woke late": (sleeping(160_000), sleeping(400_000), "inconclusive"),
    "a larger write": ({"io_bytes": 4096}, {"io_bytes": 4 << 20}, "regressed"),
    "a longer line of a log": ({"io_bytes": 80}, {"io_bytes": 800}, "unchanged"),
    "a read that may be dear": ({"io_bytes": 64}, {"io_bytes": 8192}, "inconclusive"),
    "that read in a long call": (LONG | {"io_bytes": 64}, LONG | {"io_bytes": 8192}, "unchanged"),
    "that read in place of more work": ({}, CHEAPER | {"io_bytes": 2048}, "improved"),
    "a read that varies": ({}, {"io_bytes": {"per_call": 8192, "spread": 9e3}}, "unchanged"),
    "a smaller read": ({"io_bytes": 8192}, {"io_bytes": 64}, "unchanged"),
    "unbuffered writes": ({"io_calls": 1}, CHEAPER | {"io_calls": 100}, "regressed"),
    "cheap reads": ({}, worth("io_calls", 0.04), "unchanged"),
    "a file in place of work": ({}, CHEAPER | worth("io_bytes", 0.1), "inconclusive"),
    "dear faults": ({}, worth("page_faults", 0.5), "regressed"),
    "cheap faults": ({}, worth("page_faults", 0.04), "unchanged"),
    "scattered reads": ({}, beyond("cycles"), "regressed"),
    "a lazy table": ({}, beyond("first_call"), "regressed"),
    "a higher peak": ({}, beyond("peak_bytes"), "regressed"),
    "growth up to the floor": ({}, {"kept_bytes": METRICS["kept_bytes"].floor}, "unchanged"),
    "spread alone": ({}, {"kept_bytes": {"per_call": 1, "spread": 9e3}}, "unchanged"),
    "a rise within the spread": (
        {},
        {"kept_bytes": {"per_call": 8e3, "spread": 9e3}},
        "inconclusive",
    ),
    "a fall within the spread": ({"kept_bytes": {"per_call": 8e3, "spread": 9e3}}, {}, "unchanged"),
    "a cheaper first call": (beyond("first_call"), {}, "unchanged"),
    "a fixed leak": (LEAK, {}, "improved"),
    "a removed sleep": (SLEEP, {}, "improved"),
    "cheaper by a leak": ({}, CHEAPER | LEAK, "regressed"),
    "cheaper by a sleep": ({}, CHEAPER | SLEEP, "regressed"),
    "cheaper by a table": ({}, CHEAPER | beyond("first_call"), "inconclusive"),
    "cheaper by a peak": ({}, CHEAPER | beyond("peak_bytes"), "inconclusive"),
    "more work in fewer cycles": (beyond("cycles"), DEARER, "inconclusive"),
    "more work in fewer cycles, and a leak": (beyond("cycles"), DEARER | LEAK, "regressed"),
    "more work and no leak": (LEAK, DEARER, "regressed"),
    "a spent input": ({"note": "spent_input"}, {"note": "spent_input"}, "inconclusive"),
    "memoised": ({}, {"note": "memoised", "instructions": 90}, "inconclusive"),
    "an input that runs out": ({}, {"note": "runs_out", "waits": None}, "inconclusive"),
    "more work until it runs out": (
        {"note": "runs_out"},
        DEARER | {"note": "runs_out"},
        "regressed",
    ),
    "less work until it runs out": ({}, CHEAPER | {"note": "runs_out"}, "inconclusive"),
    "a removed cache": ({"note": "memoised", "instructions": 90}, {}, "regressed"),
    "more work beside a new child": ({}, DEARER | {"note": "child_process"}, "regressed"),
    "less work beside a new child": ({}, CHEAPER | {"note": "child_process"}, "inconclusive"),
    "more work and no child": ({"note": "child_process"}, DEARER, "inconclusive"),
    "less work beside a new thread": ({}, CHEAPER | {"note": "background_thread"}, "inconclusive"),
    "less work beside an old thread": (
        {"note": "background_thread"},
        CHEAPER | {"note": "background_thread"},
        "improved",
    ),
    "a dearer spent input": ({}, {"note": "spent_input"} | beyond("first_call"), "regressed"),
    **{
        f"{note} and {what}": (old | {"note": note}, new | {"note": note}, verdict)
        for note in ("child_process", "busy_thread", "clock", "spinning", "flush_to_zero")
        for what, old, new, verdict in (
            ("a gross count", {}, {"instructions": WORK * 30}, "inconclusive"),
            ("a fixed leak", LEAK, {}, "inconclusive"),
            ("a leak", {}, LEAK, "regressed"),
        )
    },
}


def judged(old, new, **options):
    return icount.compare_runs(counted(old), counted(new), **options)["a"]


@pytest.mark.parametrize(("old", "new", "verdict"), CHANGES.values(), ids=CHANGES)
def test_a_change_gets_one_verdict_everywhere(tmp_path, old, new, verdict):
    old, new = counted(call(**old)), counted(call(**new))
    assert icount.compare_runs(old, new)["a"].verdict == verdict
    icount.update_baseline(tmp_path / "f", old)
    assert icount.compare_runs(tmp_path / "f", new)["a"].verdict == verdict
    for commit, run in (("v1", old), ("v2", new)):
        icount.add_to_history(tmp_path / "h", run, commit=commit)
    assert icount.find_trends(tmp_path / "h")["a"].verdict == verdict


def test_settled_times_say_what_a_larger_read_costs():
    old = call(io_bytes=64, ns=30_000)
    assert judged(old, call(io_bytes=8192)).reason.endswith("time it with `icount ab`")
    for ns, verdict in ((30_000, "unchanged"), (46_000, "regressed")):
        new = call(io_bytes=8192, ns=ns)
        assert icount.compare_runs(*interleaved(old, new))["a"].verdict == verdict


def test_a_statement_that_never_starts_is_inconclusive_whatever_moved():
    old = call(note="never_started", ns=100)
    new = call(note="never_started", ns=900, **LEAK, **beyond("first_call"))
    assert icount.compare_runs(*interleaved(old, new))["a"].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("cycles", "threshold", "verdict"),
    [(1.2, "30%", "unchanged"), (2, "30%", "regressed"), (1.2, "30%,cycles=5%", "regressed")],
)
def test_cycles_that_follow_instructions_share_a_wider_threshold(
    tmp_path, cycles, threshold, verdict
):
    old, new = counted(call()), counted(call(**DEARER, cycles=STEADY["cycles"] * cycles))
    assert icount.compare_runs(old, new, threshold=threshold)["a"].verdict == verdict
    assert icount.compare_runs(old, new, threshold=threshold, gate="cycles").exit_code == 1
    icount.add_to_history(tmp_path / "h", old, commit="v1")
    assert icount.find_trends(tmp_path / "h", new, threshold=threshold)["a"].verdict == verdict


def test_notes_bear_on_the_earlier_steps_of_a_history(tmp_path):
    series = [
        call(),
        call(**CHEAPER, note="background_thread"),
        call(**DEARER, note="child_process"),
        call(instructions=10, note="child_process"),
        call(),
    ]
    for number, case in enumerate(series):
        icount.add_to_history(tmp_path / "h", counted(case), commit=f"v{number}")
    trend = icount.find_trends(tmp_path / "h")["a"].instructions
    assert trend.values == (WORK, WORK * 0.8, WORK * 1.2, None, WORK)
    verdicts = [point.verdict for point in trend.change_points]
    assert verdicts == ["inconclusive", "regressed", "inconclusive"]


def test_native_metrics_alone_give_no_answer():
    run = counted(call(note="child_process"))
    assert icount.compare_runs(run, run).exit_code == 3


def test_a_trade_off_gives_both_figures_and_a_gate_settles_it():
    old, new = call(), call(**CHEAPER, first_call=5e7)
    assert "instructions -20.0%, against first_call from 900,000 to 50,000,000" in (
        judged(old, new).reason
    )
    assert judged(old, new, gate="instructions").verdict == "improved"
    assert judged(old, new, gate="first_call").verdict == "regressed"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ({}, DEARER | {"ns": 700}, "inconclusive"),
        ({}, DEARER | LEAK | {"ns": 700}, "regressed"),
        (beyond("cycles"), DEARER | {"ns": 1200}, "regressed"),
        ({}, CHEAPER | beyond("peak_bytes") | {"ns": 1200}, "regressed"),
        ({"waits": waiting(1, 2)}, SLEEP | {"ns": 1001}, "unchanged"),
        ({"note": "drift"}, {"note": "drift", "ns": 90_000}, "regressed"),
        ({"note": "clock"}, {"note": "clock", "ns": 1001}, "unchanged"),
    ],
)
def test_what_settled_times_add(old, new, verdict):
    runs = interleaved(call(ns=1000, **old), call(**new))
    assert icount.compare_runs(*runs)["a"].verdict == verdict


@pytest.mark.parametrize("note", [None, "drift"])
@pytest.mark.parametrize(
    ("cpu", "settled", "verdict"),
    [("x", True, "regressed"), ("x", False, "inconclusive"), ("y", True, "inconclusive")],
)
def test_a_gross_time_from_a_separate_run_is_never_cleared(tmp_path, note, cpu, settled, verdict):
    old = counted(call(ns=1000, note=note), cpu="x")
    new = counted(call(ns=3100, settled=settled, note=note, **CHEAPER), cpu=cpu)
    icount.update_baseline(tmp_path / "f", old, gate="both")
    for side in (old, tmp_path / "f"):
        assert icount.compare_runs(side, new)["a"].verdict == verdict
    assert icount.compare_runs(old, new, gate="counts")["a"].verdict == "improved"
    icount.add_to_history(tmp_path / "h", old, commit="v1")
    assert icount.find_trends(tmp_path / "h", new)["a"].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("ns", "gate", "ending"),
    [(1000, None, "not counted"), (1000, "counts", "--gate both"), (None, None, "--measure both")],
)
def test_advice_after_an_ab_names_only_what_was_not_done(ns, gate, ending):
    case = call(note="child_process", ns=ns)
    found = icount.compare_runs(*interleaved(case, case), gate=gate)["a"]
    (said,) = (text for text in (found.reason, *found.notes) if "child" in text)
    assert said.endswith(ending)


@pytest.mark.parametrize(
    ("new", "shown"),
    [
        (DEARER | {"cycles": STEADY["cycles"] * 1.2}, []),
        ({"instructions": WORK * 9, "cycles": 4e6, "first_call": 3.3e6}, []),
        (DEARER | {"cycles": STEADY["cycles"] * 3}, ["cycles"]),
        (SLEEP, ["waits"]),
        ({"note": "busy_thread", "cycles": 9e9}, []),
    ],
)
def test_a_further_metric_is_shown_only_where_it_says_something_new(tmp_path, new, shown):
    old, new = counted(call()), counted(call(**new))
    icount.add_to_history(tmp_path / "h", old, commit="v1")
    assert (
        list(icount.find_trends(tmp_path / "h", new)["a"].shown.keys() - {"instructions"}) == shown
    )
    for format in ("table", "markdown"):
        text = icount.render(icount.compare_runs(old, new), format)
        assert [name for name in list(STEADY)[1:] if name in text] == shown


def test_operators_are_blamed_only_where_instructions_explain_the_verdict(tmp_path):
    def case(own, waits):
        path = tmp_path / f"{own} {waits}"
        path.write_text(
            f"icount baseline 2\ncase a\n instructions {own}\n waits {waits}\n operators\n"
            f"  aten::add 1x {own}\nend\n"
        )
        return path

    assert not icount.compare_runs(case(1000, 0), case(1005, 1))["a"].causes
    assert icount.compare_runs(case(1000, 0), case(1500, 0))["a"].causes


def test_the_first_pricing_version_still_gates_plain_cases(tmp_path):
    old = counted(released(), released("b"), pricing="1")
    new = counted(call(**DEARER), call("b", instructions=adjusted(WORK)))
    comparison = icount.compare_runs(old, new)
    assert (comparison["a"].verdict, comparison["b"].comparable) == ("regressed", False)
    assert not icount.compare_runs(new, old)["b"].comparable
    outdated, lacking = comparison.warnings
    assert outdated.endswith("`icount baseline update`: b")
    assert "without cycles, first_call" in lacking
    icount.add_to_history(tmp_path / "h", old, commit="v1")
    trends = icount.find_trends(tmp_path / "h", new)
    assert [len(trends[id].instructions.breaks) for id in "ab"] == [0, 1]
    assert trends["a"].verdict == "regressed"


def test_a_released_count_of_the_torch_engine_is_outdated_where_its_window_grew():
    old = counted(released(), released("b"), pricing="none")
    new = counted(call(), call("b", instructions=adjusted(WORK * 2)), pricing="none")
    comparison = icount.compare_runs(old, new)
    assert (comparison["a"].verdict, comparison["b"].outdated) == ("unchanged", True)
    assert icount.compare_runs(new, new)["b"].verdict == "unchanged"


def test_a_new_period_is_judged_between_counts_of_the_second_version():
    new = call(instructions=adjusted(WORK * 2))
    assert judged(call(), new).verdict == "regressed"
    assert "adjusted" not in Count(per_call=1, adjusted=[]).model_dump()
