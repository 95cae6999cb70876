"""Which Python files are benchmarks, when one counts as edited, and a project's settings."""

import textwrap

import pytest

import icount
from harness import cli
from icount.suite.discovery import find_definitions
from icount.suite.selection import matches
from icount.suite.versions import Versions

YAML = "benchmarks:\n  add: {params: {n: [1]}, stmt: n + 1}\n  sub: {stmt: 1 - 1}\n"
FOR_PYTEST = "def test_x(benchmark): ...\n"
FOR_ASV = "def time_x(): ...\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(textwrap.dedent(text))


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"a.py": FOR_ASV, "b.py": "def time_it(f): ..."}, {"asv": ["a.py"]}),
        ({"a.py": FOR_ASV, "test_b.py": FOR_PYTEST}, {"asv": ["a.py"], "pytest": ["test_b.py"]}),
        ({"a.py": FOR_ASV, "s.yaml": YAML}, {"asv": ["a.py"]}),
        ({"a.py": FOR_ASV, "s.yaml": f"imports: [a]\n{YAML}"}, {}),
        ({"a.py": FOR_ASV, "s.yaml": f"imports:\n  - a\n{YAML}"}, {}),
        ({"a.py": f"{FOR_ASV}time_x()", "s.yaml": YAML}, {}),
        (
            {"a.py": FOR_ASV, "test_b.py": f"from .a import *\n{FOR_PYTEST}"},
            {"pytest": ["test_b.py"]},
        ),
        ({"test_b.py": "def test_plain(): ...", "s.yaml": YAML}, {}),
    ],
)
def test_a_helper_is_not_taken_for_a_benchmark(tmp_path, files, found):
    write(tmp_path, files)
    _, targets = find_definitions([tmp_path])
    assert {target.tool: [file.name for file in target.files] for target in targets} == found


TESTS = """
    import pytest
    import lib
    from helpers import build

    SIZE, OTHER = 10, 20
    UNUSED = 1

    @pytest.fixture
    def data():
        return build(SIZE)

    @pytest.mark.parametrize("n", [1, 2])
    def test_sum(benchmark, data, n):
        "Adds up."
        benchmark(lib.total, data)

    def test_other(benchmark):
        benchmark(int)
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "edited"),
    [
        ("test_x.py", "lib.total, data", "lib.total, data * 2", True),
        ("test_x.py", "build(SIZE)", "build(SIZE + 1)", True),
        ("test_x.py", "= 10", "= 11", True),
        ("helpers.py", "range(n)", "range(2 * n)", True),
        ("test_x.py", "UNUSED = 1", "UNUSED = 2  # and a comment", False),
        ("test_x.py", "Adds up.", "Sums.", False),
        ("test_x.py", "[1, 2]", "[1, 2, 3]", False),
        ("test_x.py", "benchmark(int)", "benchmark(str)", False),
        ("helpers.py", "return 0", "return 1", False),
        ("../lib.py", "sum(x)", "sum(sorted(x))", False),
    ],
)
def test_only_the_code_that_a_benchmark_names_is_its_definition(tmp_path, file, old, new, edited):
    (own := tmp_path / "benchmarks").mkdir()
    helpers = "def build(n): return list(range(n))\ndef spare(): return 0"
    write(own, {"test_x.py": TESTS, "helpers.py": helpers, "../lib.py": "total = lambda x: sum(x)"})

    def version():
        test = own / "test_x.py"
        return Versions().of(test, ["test_sum"], [(test, "data")], "n=1", own)

    before, text = version(), (own / file).read_text()
    assert old in text
    (own / file).write_text(text.replace(old, new))
    assert (version() != before) == edited


@pytest.mark.parametrize(
    ("id", "pattern", "selected"),
    [
        ("b/test_x.py::TestA::test_f[1]", "test_f", True),
        ("b/test_x.py::TestA::test_f[1]", "TestA", True),
        ("b/test_x.py::TestA::test_f[1]", "test_f[2]", False),
        ("b/test_x.py::TestA::test_fg", "test_f", False),
        ("core.Sums.time_f(1, 'a')", "Sums.time_f", True),
        ("aten.add.Tensor", "add", False),
    ],
)
def test_a_pattern_may_name_one_part_of_a_tools_id(id, pattern, selected):
    assert matches(id, pattern) == selected


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    return lambda settings: write(tmp_path, {"s.yaml": YAML, "pyproject.toml": settings})


def test_settings_give_defaults_and_the_keys_of_cases(project):
    project("""
        [tool.icount]
        definitions = "s.yaml"
        [tool.icount.cases.add]
        tags = ["quick"]
        aliases = ["plus"]
        threshold = "3%"
    """)
    assert cli("list", "--tag", "quick").out.split()[3] == "add[n=1]"
    add, sub = icount.load_cases("../s.yaml")
    assert (add.aliases, sub.aliases) == (("plus[n=1]",), ())
    assert add.thresholds != sub.thresholds


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("[tool.icount]\nbaselin = 'x'", "did you mean 'baseline'"),
        ("[tool.icount]\nthreshold = 'lots'", "[tool.icount]: threshold:"),
        ("[tool.icount]\nbaseline = 3", "expected a text"),
        ("[tool.icount]\nbaseline =", "line 2"),
        ("[tool.icount.cases.add]\nweight = -1", "above zero"),
    ],
)
def test_a_fault_in_the_settings_is_named(project, settings, said):
    project(settings + "\n")
    outcome = cli("list", "../s.yaml")
    assert outcome.code == 2
    assert "pyproject.toml" in outcome.err
    assert said in " ".join(outcome.err.split())


def test_a_fault_in_another_tools_settings_is_no_concern(project):
    project("[tool.other]\nbroken =\n")
    assert cli("list", "../s.yaml").code == 0
