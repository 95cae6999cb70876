"""Tests that were written for pytest-benchmark or pytest-codspeed run as they are."""

import subprocess
import sys

import pytest

import icount
from harness import cli, result, run_of

pytestmark = pytest.mark.slow

ADDOPTS = (
    "--cov=lib --cov-fail-under 100 -n 2 --dist loadfile -p no:cacheprovider --random-order "
    "--benchmark-disable --benchmark-columns min --strict-markers --strict-config -W error -x"
)
PROJECT = {
    "pyproject.toml": f"""
        [tool.pytest.ini_options]
        addopts = "{ADDOPTS}"
        required_plugins = ["pytest-benchmark", "pytest-cov"]
        asyncio_mode = "auto"
        markers = ["heavy"]
    """,
    "lib.py": "def double(x): return 2 * x",
    "benchmarks/conftest.py": """
        import os, pathlib, sys
        import pytest

        LOG = pathlib.Path(__file__).with_name("log")

        def logged(scope):
            @pytest.fixture(scope=scope)
            def fixture():
                with LOG.open("a") as log:
                    log.write(f"+{scope}\\n")
                yield scope
                with LOG.open("a") as log:
                    log.write(f"-{scope}\\n")
            return fixture

        of_session, of_module, of_function = map(logged, ("session", "module", "function"))

        @pytest.fixture
        def traced():
            sys.settrace(lambda *_: None)

        def pytest_addoption(parser):
            parser.addoption("--sizes", default="2")

        def pytest_generate_tests(metafunc):
            if "size" in metafunc.fixturenames:
                metafunc.parametrize("size", metafunc.config.getoption("sizes").split(","))

        def pytest_benchmark_update_json(config, benchmarks, output_json): ...
    """,
    "benchmarks/test_surface.py": """
        import asyncio, contextlib, itertools, sys
        from concurrent.futures import ThreadPoolExecutor
        from unittest import mock
        import pytest
        from pytest_codspeed import BenchmarkFixture
        import lib

        def test_ordinary():
            raise SystemExit("this is no benchmark")

        def test_value(benchmark, of_session, of_module, of_function):
            benchmark.group, benchmark.extra_info["why"] = "sums", "because"
            assert benchmark(lib.double, x=21) == 42

        def test_decorator(benchmark: BenchmarkFixture, size):
            @benchmark
            def result():
                return 7
            assert result == 7

        def test_pedantic(benchmark):
            assert benchmark.pedantic(list.pop, setup=lambda: (([5],), {}), rounds=3) == 5

        def test_once(benchmark):
            benchmark.pedantic([5].pop)

        @pytest.mark.heavy
        @pytest.mark.benchmark(group="whole")
        def test_marked(tmp_path):
            assert tmp_path.is_dir()

        @pytest.fixture
        async def loop():
            return asyncio.get_running_loop()

        @pytest.mark.benchmark
        async def test_async_whole(loop):
            await asyncio.sleep(0)
            assert asyncio.get_running_loop() is loop

        async def test_async_fixture(benchmark):
            await asyncio.sleep(0)
            assert benchmark(lib.double, 1) == 2

        class TestClass:
            @pytest.mark.parametrize("x", [1, pytest.param(2, marks=pytest.mark.skip("not two"))])
            def test_method(self, benchmark, x):
                benchmark(lib.double, x)

        def test_untraced(benchmark, traced):
            calls = itertools.count()
            def call():  # the first shows that the test holds, and is never measured
                found = sys.gettrace()
                assert not next(calls) or not found or "conftest" not in found.__code__.co_filename
            benchmark(call)

        def test_asks_late(request):
            request.getfixturevalue("benchmark")(lib.double, 1)

        def test_raises(benchmark):
            with pytest.raises(TypeError):
                benchmark(lib.double, None)

        def test_captured(benchmark, capsys):
            benchmark(lib.double, 1)

        def test_in_a_thread(benchmark):
            with ThreadPoolExecutor() as pool:
                pool.submit(benchmark, lib.double, 1).result()

        def test_among_mocks(benchmark):
            names = "builtins.open json.dumps os.listdir os.stat os.write os.path.isfile"
            with contextlib.ExitStack() as stack:
                for name in names.split():
                    stack.enter_context(mock.patch(name))
                benchmark(lib.double, 1)

        def test_wrong(benchmark):
            assert benchmark(lib.double, 2) == 5, "two and two"

        @pytest.mark.xfail(reason="one day")
        def test_hopeful(benchmark):
            benchmark(lib.triple, 2)

        def test_idle(benchmark):
            pass

        def test_unknown_fixture(benchmark, nowhere):
            pass
    """,
    "benchmarks/test_broken.py": "import nowhere\ndef test_x(benchmark): ...",
    "benchmarks/test_absent.py": """
        import pytest
        pytest.importorskip("nowhere")
        def test_x(benchmark): ...
    """,
}
SURFACE = "benchmarks/test_surface.py::"


@pytest.fixture(scope="module")
def project(write, tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), PROJECT)


@pytest.fixture(scope="module")
def states(tried, project):
    found = tried(project / "benchmarks")
    return {id.removeprefix(SURFACE): state for id, state in found.items()}


