from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import icount
from harness import RECORDED, cli, result, run_of, saved
from icount.results.environment import Counting, Environment
from icount.results.run import Note
from icount.workflows.baselines.update import update_baseline

FILE = Path("perf.baseline")


def figures(metric="instructions"):
    return {case.id: case.figure(metric) for case in icount.load_run(FILE).cases}


def update(*results, only=(), **options):
    return update_baseline(FILE, run_of(*results), only=only, **options)


def machine(arch="x86_64", libc="glibc 2.36", pricing="1"):
    counting = Counting(engine="fork", pricing=pricing, dispatch="AVX2")
    return Environment(arch=arch, libc=libc, counting=counting)


def test_the_table_has_old_each_run_the_mean_and_the_speed_up():
    update(result("a", 300), result("same", 50))
    runs = [saved(f"{n}.json", result("a", n), result("same", 50)) for n in (200, 201, 205)]
    outcome = cli("baseline", "update", FILE, *runs)
    assert (outcome.code, figures()) == (0, {"a": 202, "same": 50})
    assert outcome.out.splitlines() == [
        "| case | verdict  | old | run 1 | run 2 | run 3 | mean |  change | speed-up |",
        "| :--- | :------- | --: | ----: | ----: | ----: | ---: | ------: | -------: |",
        "| `a`  | improved | 300 |   200 |   201 |   205 |  202 | -32.67% |    1.49x |",
    ]
    assert "Changed 1 row of perf.baseline. Left as they are: 1 unchanged." in outcome.err
    assert icount.load_run(FILE)["a"].instructions.spread == 5


def test_no_id_breaks_the_table():
    out = cli("baseline", "update", FILE, saved("r.json", result("`a`|<b>\n", 1))).out
    html = MarkdownIt("commonmark").enable("table").render(out)
    assert "<code>`a`|&lt;b&gt;\\n</code>" in html
    assert html.count("<td") == 3


def test_noisy_times_and_small_moves_leave_the_file_untouched():
    update(result("a", 1000, ns=50))
    before = FILE.stat()
    assert update(result("a", 1009, ns=80)).left == {"unchanged": 1}
    assert (FILE.stat().st_ino, figures(), figures("time")) == (
        before.st_ino,
        {"a": 1000},
        {"a": None},
    )


def test_small_moves_add_up_against_the_figure_that_was_kept():
    update(result("a", 1000))
    changed = [bool(update(result("a", count)).rows) for count in (1004, 1008, 1012)]
    assert (changed, figures()) == ([False, False, True], {"a": 1012})


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ([], {"scale[n=4]", "scale[n=64]", "train", "total", "fresh"}),
        (["--only", "improved"], {"total"}),
        (["--only", "improved,added"], {"total", "fresh"}),
        (["--only", "regressed", "--threshold", "2%"], {"scale[n=4]", "scale[n=64]"}),
        (["-k", "scale", "-k", "tr*"], {"scale[n=4]", "scale[n=64]", "train"}),
        (["--dry-run"], set()),
    ],
)
def test_options_choose_the_rows(base, b, options, changed):
    before = figures()
    assert cli("baseline", "update", base, RECORDED / "b.json", *options).code == 0
    assert figures() == before | {id: b[id].instructions.per_call for id in changed}


def test_a_dry_run_prints_the_same_table_and_creates_nothing():
    dry = cli("baseline", "update", "new/x", RECORDED / "b.json", "--dry-run")
    assert not Path("new").exists()
    assert "Would change 6 rows" in dry.err
    assert dry.out == cli("baseline", "update", "new/x", RECORDED / "b.json").out


def test_only_unchanged_takes_the_small_moves():
    update(result("a", 1000), result("b", 1000))
    done = update(result("a", 1001), result("b", 1000), only="unchanged")
    assert ([row.id for row in done.rows], figures()) == (["a"], {"a": 1001, "b": 1000})


def test_a_failure_in_any_run_is_never_stored():
    update(result("a", 100), result("b", 100))
    good = saved("1.json", result("a", 200), result("b", 200), result("c", 1))
    bad = saved("2.json", result("a", 200), *(result(id, status="failed") for id in "bc"))
    outcome = cli("baseline", "update", FILE, good, bad)
    assert (outcome.code, figures()) == (3, {"a": 200, "b": 100})
    assert "2 cases not stored, having failed: b, c" in outcome.err


def test_runs_without_a_measurement_make_no_file():
    assert update(result("a", status="skipped")).exit_code == 3
    assert not FILE.exists()


def test_rows_are_dropped_only_on_request():
    update(*(result(id, 100) for id in ("a", "gone", "gone[n=1]", "skipped")))
    partial = result("a", 200), result("skipped", status="skipped")
    assert update(*partial).left == {"removed": 2, "skipped": 1}
    update(*partial, only="removed", patterns="gone")
    assert figures().keys() == {"a", "gone[n=1]", "skipped"}
    update(*partial, only="removed")
    assert figures().keys() == {"a", "skipped"}


