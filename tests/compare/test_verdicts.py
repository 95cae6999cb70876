"""Verdicts and exit codes, through the real command line."""

import pytest

import icount
from harness import cli, result, run_of, saved
from icount.results.run import Count, Note, Result


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, *options):
        files = saved(tmp_path / "old.json", *old), saved(tmp_path / "new.json", *new)
        return cli("compare", *files, "--format", "json", *options)

    return compare


def verdicts(outcome):
    return {case["id"]: case["verdict"] for case in outcome.json()["cases"]}


def failed(id):
    return Result(id=id, status="failed", reason="Traceback\nValueError: no")


@pytest.mark.parametrize(
    ("new", "options", "verdict", "code"),
    [
        (1000, [], "unchanged", 0),
        (1009, [], "unchanged", 0),
        (1011, [], "regressed", 1),
        (980, [], "improved", 0),
        (980, ["--fail-on", "improved"], "improved", 1),
        (1011, ["--threshold", "2%"], "unchanged", 0),
        (1011, ["--threshold", "time=5%"], "regressed", 1),
        (1011, ["--threshold", "20instr"], "unchanged", 0),
        (1021, ["--threshold", "20instr"], "regressed", 1),
        (775, ["--threshold", "1.3x"], "unchanged", 0),
        (765, ["--threshold", "1.3x"], "improved", 0),
        (2000, ["--accept", "a*"], "regressed", 0),
        (2000, ["--accept", "b*"], "regressed", 1),
    ],
)
def test_a_count_against_its_threshold(compare, new, options, verdict, code):
    outcome = compare([result("a", 1000)], [result("a", new)], *options)
    assert (verdicts(outcome), outcome.code) == ({"a": verdict}, code)
    assert outcome.json()["cases"][0]["instructions"]["change"] == pytest.approx(new / 1000 - 1)


def test_a_cases_own_threshold_outranks_the_command_lines(compare):
    new = [result("a", 1030, threshold="instructions=5%"), result("b", 1030)]
    outcome = compare([result("a", 1000), result("b", 1000)], new, "--threshold", "2%")
    assert verdicts(outcome) == {"a": "unchanged", "b": "regressed"}


@pytest.mark.parametrize("options", [["--threshold", "5"], ["--fail-on", "bad"], ["--gate", "x"]])
def test_a_bad_option_exits_2(compare, options):
    outcome = compare([result("a", 1)], [result("a", 1)], *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert options[1] in outcome.err


def test_a_rise_from_zero_is_a_regression_with_no_percentage(compare):
    outcome = compare([result("a", 0)], [result("a", 500)])
    assert outcome.code == 1
    assert outcome.json()["cases"][0]["instructions"]["change"] is None


def test_added_and_removed_cases_pass_unless_asked(compare):
    old, new = [result("a", 1), result("gone", 1)], [result("a", 1), result("fresh", 1)]
    assert verdicts(compare(old, new)) == {"a": "unchanged", "gone": "removed", "fresh": "added"}
    assert compare(old, new).code == 0
    assert compare(old, new, "--fail-on", "removed").code == 1


def test_nothing_in_common_is_no_answer(compare):
    assert compare([result("a", 1)], [result("b", 1)]).code == 3


def test_a_failure_is_no_answer_and_a_regression_outranks_it(compare):
    old = [result("a", 100), result("b", 100)]
    assert compare(old, [result("a", 100), failed("b")]).code == 3
    assert compare(old, [result("a", 100), failed("b")], "--accept", "b").code == 3
    assert compare(old, [result("a", 200), failed("b")]).code == 1


def test_a_case_that_fails_only_on_the_old_side_is_added_with_a_warning(compare):
    outcome = compare([result("a", 1), failed("b")], [result("a", 1), result("b", 1)])
    assert (verdicts(outcome)["b"], outcome.code) == ("added", 0)
    assert "failed on the old side" in outcome.err


def test_an_edited_definition_is_not_comparable(compare):
    outcome = compare([result("a", 100, definition="1")], [result("a", 200, definition="2")])
    assert outcome.code == 3
    assert outcome.json()["cases"][0]["instructions"]["change"] is None


def test_times_of_separate_runs_are_judged_only_against_a_given_threshold(compare):
    old, new = [result("a", ns=100)], [result("a", ns=200)]
    assert (verdicts(compare(old, new)), compare(old, new).code) == ({"a": "inconclusive"}, 3)
    assert "icount ab" in compare(old, new).json()["cases"][0]["reason"]
    judged = compare(old, new, "--threshold", "time=10%")
    assert judged.code == 1
    assert "threshold only" in judged.json()["cases"][0]["reason"]


def test_beside_counts_such_times_gate_only_when_asked(compare):
    old, new = [result("a", 100, 100)], [result("a", 100, 200)]
    assert compare(old, new, "--threshold", "5%").code == 0
    assert compare(old, new, "--threshold", "5%", "--gate", "both").code == 1


def test_three_new_runs_give_a_prediction_interval():
    news = [run_of(result("a", ns=ns)) for ns in (150, 151, 149, 150.5)]
    time = icount.compare_runs(run_of(result("a", ns=100)), news)["a"].time
    assert (time.verdict, time.method) == ("regressed", "prediction interval")
    assert time.low < 0.5 < time.high


def environment(**changes):
    counting = {"engine": "fork", "pricing": "1", "dispatch": "AVX2"}
    counting |= {key: changes.pop(key) for key in counting if key in changes}
    return {"arch": "x86_64", "libc": "glibc 2.36", "counting": counting, **changes}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"arch": "aarch64"}, 3),
        ({"dispatch": "DEFAULT"}, 3),
        ({"pricing": "3"}, 3),
        ({"libc": "glibc 2.40"}, 1),
    ],
)
def test_another_machine_bars_counts_or_warns(change, code):
    old = run_of(result("a", 100), environment=environment())
    comparison = icount.compare_runs(
        old, run_of(result("a", 200), environment=environment(**change))
    )
    assert comparison.exit_code == code
    assert bool(comparison.warnings) == (code == 1)


