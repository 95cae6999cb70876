import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import icount
from harness import ROOT, result, run_of
from icount.profile import codec
from icount.profile.profile import Profile
from icount.results.baseline import format_baseline, is_baseline, parse_baseline
from icount.results.run import LARGEST, SMALLEST, Count, Result

FORMAT_1 = (ROOT / "tests/stored/baseline_1.baseline").read_text()


def stacks(case):
    profile = codec.decode(case.instructions.profile, case.id, functions=False)
    return profile.stacks, profile.repeats


def test_counts_and_operators_come_back_exactly(a, base):
    rows = icount.load_run(base).cases
    assert {row.id for row in rows} == {case.id for case in a.cases if case.status == "ok"}
    for row in rows:
        assert row.instructions.per_call == a[row.id].instructions.per_call
        assert stacks(row) == stacks(a[row.id])


def test_it_names_no_date_commit_path_or_torch(a, base):
    text, torch = base.read_text(), a.environment.torch
    for fact in (a.created[:10], torch.commit, torch.version, "/", a.environment.cpu):
        assert fact not in text


def test_the_order_of_the_run_does_not_matter(a):
    assert format_baseline(a) == format_baseline(a.model_copy(update={"cases": a.cases[::-1]}))


TRICKY = ["end", "case x", "<<<<<<< HEAD", "# x", '"', "a\r\nb", "\ufeff", "a\u2028b", "x 1x 2"]
COUNTS = st.just(0.0) | st.floats(SMALLEST, LARGEST)
NAMES = st.text(min_size=1) | st.sampled_from(TRICKY)


@settings(deadline=None, database=None, max_examples=50)
@given(NAMES, NAMES, COUNTS, st.integers(1, 5000), st.integers(1, 10**11))
def test_any_id_operator_and_count_survives(id, operator, count, calls, cost):
    tree = {(): [0, 7], (operator, "inner", operator): [cost % 97, cost]}
    profile = codec.encode(Profile({}, {}, {}, tree, calls))
    case = Result(id=id, instructions=Count(per_call=count, calls=calls, profile=profile))
    read = parse_baseline(format_baseline(run_of(case, result(id + "2", 1))), "f")[id]
    assert read.instructions.per_call == count
    assert stacks(read) == (tree, calls)


@pytest.mark.parametrize(
    "saved",
    [
        FORMAT_1.replace("\n", "\r\n").encode(),
        FORMAT_1.replace("\n", "\r").encode(),
        FORMAT_1.encode("utf-8-sig"),
        FORMAT_1.encode("utf-16"),
        FORMAT_1.replace("\n", " \t\n").encode(),
        FORMAT_1.replace("  ", "\t").encode(),
        FORMAT_1.replace("\n\n", "\n").rstrip().encode(),
        ("\n# ours\n" + FORMAT_1.replace("  raw", "  # why\n  raw")).encode(),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "trailing", "tabs", "no blanks", "comments"],
)
def test_what_editors_do_changes_nothing(saved):
    Path("f").write_bytes(saved)
    assert format_baseline(icount.load_run("f")) == FORMAT_1.replace("baseline 1", "baseline 2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("baseline 1", "baseline 3", "f has format 3.*upgrade icount"),
        ("\nend\n", "", "f:39: the file is cut off"),
        ("\nend\n", "\nend\ncase x\n", "f:42: nothing may follow"),
        ("20061.75", "20,061.75", "f:29: 'instructions' must be a plain number.*20,061.75"),
        ("20061.75", "-1", "f:29: 'instructions' must be a plain number"),
        ("20061.75", "nan", "f:29: 'instructions' must be a plain number"),
        ("20061.75", "1e999", "f:29: 'instructions' must be a plain number"),
        ("2450.5", "0", "f:17: 'time_ns' must be above zero"),
        ("calls 16", "calls 1.5", "f:31: 'calls' must be a whole number"),
        ("calls 16", "calls 16\n  calls 8", "f:32: 'calls' is given twice"),
        ("  raw", "  rwa", "f:30: unknown key 'rwa'"),
        ("  raw", "    raw", "f:30: this line is indented further"),
        ("  raw", "raw", "f:30: expected 'case ID'"),
        ("  time_ns 2450.5\n", "", "f:16: a case needs"),
        ("  instructions 91846.75\n", "", "f:22: 'spread' needs 'instructions'"),
        ("matmul[n=64,threads=2]", "scale[n=4]", "f:27: .* is already at line 20"),
        ('odd\\n"', "odd", "f:16: the case's id starts with a quote"),
        ("  arch x86_64", "  env FAST", "f:4: 'env' takes NAME=VALUE"),
        ("  calls 16", "  adjusted much", "'adjusted' takes any of period,"),
        ("  counting.pricing 1\n", "", "f:3: the environment lacks 'counting.pricing'"),
        (" a thread never came to rest", "", "f:25: a note needs a code and a text"),
        ("1x 278", "278", "f:36: expected an operator"),
        ("1x 278", "1x 1e308", "f:36: an operator's figures are too large"),
        ("aten::empty_strided", "aten::copy_", "f:39: .* appears twice"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, message):
    with pytest.raises(icount.InputError, match=message):
        parse_baseline(FORMAT_1.replace(old, new), "f")


def test_a_file_cut_off_anywhere_is_refused():
    for length in range(len(FORMAT_1) - 1):
        with pytest.raises(icount.InputError):
            parse_baseline(FORMAT_1[:length], "f")


@settings(deadline=None, database=None, max_examples=150)
@given(st.integers(0, len(FORMAT_1)), st.integers(0, 40), st.text(max_size=5) | NAMES)
def test_damage_is_refused_or_read_as_something_that_can_be_written(start, length, junk):
    run = None
    with contextlib.suppress(icount.InputError):
        run = parse_baseline(FORMAT_1[:start] + junk + FORMAT_1[start + length :], "f")
    if run:
        text = format_baseline(run)
        assert format_baseline(parse_baseline(text, "f")) == text


def test_other_files_are_no_baselines(a):
    assert is_baseline(f"<<<<<<< HEAD\n{FORMAT_1}")
    assert not any(map(is_baseline, ["", a.to_json(), "icount baseline update x y\n", "a,b\n"]))