def test_renames_carry_the_figure():
    update(result("plus", 1000), result("Big Mul", 1000), result("minus", 1000))
    done = update(
        result("add", 1005, aliases=["plus"]),
        result("bigmul", 1000),
        result("sub", 2000, aliases=["minus"]),
    )
    assert figures() == {"add": 1000, "bigmul": 1000, "sub": 2000}
    assert [row.change for row in done.rows] == ["renamed", "renamed", "regressed"]


def test_an_edited_definition_replaces_the_whole_row_and_claims_no_speed_up():
    update(result("a", 100, ns=5, definition="1"), gate="both")
    outcome = cli("baseline", "update", FILE, saved("r.json", result("a", 50, definition="2")))
    assert (figures(), figures("time")) == ({"a": 50}, {"a": None})
    assert "| edited" in outcome.out
    assert "speed-up" not in outcome.out


@pytest.mark.parametrize(
    "code", ["child_process", "busy_thread", "background_thread", "drift", "below_resolution"]
)
@pytest.mark.parametrize("gate", ["counts", "time"])
def test_a_note_has_the_same_effect_from_a_baseline_as_from_a_run(code, gate):
    notes = [Note(code=code, text="look out")]
    old = run_of(result("a", 100, ns=100, notes=notes))
    update_baseline(FILE, old, gate=gate)
    for new in (run_of(result("a", 100, ns=100)), run_of(result("a", 50, ns=50, notes=notes))):
        found = [icount.compare_runs(x, new, gate=gate, threshold="5%") for x in (old, FILE)]
        assert found[0]["a"].verdict == found[1]["a"].verdict


def test_a_note_that_no_longer_applies_is_cleared():
    update(result("a", 100, notes=[Note(code="busy_thread", text="look out")]))
    update(result("a", 100, notes=[Note(code="unsettled", text="noisy")]))
    assert "note" not in FILE.read_text()


def test_a_metric_is_added_on_request_and_outlives_runs_without_it():
    update(result("a", 1000))
    assert update(result("a", ns=50)).exit_code == 3
    update(result("a", 1005, ns=50), gate="both")
    assert (figures(), figures("time")) == ({"a": 1000}, {"a": 50})
    update(result("a", 2000))
    assert (figures(), figures("time")) == ({"a": 2000}, {"a": 50})


def test_times_stay_within_their_threshold_or_their_scatter():
    update(result("a", ns=100))
    assert not update(result("a", ns=108), threshold="time=10%").rows
    assert not update_baseline(FILE, [run_of(result("a", ns=ns)) for ns in (95, 106, 115)]).rows
    assert "may be noise" in update(result("a", ns=108)).warnings[0]
    assert figures("time") == {"a": 108}


@pytest.mark.parametrize("other", [machine(arch="aarch64"), machine(pricing="3")])
def test_incomparable_environments_never_share_a_file(other):
    runs = [run_of(result("a", 1), environment=place) for place in (machine(), other)]
    with pytest.raises(icount.InputError, match="run 1 and run 2 cannot be averaged"):
        update_baseline(FILE, runs)
    update_baseline(FILE, runs[0])
    with pytest.raises(icount.InputError, match=r"cannot share a file.*start it afresh"):
        update_baseline(FILE, runs[1])


def test_another_libc_is_named_only_once_every_row_is_measured_under_it():
    update_baseline(FILE, run_of(result("a", 1000), result("b", 1000), environment=machine()))
    newer = machine(libc="glibc 2.40")
    done = update_baseline(FILE, run_of(result("a", 2000), environment=newer))
    assert "libc differs" in done.warnings[0]
    assert icount.load_run(FILE).environment.libc == "glibc 2.36"
    update_baseline(FILE, run_of(result("a", 2000), result("b", 1001), environment=newer))
    assert icount.load_run(FILE).environment.libc == "glibc 2.40"
    assert figures() == {"a": 2000, "b": 1001}


def test_runs_of_different_definitions_are_not_averaged():
    runs = [run_of(result("a", 1, definition=text)) for text in "12"]
    with pytest.raises(icount.InputError, match="definition of 'a' was edited between them"):
        update_baseline(FILE, runs)


def test_both_sides_of_an_ab_get_a_warning(a, b):
    assert any("both sides" in text for text in update_baseline(FILE, [a, b]).warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "failed"], "a failure is never stored"),
        (["--only", "better"], "use regressed, inconclusive"),
        (["-k", "nope"], "-k 'nope' selects no case"),
        (["--threshold", "5"], "has no unit"),
        (["missing.json"], "missing.json: No such file"),
    ],
)
def test_bad_usage_writes_nothing(base, options, message):
    before = base.read_bytes()
    outcome = cli("baseline", "update", base, RECORDED / "b.json", *options)
    assert (outcome.code, base.read_bytes()) == (2, before)
    assert message in outcome.err


@pytest.mark.parametrize(
    "content",
    [
        run_of(result("a", 1)).to_json().encode(),
        b"a,instruction_count,100,0.015\n",
        b"\xff\x00\x80",
    ],
    ids=["run", "pr_time", "binary"],
)
def test_any_other_file_is_refused_untouched(content):
    FILE.write_bytes(content)
    outcome = cli("baseline", "update", FILE, RECORDED / "b.json")
    assert (outcome.code, FILE.read_bytes()) == (2, content)
    assert "neither a baseline nor an operator-benchmark CSV" in outcome.err
