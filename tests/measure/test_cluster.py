"""A real Dask scheduler and real workers, on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import psutil
import pytest
from distributed import Client

import icount
from harness import cli
from icount.measure.cluster import pool
from live import Gate, Live, running, until
from shared_count import figures

pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
TIMED = ["--measure", "time", "--max-pairs", "1"]


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *words, **env):
        env = {**os.environ, "TMPDIR": str(self.folder), **env}
        process = psutil.Popen([*DASK, *words, *LOOPBACK], env=env, stderr=subprocess.DEVNULL)
        self.callback(lambda: running([process]) and process.kill())
        return process

    def hire(self, *environments):
        words = ["worker", self.address, "--nthreads", "1", "--no-nanny"]
        self.workers += [self._start(*words, **env) for env in environments]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=300)

    def is_tidy(self):
        busy = any(running(worker.children()) for worker in running(self.workers))
        return not busy and not any(self.folder.glob("icount-*"))


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster").mkdir()
    with Cluster(tmp_path / "cluster") as cluster:
        yield cluster


@pytest.mark.exhaustive
def test_counts_equal_a_local_runs_though_a_worker_is_killed(cluster, counted, suites, tmp_path):
    cluster.hire({}, {})
    gate = Gate(tmp_path)
    gate.close()
    files = [suites / "exact.yaml", gate.file]
    options = ["--measure", "counts", "--scheduler", cluster.address, "-o", "run.json"]
    with Live(tmp_path, "run", *files, *options) as live:
        forebears = gate.parent(live).parents()
        (victim,) = (worker for worker in cluster.workers if worker in forebears)
        (survivor,) = (worker for worker in cluster.workers if worker != victim)
        orphans, warm = victim.children(recursive=True), survivor.children()
        victim.kill()
        gate.close()
        assert set(gate.parent(live).parents()) & set(warm)  # the same Valgrind as at first
        gate.open()
        assert live.wait() == 0, live.said
    assert "was lost, and its cases ran again" in live.said
    run = icount.load_run(tmp_path / "run.json")
    ids = [case.id for case in icount.load_cases(files[0])]
    assert figures(run, *ids) == figures(counted, *ids)
    assert run["gate"].status == "ok"
    until(lambda: not running(orphans) and cluster.is_tidy(), patience=30)


def test_a_pair_stays_on_one_worker_and_another_build_is_left_out(cluster, tmp_path):
    for name, value in [("one", 1), ("two", 1), ("odd", 2)]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "lib.py").write_text(f"VALUE = {value}")
    cluster.hire(*({"PYTHONPATH": str(tmp_path / name)} for name in ("odd", "one", "two")))
    (tmp_path / "suite.yaml").write_text("""
imports: [lib]
benchmarks:
  where:
    params: {n: [1, 2]}
    setup: |
      import os
      print(os.environ["SIDE"], os.environ["PYTHONPATH"], file=open(f"{n}.log", "a"), flush=True)
    stmt: assert lib.VALUE == 1
""")
    sides = ["--a-env", "SIDE=a", "--b-env", "SIDE=b", "--scheduler", cluster.address]
    outcome = cli("ab", tmp_path / "suite.yaml", *sides, *TIMED, "--format", "json")
    assert "was left out: it differs from the others: the code of lib.py differs" in outcome.err
    assert [case["time"]["pairs"] for case in outcome.json()["cases"]] == [1, 1]
    for n in (1, 2):
        visits = {tuple(line.split()) for line in (tmp_path / f"{n}.log").read_text().splitlines()}
        assert sorted(side for side, _ in visits) == ["a", "b"]
        assert len({host for _, host in visits}) == 1


@pytest.mark.parametrize(
    ("measure", "visits"), [("time", 0), pytest.param("counts", 1, marks=pytest.mark.exhaustive)]
)
def test_workers_clear_up_after_a_client_that_was_killed(cluster, tmp_path, measure, visits):
    cluster.hire({})
    gate = Gate(tmp_path)
    gate.close(after=visits)
    options = ["--measure", measure, "--scheduler", cluster.address, "--timeout", "600"]
    with Live(tmp_path, "run", gate.file, *options) as live:
        gate.parent(live)
        assert not cluster.is_tidy()
    until(cluster.is_tidy, patience=60)


def test_an_address_where_nothing_listens(monkeypatch):
    monkeypatch.setattr(pool, "_CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        outcome = cli("run", "core", "-k", "add", "--scheduler", address)
    assert (outcome.code, f"no Dask scheduler answers at {address}" in outcome.err) == (3, True)