def test_every_form_of_benchmark_can_be_measured(states):
    assert {id: state.reason for id, state in states.items() if state.rehearsal} == dict.fromkeys(
        [
            *("test_value", "test_decorator[2]", "test_pedantic", "test_once", "test_marked"),
            *("test_async_whole", "test_async_fixture", "TestClass::test_method[1]"),
            *("test_untraced", "test_asks_late", "test_raises", "test_captured"),
            *("test_in_a_thread", "test_among_mocks"),
        ]
    ), {id: state.reason for id, state in states.items()}
    assert "test_ordinary" not in states


def test_a_call_is_measured_as_its_tool_would_make_it(states):
    case = {id: state.rehearsal.case for id, state in states.items() if state.rehearsal}
    assert case["test_value"].stmt.source == "function(x=x)"
    assert [id for id in case if case[id].before_each] == ["test_pedantic"]
    assert [id for id in case if case[id].cold] == ["test_once"]
    assert [id for id in case if case[id].awaited] == ["test_async_whole"]
    assert set(case["test_marked"].tags) == {"heavy", "whole"}


def test_a_test_that_uses_up_its_input_is_called_once_unless_its_tool_goes_on(
    write, tried, tmp_path
):
    source = """
        import pytest
        @pytest.fixture
        def items():
            return iter(range(600))
        def test_raises(benchmark):
            benchmark.pedantic([4, 5].pop, rounds=2)
        def test_runs_out(benchmark, items):
            benchmark.pedantic(next, (items,), rounds=600)
        @pytest.mark.benchmark
        def test_whole(items):
            list(items)
        def test_idles(benchmark, items):
            benchmark(list, items)
    """
    *once, idles = tried(write(tmp_path, {"pyproject.toml": "", "test_x.py": source})).values()
    assert [state.rehearsal.case.cold for state in once] == [True] * 3
    assert [n.code for s in (*once, idles) for n in s.notes] == [*["once"] * 3, "spent_input"]
    assert idles.notes[0].text.endswith("Restore the input in the `setup` of `benchmark.pedantic`")


@pytest.mark.parametrize(
    ("id", "status", "reason"),
    [
        ("test_wrong", "failed", "two and two\nassert 4 == 5"),
        ("test_unknown_fixture", "failed", "fixture 'nowhere' not found"),
        ("benchmarks/test_broken.py", "failed", 'test_broken.py", line 1'),
        ("benchmarks/test_absent.py", "skipped", "could not import 'nowhere'"),
        ("TestClass::test_method[2]", "skipped", "not two"),
        ("test_hopeful", "skipped", "expected to fail: one day"),
        ("test_idle", "skipped", "never calls `benchmark`"),
    ],
)
def test_what_cannot_be_measured_says_why(states, id, status, reason):
    assert states[id].status == status
    assert reason in states[id].reason
    assert "_pytest" not in states[id].reason


@pytest.mark.parametrize("scope", ["session", "module", "function"])
def test_each_fixture_that_is_set_up_is_torn_down(states, project, scope):
    log = (project / "benchmarks/log").read_text().split()
    assert log.count(f"+{scope}") == log.count(f"-{scope}") > 0


def test_pytest_gets_its_arguments_and_an_unknown_one_is_named(project, caplog):
    arguments = ["--sizes=3,4", "--sizez=5"]
    folder = project / "benchmarks"
    cases = icount.load_cases(folder, patterns=["test_decorator"], pytest_args=arguments)
    assert [case.id for case in cases] == [f"{SURFACE}test_decorator[{n}]" for n in (3, 4)]
    assert "--sizez=5" in caplog.text
    assert "--cov" not in caplog.text


def test_ids_hold_no_address_and_no_path_of_this_machine(write, tmp_path):
    source = """
        import pytest
        @pytest.mark.parametrize("x", [object(), object(), __file__], ids=str)
        def test_x(benchmark, x): ...
    """
    write(tmp_path, {"pyproject.toml": "", "bench_ids.py": source})
    assert [case.id.removeprefix("bench_ids.py::") for case in icount.load_cases(tmp_path)] == [
        *("test_x[<object object>]", "test_x[<object object>]#2", "test_x[bench_ids.py]")
    ]


def test_a_benchmark_too_slow_to_repeat_is_skipped_unless_that_is_new(write, tmp_path):
    source = """
        import itertools, time
        def test_slow(benchmark): benchmark(time.sleep, 1)
        def test_hangs(benchmark):
            seconds = itertools.count(0, 60)
            benchmark(lambda: time.sleep(next(seconds)))
    """
    write(tmp_path, {"pyproject.toml": "", "test_x.py": source})
    run = icount.run(icount.load_cases(tmp_path), options=icount.Options(measure="time", timeout=2))
    assert [case.status for case in run.cases] == ["skipped", "failed"]
    assert "cannot be repeated within the timeout of 2 s" in run.cases[0].reason
    old = run_of(result(run.cases[0].id, ns=1000))
    assert icount.compare_runs(old, run)[run.cases[0].id].verdict == "failed"


def test_a_conftest_that_fails_is_named(write, tmp_path):
    write(tmp_path, {"conftest.py": "1 / 0", "test_x.py": "def test_x(benchmark): ..."})
    outcome = cli("list", tmp_path)
    assert outcome.code == 2
    assert 'conftest.py", line 1' in outcome.err
    assert "ZeroDivisionError" in outcome.err


def test_a_build_without_pytest_is_told_to_install_it(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    outcome = cli("list", project, "--python", tmp_path / "bin/python")
    assert outcome.code == 2
    assert "install pytest there" in " ".join(outcome.err.split())


def test_the_plugin_imports_nothing_of_icount_without_its_option():
    program = "import sys, pytest_icount; assert 'icount' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
