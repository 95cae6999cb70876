"""Costs by Python function and line, and the line that gets the blame, under Valgrind."""

import re

import pytest

import icount
import pythons
from harness import ROOT
from icount.profile import codec
from icount.profile.python import by_function, by_line

pytestmark = pytest.mark.slow

SOURCE = (ROOT / "tests/data/guilty.py.txt").read_text().splitlines()
MARKED = re.compile(r"(.*?)(?:  # (old|new)(?:: (\w+))?)?")
SUITE = """
imports: [lib]
benchmarks:
  coroutine: {stmt: await lib.coroutine()}
  threaded: {setup: submit = lib.pool(), stmt: submit()}
  generated: {setup: made = lib.generated(), stmt: made()}
  cold: {cold: true, stmt: lib.cold()}
"""
PLAIN = """shifted copies oftener generator recursive called_back periodic leaks holds waits sleeps
writes misses lazy"""


def lines_of(side):
    """Each with the case that it is to blame for."""
    rows = (MARKED.fullmatch(line).groups() for line in SOURCE)
    return [(text, case) for text, only, case in rows if only in (None, side)]


GUILTY = {case: number for number, (_, case) in enumerate(lines_of("new"), 1) if case}


def count_side(folder, side, **options):
    suite = folder / "suite.yaml"
    suite.write_text(SUITE + "".join(f"  {n}: {{stmt: lib.{n}()}}\n" for n in PLAIN.split()))
    (folder / side).mkdir()
    (folder / side / "lib.py").write_text("".join(f"{text}\n" for text, _ in lines_of(side)))
    return icount.run(
        icount.load_cases(suite),
        env={"PYTHONPATH": str(folder / side)},
        options=icount.Options(measure="counts"),
        **options,
    )


@pytest.fixture(scope="module", params=[None, *pythons.longest(pythons.VERSIONS)])
def sides(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("guilty")
    python = request.param and pythons.installed(request.param)
    return [
        count_side(folder, side, python=python, output=folder / f"{side}.json")
        for side in ("old", "new")
    ]


@pytest.fixture(scope="module")
def compared(sides):
    return icount.compare_runs(*sides)


def python_of(result):
    return codec.decode(result.instructions.profile, result.id).python


def functions_of(result):
    python = python_of(result)
    rows = by_function(python.trees["instructions"])
    return {python.functions[index].name: figures for index, figures in rows.items()}


@pytest.mark.parametrize("case", GUILTY)
def test_the_first_cause_is_the_guilty_line(compared, case):
    assert compared[case].verdict == "regressed"
    first = compared[case].causes[0]
    assert (first.file, first.line) == ("lib.py", GUILTY[case])


@pytest.mark.parametrize(
    ("case", "metric"),
    [
        ("leaks", "kept_bytes"),
        ("holds", "peak_bytes"),
        ("waits", "waits"),
        ("sleeps", "sleep_ns"),
        ("writes", "io_bytes"),
        ("misses", "cycles"),
        ("lazy", "first_call"),
    ],
)
def test_each_metric_rises_in_its_line(sides, case, metric):
    result = sides[1][case]
    python = python_of(result)
    lines = by_line(python.trees[metric])
    (_, line), figures = max(lines.items(), key=lambda item: item[1].own)
    assert line == GUILTY[case]
    assert figures.own > 0.45 * result.figure(metric)


def test_a_cause_says_what_changed(compared):
    first, insides, *_ = compared["copies"].causes
    assert (first.function, first.what) == ("copies", "now calls copy.deepcopy")
    assert insides.file == "copy.py"
    assert "200 times, was 20" in compared["oftener"].causes[0].what


def test_comments_move_no_cost(sides, compared):
    assert (compared["shifted"].verdict, compared["shifted"].causes) == ("unchanged", ())
    old, new = (functions_of(side["shifted"]) for side in sides)
    assert list(old) == list(new)
    for name in ("steps", "step"):
        assert new[name].own == pytest.approx(old[name].own, rel=0.02)


@pytest.mark.parametrize(
    ("case", "calls"),
    [
        ("shifted", {"shifted": 1, "steps": 2, "step": 40}),
        ("generator", {"generator": 1, "numbers": 1}),
        ("coroutine", {"coroutine": 1, "inner": 2, "step": 6}),
        ("recursive", {"recursive": 9}),
        ("called_back", {"key": 100}),
        ("threaded", {"job": 1, "step": 20}),
        ("generated", {"made": 1}),
    ],
)
def test_calls_are_exact(sides, case, calls):
    found = functions_of(sides[1][case])
    assert {name: found[name].calls for name in calls} == calls


def test_the_parts_add_up_to_the_count(sides):
    for result in (result for side in sides for result in side.cases):
        parts = sum(own for _, own in python_of(result).stacks.values())
        assert parts == pytest.approx(result.figure("instructions"), rel=0.001), result.id


@pytest.mark.parametrize(
    ("case", "function"),
    [("generator", "numbers"), ("called_back", "key"), ("threaded", "job"), ("generated", "made")],
)
def test_a_function_rises_by_what_the_count_does(sides, case, function):
    old, new = (side[case] for side in sides)
    rise = functions_of(new)[function].own - functions_of(old)[function].own
    assert rise == pytest.approx(new.figure("instructions") - old.figure("instructions"), rel=0.1)
