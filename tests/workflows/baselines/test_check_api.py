"""`icount.check`, which test_check.py reaches through the command."""

import shlex
from pathlib import Path

import pytest

import icount
from harness import RECORDED, cli, result, run_of

SUITE = RECORDED / "suite.yaml"


@pytest.mark.parametrize("format", ["json", "markdown", "junit", "csv"])
def test_it_renders_as_the_command_prints(base, replay, format):
    found = icount.check(
        SUITE, base, patterns="scale", threshold="2%", fail_on="added", output="r.json"
    )
    options = ["-k", "scale", "--threshold", "2%", "--fail-on", "added", "--format", format]
    outcome = cli("check", SUITE, "--baseline", base, "-o", "r.json", *options)
    assert (found.exit_code, icount.render(found, format)) == (1, outcome.out)
    assert outcome.code == 1


def test_its_advice_makes_it_pass(base, replay):
    found = icount.check(SUITE, base, output="run.json")
    assert isinstance(found, icount.Comparison)
    assert (found.exit_code, found["train"].verdict) == (1, "regressed")
    assert icount.load_run("run.json") == found.run
    for _, command in found.advice:
        assert cli(*shlex.split(command)[1:]).code == 0
    again = icount.check(SUITE, base)
    assert (again.exit_code, again.advice) == (0, ())


def test_cases_stand_for_their_definitions(base, replay):
    icount.update_baseline(base, run_of(result("gone", 1)))
    by_cases, by_file = icount.check(icount.load_cases(SUITE), base), icount.check([SUITE], base)
    assert by_cases.to_dict() == by_file.to_dict()
    assert by_cases["gone"].verdict == "removed"


def test_it_measures_what_decides_unless_it_is_told(a, replay):
    icount.update_baseline("both.baseline", a, gate="both")
    asked = [
        {},
        {"options": icount.Options(jobs=2)},
        {"gate": "instructions"},
        {"gate": "time"},
        {"gate": "instructions,time"},
        {"measure": "both"},
        {"options": icount.Options(measure="time")},
    ]
    for keywords in asked:
        icount.check(SUITE, "both.baseline", **keywords)
    assert replay.asked == ["both", "both", "counts", "time", "both", "both", "time"]


def test_ctrl_c_is_raised_with_the_verdicts_so_far(base, replay):
    replay.run = replay.run.model_copy(update={"complete": False})
    with pytest.raises(icount.Interrupted) as raised:
        icount.check(SUITE, base, output="run.json")
    found = raised.value.result
    assert (found["train"].verdict, found.advice) == ("regressed", ())
    assert not icount.load_run("run.json").complete


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threshold": "2"}, "has no unit"),
        ({"gate": "speed"}, "names no metric"),
        ({"fail_on": "slow"}, "is no verdict"),
        ({"tags": "absent"}, "no case has the tag"),
        ({"resume": True}, "needs the -o"),
        ({"output": Path("perf.baseline")}, "would replace the baseline"),
    ],
)
def test_a_mistake_is_refused_before_measuring(base, replay, keywords, message):
    with pytest.raises(icount.InputError, match=message):
        icount.check(SUITE, base, **keywords)
    assert replay.asked == []