def test_a_count_that_varies_across_the_threshold_is_inconclusive():
    old, new = (
        run_of(Result(id="a", instructions=Count(per_call=n, spread=20.0)))
        for n in (1000.0, 1015.0)
    )
    assert icount.compare_runs(old, new)["a"].verdict == "inconclusive"


def test_a_rise_stands_though_a_child_process_hides_more():
    note = Note(code="child_process", text="a child works")
    new = run_of(result("a", 200, notes=[note]))
    assert icount.compare_runs(run_of(result("a", 100)), new).exit_code == 1


def test_an_interrupted_run_never_passes():
    whole, part = run_of(result("a", 100)), run_of(result("a", 100), complete=False)
    assert icount.compare_runs(whole, part).exit_code == 3


def test_aliases_and_spelling_carry_a_case_across_a_rename(compare):
    old = [result("before", 100), result("Add [n = 1]", 100)]
    new = [result("after", 200, aliases=["before"]), result("add[n=1]", 100)]
    outcome = compare(old, new)
    assert verdicts(outcome) == {"after": "regressed", "add[n=1]": "unchanged"}
    assert "ignoring letter case" in outcome.json()["cases"][1]["notes"][0]


def test_an_ambiguous_spelling_matches_nothing(compare):
    outcome = compare([result("AB", 1), result("Ab", 1)], [result("ab", 1)])
    assert sorted(verdicts(outcome).values()) == ["added", "removed", "removed"]


def test_a_threshold_that_left_the_definition_no_longer_applies(compare):
    old = [result("a", 100, threshold="50%", definition="1")]
    assert compare(old, [result("a", 130, definition="1")]).code == 1


def test_a_count_that_misses_work_stays_out_of_the_mean():
    moved = result("a", 10, notes=[Note(code="child_process", text="a child works")])
    old, new = run_of(result("a", 100), result("b", 100)), run_of(moved, result("b", 100))
    assert icount.compare_runs(old, new).to_dict()["overall"]["instructions"]["change"] == 0


def test_gating_on_both_metrics_warns_where_one_is_missing(compare):
    outcome = compare([result("a", 100)], [result("a", 100, 300)], "--gate", "both")
    assert "1 case judged by one metric" in outcome.err


def test_copies_of_one_run_are_no_repeats():
    comparison = icount.compare_runs(run_of(result("a", ns=100)), [run_of(result("a", ns=105))] * 3)
    assert comparison["a"].verdict == "inconclusive"
    assert comparison.warnings == ("a run that was given twice counts once",)


def test_repeats_whose_exact_counts_differ_get_a_warning():
    runs = [run_of(Result(id="a", instructions=Count(per_call=n, calls=2))) for n in (100.0, 120.0)]
    assert "cannot all be of one build" in icount.compare_runs(runs[0], runs).warnings[0]


def test_the_overall_mean_takes_the_old_weights_where_the_new_side_has_none(tmp_path):
    old = saved(tmp_path / "old.json", result("a", 100, weight=3.0), result("b", 100, weight=1.0))
    new = tmp_path / "new.baseline"
    new.write_text(
        "icount baseline 1\ncase a\n  instructions 100\ncase b\n  instructions 1600\nend\n"
    )
    overall = cli("compare", old, new, "--format", "json").json()["overall"]
    assert overall["instructions"]["change"] == pytest.approx(1.0)
