import os
import shlex
import subprocess
from pathlib import Path

import pytest

import icount
from harness import RECORDED, cli, result, run_of
from icount.workflows.baselines.update import update_baseline

SUITE = RECORDED / "suite.yaml"
ACCEPT, REFRESH, DROP = "To accept", "To refresh", "To drop"


def check(*options, suite=SUITE, baseline="perf.baseline"):
    return cli("check", suite, "--baseline", baseline, *options)


def verdicts(*options, **files):
    outcome = check("--format", "json", *options, **files)
    return {case["id"]: case["verdict"] for case in outcome.json()["cases"]}


def edited_suite(old, new):
    assert old in SUITE.read_text()
    Path("suite.yaml").write_text(SUITE.read_text().replace(old, new))
    return "suite.yaml"


def test_a_regression_shows_the_causes_that_the_whole_run_would(base, replay, a, b):
    outcome = check()
    assert (outcome.code, replay.asked) == (1, ["counts"])
    assert "from aten::clone +6,655 (+1 call)" in outcome.out
    for case in icount.compare_runs(base, b).cases:
        assert case.causes == icount.compare_runs(a, b, gate="counts")[case.id].causes


def test_accepting_then_refreshing_leaves_nothing_to_say(base, replay, paste):
    paste(check().out, ACCEPT)
    improved = check()
    assert improved.code == 0
    assert "1 improved, 1 added" in improved.out
    assert ACCEPT not in improved.out
    paste(improved.out, REFRESH)
    kept = set(Path("temp").iterdir())
    settled = check()
    assert settled.code == 0
    assert "baseline update" not in settled.out
    assert set(Path("temp").iterdir()) == kept


@pytest.mark.slow
@pytest.mark.parametrize("on_path", [True, False])
def test_the_command_works_in_a_shell_whatever_the_names(a, replay, monkeypatch, on_path):
    name = "-it's $a `b`.baseline"
    update_baseline(name, a)
    if not on_path:
        monkeypatch.setenv("PATH", os.defpath)
    lines = check("-o", "my run.json", "-k", "train", baseline=name).out.splitlines()
    assert "'my run.json'" in lines[-1]
    subprocess.run(lines[-1], shell=True, check=True, capture_output=True)
    assert check("-k", "train", baseline=name).code == 0


def test_the_command_accepts_under_the_same_threshold(base, replay, paste, a):
    paste(check("--threshold", "2%").out, ACCEPT)
    assert check("--threshold", "2%").code == 0
    assert icount.load_run(base)["train"].figure("instructions") == a["train"].instructions.per_call


def test_the_command_spares_what_accept_only_let_pass(base, replay, paste):
    paste(check("--accept", "scale").out, ACCEPT)
    assert (verdicts()["train"], verdicts()["scale[n=4]"]) == ("unchanged", "regressed")


def test_an_operator_benchmark_csv_is_checked_and_accepted(replay, paste):
    Path("b.csv").write_text("Case Name,Execution Time\nadd,1.0\ngone,1.0\n")
    outcome = check("--threshold", "1.3x", baseline="b.csv")
    assert (outcome.code, outcome.out.count("baseline update")) == (1, 1)
    paste(outcome.out, ACCEPT)
    assert check("--threshold", "1.3x", baseline="b.csv").code == 0


@pytest.mark.parametrize("format", ["json", "junit", "csv"])
def test_other_formats_keep_stdout_to_themselves(base, replay, paste, format):
    outcome = check("--format", format, "-o", "run.json")
    assert outcome.out == cli("compare", base, "run.json", "--format", format).out
    paste(outcome.err, ACCEPT)


def test_the_comment_holds_the_command_that_accepts_it(base, replay, paste):
    outcome = check("--format", "markdown", "-o", "run.json")
    command = next(line for line in outcome.err.splitlines() if "--only regressed" in line)
    assert f"```sh\n{command.strip()}\n```" in outcome.out
    paste(outcome.err, ACCEPT)


def test_unselected_cases_are_counted_and_not_removed(base, replay):
    outcome = check("-k", "add", "--fail-on", "removed", "--format", "json")
    assert (outcome.code, [case["id"] for case in outcome.json()["cases"]]) == (0, ["add"])
    assert "4 cases of the baseline" in outcome.json()["warnings"][0]


def test_dropping_under_a_selection_spares_the_unselected(base, replay, paste):
    update_baseline(base, run_of(result("add_gone", 1), result("other_gone", 1)))
    options = ["-k", "add*", "--fail-on", "removed"]
    assert verdicts(*options) == {"add_gone": "removed", "add": "unchanged"}
    before = {case.id for case in icount.load_run(base).cases}
    paste(check(*options).out, ACCEPT)
    assert {case.id for case in icount.load_run(base).cases} == before - {"add_gone"}


def test_a_tag_does_not_hide_a_case_that_left_the_suite(base, replay, paste):
    update_baseline(base, run_of(result("gone", 1)))
    suite = edited_suite("  add:\n", "  add:\n    tags: [short]\n")
    assert verdicts("--tag", "short", suite=suite) == {"gone": "removed", "add": "unchanged"}
    paste(check("--tag", "short", suite=suite).out, DROP)
    assert len(icount.load_run(base).cases) == 5


