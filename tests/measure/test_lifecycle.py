"""How a case's process begins and ends: its launcher, its imports, its teardown, its children."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

import icount
from icount.measure.build import locate
from icount.measure.native import native_server
from live import Live, running, until

pytestmark = pytest.mark.slow

CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
LIBRARY = """
import atexit, os, tempfile

HERE = os.path.dirname(__file__)

def log(name, text):
    with open(f"{HERE}/{name}.log", "a") as file:
        print(os.getpid(), text, file=file)

class Resource:
    def __init__(self, name):
        self.name, self.cycle = name, self
    def __enter__(self):
        pass
    def __exit__(self, *_):
        log(self.name, "context")
    def __del__(self):
        log(self.name, "del")

FOLDER = tempfile.TemporaryDirectory(prefix="left-", dir=HERE)
RESOURCE = Resource("imports")
atexit.register(log, "imports", "atexit")
"""
SUITE = """
path: .
imports: [library, asyncio, os, subprocess, sys, time]
setup: from library import log
teardown: |
  if "name" in globals(): log(name, "file")
benchmarks:
  orderly:
    setup: |
      import atexit, tempfile, weakref
      log(name := "orderly", "setup")
      folder = tempfile.TemporaryDirectory(prefix="left-", dir=".")
      resource, inherited = library.Resource(name), library.RESOURCE
      atexit.register(log, name, "atexit")
      weakref.finalize(resource, log, name, "finalize")
    context: resource
    stmt: os.stat(library.FOLDER.name)
    teardown: await asyncio.sleep(0); log(name, "benchmark")
  raises:
    setup: name = "raises"
    stmt: 1 / 0
    teardown: never_made.close()
  bad_teardown:
    setup: name = "bad_teardown"
    stmt: pass
    teardown: raise KeyError("at the end")
  stuck_teardown: {stmt: int(), teardown: time.sleep(600), timeout: 5}
  orphans:
    setup: |
      log("orphans", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
      log("orphans", os.popen("setsid sleep 600 >/dev/null & echo $!").read().strip())
    stmt: pass
  children:
    setup: |
      import multiprocessing
      log("cores", multiprocessing.get_context("fork").Pool(1).apply(os.sched_getaffinity, (0,)))
      script = "import os; print(os.sched_getaffinity(0), end='')"
      log("cores", subprocess.check_output([sys.executable, "-S", "-c", script], text=True))
      log("own_cores", len(os.sched_getaffinity(0)))
    stmt: pass
  spawns:
    stmt: log("nproc", os.popen("env -i nproc").read().strip())
  frozen:
    setup: |
      names = ("time", "monotonic", "perf_counter", "process_time", "thread_time_ns", "sleep")
      nap, real = [time.sleep], {id(getattr(time, name)) for name in names}
      for module in list(sys.modules.values()):
          for key, value in list(getattr(module, "__dict__", {}).items()):
              if id(value) in real:
                  setattr(module, key, lambda *_: 1000.0)
    stmt: nap[0](0.002)
  awaits:
    setup: await asyncio.sleep(0)
    before_each: await asyncio.sleep(0)
    stmt: await asyncio.sleep(0.002)
"""

POOL = "import concurrent.futures as f\npool = f.ThreadPoolExecutor(1)\n"
THREAD = """
import os, threading
start = lambda: threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
IMPORTS = {
    "thread": (f"{THREAD}start()", True),
    "used_pool": (f"{POOL}pool.submit(int).result()", True),
    "processes": ("import multiprocessing as m\npool = m.get_context('fork').Pool(1)", True),
    "pipes": ("import subprocess as s\ncat = s.Popen('cat', stdin=s.PIPE, stdout=s.PIPE)", True),
    "shared_memory": ("import mmap\nshared = mmap.mmap(-1, 4096)", True),
    "unused_pool": (POOL, False),
    "restarted": (f"{THREAD}start()\nos.register_at_fork(after_in_child=start)", False),
    "opens": ("file = open(__file__)", False),
    "openmp": ("import torch\ntorch.set_num_threads(2)\ntorch.ones(1 << 20).exp()", False),
    "dynamo": ("import numpy, torch._dynamo", False),
}


def logged(folder, name):
    """What each process wrote."""
    found = {}
    for line in (folder / f"{name}.log").read_text().splitlines():
        pid, text = line.split(" ", 1)
        found.setdefault(pid, []).append(text)
    return list(found.values())


def sleepers(folder):
    pids = {int(pid) for each in logged(folder, "orphans") for pid in each}
    return running(p for p in psutil.process_iter() if p.pid in pids)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifecycle")
    (folder / "library.py").write_text(LIBRARY)
    (folder / "suite.yaml").write_text(SUITE)
    return folder


@pytest.fixture(scope="module")
def timed(folder):
    options = icount.Options(measure="time", max_pairs=1)
    return icount.run(icount.load_cases(folder / "suite.yaml"), options=options)


@pytest.fixture(scope="module")
def server():
    with native_server(locate(None, None), counts=False) as server:
        yield server


def case_of(folder, module, source):
    (folder / f"{module}.py").write_text(source)
    file = folder / "suite.yaml"
    file.write_text(f"path: .\nimports: [{module}]\nbenchmarks: {{b: {{stmt: pass}}}}")
    return icount.load_cases(file)[0]


def test_every_process_undoes_its_set_up_in_order(timed, folder):
    assert timed["orderly"].status == "ok", timed["orderly"].reason
    processes = logged(folder, "orderly")
    assert len(processes) >= 3
    order = ("setup", "context", "benchmark", "file", "atexit", "finalize", "del")
    assert set(map(tuple, processes)) == {order}
    assert not list(folder.glob("left-*"))


def test_what_the_imports_registered_runs_once_in_each_parent(timed, folder):
    assert logged(folder, "imports") == [["atexit", "del"]] * 2


def test_teardown_follows_an_error_and_does_not_hide_it(timed, folder):
    assert timed["raises"].reason.endswith("ZeroDivisionError: division by zero")
    assert logged(folder, "raises") == [["file"]]


def test_an_error_in_teardown_fails_the_case_with_its_line(timed, folder):
    line = next(n for n, text in enumerate(SUITE.split("\n"), 1) if "at the end" in text)
    case = timed["bad_teardown"]
    assert (case.status, case.time) == ("failed", None)
    assert f'suite.yaml", line {line}' in case.reason
    assert logged(folder, "bad_teardown") == [["file"]]
    assert "timed out after 5 s" in timed["stuck_teardown"].reason


def test_no_child_outlives_the_run(timed, folder):
    assert timed["orphans"].status == "ok"
    assert not sleepers(folder)


def test_children_are_not_pinned_to_the_core_of_their_case(timed, folder):
    assert {text for each in logged(folder, "cores") for text in each} == {str(set(CORES))}
    assert {text for each in logged(folder, "nproc") for text in each} == {str(len(CORES))}
    assert logged(folder, "own_cores")[-1] == ["1"]


@pytest.mark.parametrize("name", ["frozen", "awaits"])
def test_a_sleep_is_timed_behind_a_mocked_clock_and_an_await(timed, name):
    assert timed[name].status == "ok", timed[name].reason
    assert 2e6 <= timed[name].time.median_ns < 5e8


@pytest.mark.parametrize("name", IMPORTS)
def test_only_imports_that_a_fork_would_break_run_in_each_child(server, tmp_path, name):
    source, own = IMPORTS[name]
    case = server.placed(case_of(tmp_path, name, source))
    with server.child(case) as child:
        assert server.imports_in_child(case) == own
        assert name in child.ask("describe.imports", imports=[name])
        assert psutil.Process(child.pid).cwd() == str(tmp_path)


def test_an_exit_handler_that_hangs_is_killed(server, tmp_path):
    source = "import atexit, time\natexit.register(time.sleep, 600)"
    parent = psutil.Process(server.parent(case_of(tmp_path, "stuck", source)).pid)
    server.unload(only_failed=False)
    until(lambda: not running([parent]), patience=10)


def test_no_child_outlives_a_run_that_is_killed(tmp_path):
    (tmp_path / "library.py").write_text(LIBRARY)
    held = SUITE.replace("stmt: pass", "stmt: log('held', 1); time.sleep(600)")
    (tmp_path / "suite.yaml").write_text(held)
    with Live(tmp_path, "run", "suite.yaml", "-k", "orphans", "--measure", "time") as live:
        live.until((tmp_path / "held.log").exists)
        assert len(sleepers(tmp_path)) == 2
    until(lambda: not sleepers(tmp_path), patience=60)


def test_what_a_launcher_does_is_done_to_every_worker(tmp_path):
    (tmp_path / "suite.yaml").write_text("""
        benchmarks:
          b:
            setup: |
              import json, os, resource
              files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
              found = [*os.sched_getaffinity(0), os.nice(0), os.sched_getscheduler(0), files]
              print(json.dumps(found), file=open("seen", "a"), flush=True)
            stmt: pass
        """)
    python = f"taskset -c {CORES[-1]} nice -n 1 chrt -b 0 prlimit --nofile=500 {sys.executable}"
    options = icount.Options(measure="time", max_pairs=1)
    icount.run(icount.load_cases(tmp_path / "suite.yaml"), python=python, options=options)
    seen = Counter((tmp_path / "seen").read_text().splitlines())
    assert list(seen) == [json.dumps([CORES[-1], min(19, os.nice(0) + 1), os.SCHED_BATCH, 500])]
    assert seen.total() >= 3


def test_a_launcher_that_cannot_be_repeated_is_refused():
    if "NoNewPrivs:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("the launcher would change nothing here")
    with pytest.raises(icount.InputError, match=r"changes the privileges .* Start icount itself"):
        locate(f"setpriv --no-new-privs {sys.executable}", None)


def test_a_plain_interpreter_is_started_directly():
    assert locate(None, None).launcher() == []
