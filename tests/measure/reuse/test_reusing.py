"""Reuse as users meet it: across folders and commits, and never of what cannot be tracked."""

import ctypes
import json
import shutil
import socket
import stat
import subprocess

import pytest

import icount
from harness import cli
from icount.measure.counting.fork_engine import ForkEngine

pytestmark = pytest.mark.slow

LIBRARY = """\
import pathlib
def one(): return sum(range(100))
def other(): return sum(range(200))
def check(value): return True
def words(): return (pathlib.Path(__file__).parent.parent / "data.txt").read_text().split()
"""
SUITE = """
path: [src]
imports: [lib]
benchmarks:
  one: {stmt: lib.one()}
  other: {stmt: lib.other()}
  words: {setup: w = lib.words(), stmt: sorted(w)}
"""
ASKS_THE_PROCESSOR = """\
#include <cpuid.h>
int model(void) { unsigned a, b, c, d; __cpuid(1, a, b, c, d); return a; }
"""
TIMED = "import time\ndef f():\n  start = time.monotonic()\n"
TESTS = """\
import lib
def test_one(benchmark):
    assert lib.check(benchmark(lib.one))
def test_other(benchmark, tmp_path):
    (tmp_path / "file").write_text("made by the test")
    benchmark(lib.other)
def test_own(benchmark):
    benchmark(sum, range(100))
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project" / "src").mkdir(parents=True)
    (folder / "lib.py").write_text(LIBRARY)
    (folder.parent / "suite.yaml").write_text(SUITE)
    (folder.parent / "data.txt").write_text("a " * 100)
    return folder.parent


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def run(definitions, *more):
    output = definitions.parent / "run.json"
    outcome = cli("run", definitions, "--measure", "counts", "-o", output, *more)
    assert outcome.code in (0, 3), outcome.err
    return icount.load_run(output), outcome.out


def measured(found):
    return {case.id.rpartition(":")[2] for case in found.cases if not case.reused}


def test_a_project_is_counted_once_wherever_it_lies(project, cache, tmp_path, monkeypatch):
    first, said = run(project / "suite.yaml")
    assert "Reused" not in said
    assert "reused" not in (project / "run.json").read_text()
    with monkeypatch.context() as patch:
        patch.setattr(ForkEngine, "__init__", None)
        second, said = run(project / "suite.yaml")
        assert "Reused 3 of 3 counts" in said
        assert json.loads((project / "run.json").read_text())["cases"][0]["reused"] is True
        assert [case.counts for case in second.cases] == [case.counts for case in first.cases]
        assert second.environment == first.environment

        timed, _ = run(project / "suite.yaml", "--measure", "both", "--max-pairs", "1")
        assert not measured(timed)
        assert all(case.time for case in timed.cases)

        copy = shutil.copytree(project, tmp_path / "elsewhere" / "copy")
        moved, _ = run(copy / "suite.yaml")
        assert not measured(moved)
        assert moved.environment.imports["lib"].file == str(copy / "src/lib.py")

    (copy / "data.txt").write_text("a " * 1000)
    edit(copy / "src/lib.py", "200", "900")
    edited, _ = run(copy / "suite.yaml")
    assert measured(edited) == {"other", "words"}
    assert edited["words"].instructions.per_call > 5 * first["words"].instructions.per_call
    with pytest.raises(icount.InputError, match=r"data\.txt differs"):
        icount.merge_runs([moved.model_copy(update={"cases": []}), edited])

    assert not measured(run(project / "suite.yaml")[0])
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    for file in cache.glob("*/*"):
        file.write_bytes(file.read_bytes()[:-5])
    assert measured(run(project / "suite.yaml")[0]) == {"one", "other", "words"}
    assert not measured(run(project / "suite.yaml")[0])
    assert measured(run(project / "suite.yaml", "-k", "one", "--fresh")[0]) == {"one"}
    assert measured(run(project / "suite.yaml", "-k", "one", "--env", "A=1")[0]) == {"one"}


def test_what_cannot_be_tracked_is_counted_every_time(tmp_path):
    with socket.create_server(("127.0.0.1", 0), backlog=500) as server:
        set_ups = {
            "child": "import subprocess; subprocess.run('true')",
            "native_child": "import ctypes; ctypes.CDLL(None).system(b'true')",
            "socket": f"import socket; socket.create_connection({server.getsockname()})",
            "clock": "import time; time.monotonic()",
            "elapsed": f"{TIMED}  return time.monotonic() - start\nf()",
            "stopped": f"{TIMED}  return lambda: time.monotonic() - start\nf()()",
            "yielded": f"{TIMED}  yield start\nnext(f())",
            "date": "import datetime; datetime.date.today()",
            "native_clock": "import ctypes; ctypes.CDLL(None).time(0)",
            "file_date": "import os; os.path.getmtime('.')",
            "file_state": "import pathlib; pathlib.Path().stat().st_mtime_ns",
            "entropy": "import os; os.urandom(1)",
            "volatile": "open('/proc/uptime').read()",
            "rewritten": "f = open('state', 'a+'); f.read(); f.write('.'); f.close()",
        }
        tracked = {
            "stopwatch": f"{TIMED}  yield\n  time.monotonic() - start\nnext(f())",
            "finaliser": f"{TIMED}  return lambda: time.monotonic() - start\nf()",
            "machine": "import ctypes.util; ctypes.util.find_library('m')",
            "file_there": "import pathlib; pathlib.Path('suite.yaml').is_file()",
            "log": "with open('log', 'a') as log: log.write('.')",
            "temporary": "import tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
            "  open(d + '/f', 'w').close(); open(d + '/f').read()",
        }
        cases = {id: {"setup": code, "stmt": "pass"} for id, code in (set_ups | tracked).items()}
        native = "import ctypes; read, t = ctypes.CDLL(None).clock_gettime, (ctypes.c_long * 2)()"
        locks = "import threading; lock = threading.Lock()"
        calls = {
            "in_the_call": {"setup": "import time", "stmt": "time.perf_counter()"},
            "unseen": {"setup": "import time", "stmt": "next(iter(time.monotonic, None))"},
            "native_steady_clock": {"setup": native, "stmt": "read(1, t)"},
            "behind_a_lock": {"setup": f"{native}; {locks}", "stmt": "with lock: read(1, t)"},
        }
        cases |= calls | {"lock": {"setup": locks, "stmt": "with lock: open('suite.yaml').read()"}}
        (suite := tmp_path / "suite.yaml").write_text(json.dumps({"benchmarks": cases}))
        run(suite)
        again, _ = run(suite)
    assert {case.status for case in again.cases} == {"ok"}
    assert measured(again) == {*set_ups, *calls}


def test_an_installed_package_that_reads_the_clock_as_it_loads_is_no_exception(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "moody.py").write_text("import time; N = int(time.time()) % 7")
    (suite := tmp_path / "suite.yaml").write_text(
        "{path: [site-packages], imports: [moody], benchmarks: {moody: {stmt: range(moody.N)}}}"
    )
    run(suite)
    assert measured(run(suite)[0]) == {"moody"}


def test_a_function_that_sets_up_only_under_valgrind_is_not_missed(project):
    (project / "src/lib.py").write_text(
        "import ctypes, os\n"
        "def pinned(): return 100\n"
        "def by_variable(): return pinned() if os.getenv('OMP_WAIT_POLICY') == 'passive' else 1\n"
        "def model(file): return ctypes.CDLL(file).model()\n"
        "def by_library(here): return pinned() if model('./asking.so') != here else 1\n"
    )
    for name, source in {"asking": ASKS_THE_PROCESSOR, "plain": "int model() {return 1;}"}.items():
        compiler = ["cc", "-O2", "-shared", "-fPIC", f"-o{name}.so", "-xc", "-"]
        subprocess.run(compiler, input=source, text=True, cwd=project, check=True)
    here = ctypes.CDLL(project / "asking.so").model()
    (suite := project / "suite.yaml").write_text(
        SUITE.partition("  one")[0]
        + "  variable: {setup: n = lib.by_variable(), stmt: sum(range(n))}\n"
        + f"  library: {{setup: n = lib.by_library({here}), stmt: sum(range(n))}}\n"
        + "  named: {setup: n = vars(lib).get('has_avx512'), stmt: pass}\n"
        + "  plain: {setup: n = lib.model('./plain.so'), stmt: sum(range(n))}\n"
    )
    first, _ = run(suite)
    assert not measured(run(suite)[0])
    edit(project / "src/lib.py", "100", "900")
    edited, _ = run(suite)
    assert measured(edited) == {"variable", "library", "named"}
    for id in ("variable", "library"):
        assert edited[id].instructions.per_call > 5 * first[id].instructions.per_call


@pytest.mark.exhaustive
def test_a_pytest_benchmark_depends_on_all_that_its_test_runs(project, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (project / "pyproject.toml").write_text("")
    (tests := project / "test_speed.py").write_text(TESTS)
    run(tests)
    (project / "notes.txt").write_text("no test reads this")
    edit(tests, "range(100)", "range(900)")
    edit(project / "src/lib.py", "return True", "return False")
    found, _ = run(tests)
    assert measured(found) == {"test_one", "test_own"}
    assert [case.status for case in found.cases] == ["failed", "ok", "ok"]


def test_what_asv_makes_in_another_process_is_not_reused(project):
    (file := project / "bench_asv.py").write_text(
        "class Cached:\n"
        "    def setup_cache(self): return 100\n"
        "    def time_first(self, n): sum(range(n))\n"
        "    def time_second(self, n): sum(range(n))\n"
        "def timeraw_script(): return 'sum(range(100))'\n"
        "def time_plain(): sum(range(100))\n"
    )
    run(file)
    assert [case.id for case in run(file)[0].cases if case.reused] == ["bench_asv.time_plain"]


def test_two_commits_share_what_the_change_did_not_touch(project, monkeypatch):
    def commit():
        for words in (["add", "."], ["-c", "user.name=t", "-c", "user.email=t", "commit", "-qm."]):
            subprocess.run(["git", *words], check=True)

    def ab():
        cases, options = icount.load_cases("suite.yaml"), icount.Options(measure="counts")
        return icount.ab(cases, git=("HEAD~", "HEAD"), options=options)

    monkeypatch.chdir(project)
    subprocess.run(["git", "init", "-q"], check=True)
    commit()
    edit(project / "src/lib.py", "import pathlib", "import pathlib\n# moves every line")
    edit(project / "src/lib.py", "200", "900")
    commit()
    first = ab()
    assert (len(measured(first.old)), measured(first.new)) == (3, {"other"})
    edit(project / "src/lib.py", "100", "500")
    commit()
    second = ab()
    assert (measured(second.old), measured(second.new)) == (set(), {"one"})
    assert [case.verdict for case in second.cases] == ["regressed", "unchanged", "unchanged"]
    assert (second["one"].causes[0].file, second["one"].causes[0].line) == ("src/lib.py", 3)
    assert not any("very same code" in warning for warning in second.warnings)
    assert "Reused 5 of 6 counts" in icount.render(second)


def test_resuming_sees_an_edited_file_of_data(project):
    both = ["--measure", "both", "--max-pairs", "1", "--resume"]
    first, _ = run(project / "suite.yaml", *both)
    same, _ = run(project / "suite.yaml", *both, "--fresh")
    assert (measured(same), same["words"].time) == (set(), first["words"].time)
    (project / "data.txt").write_text("a " * 1000)
    second, _ = run(project / "suite.yaml", *both)
    assert measured(second) == {"words"}
    assert second["words"].instructions.per_call > 5 * first["words"].instructions.per_call
    assert second["words"].time != first["words"].time