def test_an_alias_keeps_the_case_under_the_gate(base, replay, paste):
    suite = edited_suite("  add:\n", "  plus:\n    aliases: [add]\n")
    assert verdicts("-k", "plus", suite=suite) == {"plus": "unchanged"}
    paste(check("-k", "plus", suite=suite).out, REFRESH)
    assert "case plus\n" in base.read_text()
    assert "case add\n" not in base.read_text()


def test_a_gate_that_compared_nothing_does_not_pass(base, replay):
    outcome = check("-k", "fresh")
    assert outcome.code == 3
    assert "no case was measured on both sides" in outcome.out


def test_an_edited_definition_has_a_way_out(base, replay, paste):
    suite = edited_suite("  add:\n    stmt: x + x", "  add:\n    stmt: x + x + x")
    outcome = check("-k", "add", suite=suite)
    assert outcome.code == 3
    paste(outcome.out, "To store the edited")
    assert check("-k", "add", suite=suite).code == 0


@pytest.mark.slow
def test_another_architecture_has_a_way_out(base, replay):
    base.write_text(base.read_text().replace("x86_64", "aarch64"))
    outcome = check()
    assert outcome.code == 3
    assert "different architectures" in outcome.out
    subprocess.run(outcome.out.splitlines()[-1], shell=True, check=True, capture_output=True)
    assert check().code == 0


def test_a_failed_case_cannot_be_accepted(base, replay, a):
    update_baseline(base, replay.run)
    replay.run = a
    outcome = check("-k", "fresh", "-k", "add")
    assert outcome.code == 3
    assert "AttributeError" in outcome.out
    assert "baseline update" not in outcome.out


def test_an_interrupted_check_suggests_no_update(base, replay):
    replay.run = replay.run.model_copy(update={"complete": False})
    outcome = check()
    assert outcome.code == 130
    assert "baseline update" not in outcome.out


def test_a_baseline_of_times_is_checked_by_time(a, replay, paste):
    update_baseline("perf.baseline", a, gate="time")
    assert check().code == 3
    outcome = check("--threshold", "time=1%", "-k", "scale")
    assert (outcome.code, set(replay.asked)) == (1, {"time"})
    paste(outcome.out, ACCEPT)
    assert check("--threshold", "time=1%", "-k", "scale").code == 0


def test_a_run_serves_as_a_baseline_and_is_never_written(replay, a, paste):
    a.save("a.json")
    outcome = check(baseline="a.json")
    assert (outcome.code, replay.asked) == (1, ["both"])
    paste(outcome.out, "icount cannot update a.json")
    assert check(baseline="a.baseline").code == 0


def test_a_missing_baseline_comes_with_the_commands_that_make_it(replay):
    outcome = check()
    assert (outcome.code, replay.asked) == (2, [])
    for line in outcome.err.splitlines()[1:]:
        assert cli(*shlex.split(line)[1:]).code == 0
    assert check().code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no measurement"),
        ("icount baseline 1\nend\n", "holds no measurement"),
        ("icount baseline 1\n<<<<<<< HEAD\n", "perf.baseline:2: an unresolved merge conflict"),
    ],
)
def test_a_faulty_baseline_is_refused_before_measuring(replay, content, message):
    Path("perf.baseline").write_text(content)
    outcome = check()
    assert (outcome.code, replay.asked) == (2, [])
    assert message in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--measure", "time"], "holds no times"),
        (["--gate", "both"], "holds no times"),
        (["-o", "perf.baseline"], "would replace the baseline"),
        (["-o", "/dev/stdout"], "would mix the run"),
    ],
)
def test_bad_usage_is_refused_before_measuring(base, replay, options, message):
    outcome = check(*options)
    assert (outcome.code, replay.asked) == (2, [])
    assert message in outcome.err


def test_run_does_not_overwrite_a_baseline(base, replay):
    outcome = cli("run", SUITE, "-o", base)
    assert (outcome.code, replay.asked) == (2, [])
    assert "is a baseline" in outcome.err


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_gate_catches_and_accepts_a_real_regression(paste):
    Path("suite.yaml").write_text(
        "benchmarks:\n  copy:\n    setup: x = torch.ones(4)\n    stmt: x.clone()\n"
    )
    # Without an environment it suits any machine, and saves a second start of Valgrind.
    Path("perf.baseline").write_text(
        "icount baseline 1\ncase copy\n instructions 900\n operators\n  (python) 0x 900\nend\n"
    )
    outcome = check("--format", "json", "-o", "run.json", suite="suite.yaml")
    (case,) = outcome.json()["cases"]
    assert (outcome.code, case["verdict"], case["time"]) == (1, "regressed", None)
    assert case["causes"][0]["name"] == "aten::clone"
    paste(outcome.err, ACCEPT)
    assert cli("compare", "perf.baseline", "run.json", "--threshold", "0instr").code == 0
    assert icount.load_run("perf.baseline").environment.counting.engine == "fork"
