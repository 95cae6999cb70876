"""Every supported Python, as the build under test. test_python.py has the full-size version."""

import textwrap
from pathlib import Path

import pytest

import icount
import pythons

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]

NEWEST = pythons.VERSIONS[-1]
COUNTS = icount.Options(measure="counts")
LIBRARY = """
    NUMBERS, KEPT = list(range(100)), []
    def total():
        found = 0
        for number in NUMBERS:
            found += number
        {}
        return found
"""
GUILTY = "KEPT.append(sorted(NUMBERS * 3))"
BENCHMARKS = {
    "suite.yaml": """
        imports: [lib]
        benchmarks: {total: {stmt: "lib.total(), lib.NUMBERS[1:3]"}}
    """,
    "test_total.py": """
        import lib
        def test_total(benchmark):
            assert benchmark(lib.total) == 4950
    """,
    "asv.conf.json": '{"benchmark_dir": "."}',
    "sums.py": """
        import lib
        def time_total():
            lib.total()
    """,
}


@pytest.mark.parametrize(
    ("version", "every_kind"),
    [
        *((version, version == NEWEST) for version in pythons.VERSIONS),
        *(pytest.param(v, True, marks=pytest.mark.longest) for v in pythons.VERSIONS[:-1]),
    ],
)
def test_benchmarks_are_counted_and_the_slow_line_is_named(version, every_kind, tmp_path):
    kinds = BENCHMARKS if every_kind else ["suite.yaml"]
    files = {f"benchmarks/{name}": BENCHMARKS[name] for name in kinds}
    files |= {"old/lib.py": LIBRARY.format("pass"), "new/lib.py": LIBRARY.format(GUILTY)}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip())
    python = pythons.installed(version)

    def count(side):
        env = {"PYTHONPATH": str(tmp_path / side)}
        cases = icount.load_cases(tmp_path / "benchmarks", python=python, env=env)
        return icount.run(cases, python=python, env=env, options=COUNTS)

    old, new = count("old"), count("new")
    assert new.environment.python.version.startswith(version.rstrip("t"))
    assert (len(new.cases), new.warnings) == (3 if every_kind else 1, [])
    kept = 2 * 64 if version.endswith("t") else 2500  # two blocks, whose sizes it does not tell
    for case in icount.compare_runs(old, new).cases:
        cause = case.causes[0]
        assert (case.verdict, cause.file, cause.line) == ("regressed", "lib.py", 6), case
        assert new[case.id].measurements.keys() == icount.METRICS.keys() - {"time"}
        assert old[case.id].figure("kept_bytes") == 0
        assert 0.9 * kept < new[case.id].figure("kept_bytes") < 3000


@pytest.mark.parametrize(
    ("version", "selected"),
    [
        ("3.10", ["lookup[*=attribute]", "lookup[*=hash]"]),
        *(pytest.param(version, [], marks=pytest.mark.longest) for version in pythons.VERSIONS),
    ],
)
def test_a_collision_in_the_type_cache_moves_only_the_raw_count(version, selected):
    cases = icount.load_cases(Path(__file__).with_name("collisions.yaml"), patterns=selected)
    run = icount.run(cases, python=pythons.installed(version), options=COUNTS)
    assert run.cases
    for lucky, unlucky in zip(run.cases[::2], run.cases[1::2], strict=True):
        before, after = lucky.instructions, unlucky.instructions
        assert after.raw_per_call > before.raw_per_call + 200, unlucky.id
        assert after.per_call == pytest.approx(before.per_call, abs=2), unlucky.id
