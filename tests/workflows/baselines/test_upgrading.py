"""Baselines of an earlier icount, further metrics in a baseline, and its `--env`."""

from pathlib import Path

import pytest

import icount
from calls import STEADY, adjusted, call, counted, released, waiting
from harness import RECORDED, cli
from icount.results.comparability import portable

NEW = counted(call(), call("b", instructions=adjusted(4e5)), call("c", instructions=adjusted(5e5)))


def check(*options):
    return cli("check", RECORDED / "suite.yaml", "--baseline", "perf.baseline", *options)


def pricing():
    return icount.load_run("f").environment.counting.pricing


@pytest.fixture
def first():
    icount.update_baseline("f", counted(*map(released, "abc"), pricing="1"))


def test_an_update_recounts_what_changed_and_adds_what_rows_lack(first):
    update = icount.update_baseline("f", NEW)
    assert [row.change for row in update.rows] == ["unchanged", "outdated", "outdated"]
    assert (pricing(), update.warnings) == ("2", ())
    assert list(icount.load_run("f")["a"].measurements) == list(STEADY)
    assert icount.compare_runs("f", NEW).tally["unchanged"] == 3
    assert not icount.update_baseline("f", NEW).rows


def test_a_row_that_was_passed_over_claims_no_later_version(first):
    icount.update_baseline("f", NEW, patterns=["a", "b"])
    later = counted(call(instructions=adjusted(9e5)), *NEW.cases[1:])
    found = icount.compare_runs("f", later)
    assert pricing() == "1"
    assert [found[id].verdict for id in "ab"] == ["regressed", "unchanged"]
    assert not found["c"].comparable
    icount.update_baseline("f", NEW, patterns="c")
    assert pricing() == "2"


def test_a_run_of_the_first_version_is_not_stored_under_the_second():
    icount.update_baseline("f", NEW)
    with pytest.raises(icount.InputError, match="pricing versions"):
        icount.update_baseline("f", counted(released(), pricing="1"))


def test_noise_in_a_further_metric_rewrites_no_row():
    icount.update_baseline("f", counted(call(waits=waiting(1.00012345, 90.123456))))
    assert "  waits 1 blocked 90.1\n" in Path("f").read_text()
    noisy = call(waits=waiting(1.1, 120), first_call=3e5, kept_bytes={"per_call": 90, "spread": 99})
    assert not icount.update_baseline("f", counted(noisy)).rows


def test_a_trade_off_is_stored():
    icount.update_baseline("f", counted(call()))
    assert icount.update_baseline("f", counted(call(instructions=9, first_call=9e9))).rows


def test_check_gives_the_command_for_the_rows_that_need_it(a, base, replay, paste):
    counting = a.environment.counting.model_copy(update={"pricing": "2"})
    count = a["add"].instructions.model_copy(update={"adjusted": ["garbage"]})
    cases = [replay.run["fresh"], a["add"].model_copy(update={"instructions": count})]
    environment = a.environment.model_copy(update={"counting": counting})
    replay.run = a.model_copy(update={"cases": cases, "environment": environment})
    outcome = check("-k", "add")
    assert outcome.code == 3
    paste(outcome.out, "To store the new counts")
    assert check("-k", "add").code == 0


def test_check_says_when_the_variables_differ(base, replay):
    assert "--env differs" not in check().err
    environment = replay.run.environment
    environment = environment.model_copy(update={"env": environment.env | {"FAST": "1"}})
    replay.run = replay.run.model_copy(update={"environment": environment})
    assert "FAST was not given and is 1" in check().err
    base.write_text("icount baseline 1\ncase add\n instructions 1\nend\n")
    assert "--env differs" not in check().err


def test_an_update_of_every_row_stores_the_new_variables():
    for value in "12":
        icount.update_baseline("f", counted(call(), env={"FAST": value}))
        assert icount.load_run("f").environment.env == {"FAST": value}


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("/home/me/my project:/opt/x", "...:..."),
        ("/usr/lib/libjemalloc.so.2", ".../libjemalloc.so.2"),
        ("cache=/tmp/x,fast=1", "cache=...,fast=1"),
        ("https://host/a", "https://host/a"),
        ("1/2", "1/2"),
    ],
)
def test_no_path_of_the_machine_is_stored(given, stored):
    assert portable({"X": given}) == portable({"X": stored}) == {"X": stored}
