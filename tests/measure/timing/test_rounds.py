"""How rounds are started and pairs are ended. Nothing here depends on how long anything takes."""

import json
import math
import random
import statistics
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import icount
from icount.compare.policy import Policy
from icount.measure import jobs
from icount.measure.side import Side
from icount.measure.timing import roots, stopping
from icount.measure.timing.turns import ratio_is_known
from icount.results.run import Pairing, Process
from icount.suite.case import Case, Snippet

GB = 1 << 30
ROUNDS = 4
SUITE = """
imports: [small]
benchmarks:
  where:
    setup: |
      import json, os, sys
      with open(f"/proc/{os.getppid()}/stat") as stat:
          root = stat.read().rpartition(")")[2].split()[1]
      seen = {"root": root, "hash": hash("x"), "address": id(os.getpid), "path": sys.path}
      seen |= {"variable": os.environ.get("PYTHONPATH"), "marked": hasattr(sys, "marked")}
      if "_icount_worker.timing" in sys.modules:  # past the rehearsal and the probe
          with open(f"{small.NAME}.log", "a") as log:
              print(json.dumps(seen), file=log)
    stmt: sum(range(100))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two versions of a library without torch, on a machine that loads two rounds at once."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(roots, "rounds_at_once", lambda *_: 2)
    (tmp_path / "suite.yaml").write_text(SUITE)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "small.py").write_text(f"NAME = {name!r}")
    return tmp_path


def seen_by(folder, a_env=None, b_env=None, rounds=ROUNDS):
    """For each side that logged, what its process saw in each round."""
    before = set(psutil.Process().children(recursive=True))
    runs = icount.run_ab(
        icount.load_cases(folder / "suite.yaml"),
        a_env=a_env or {"PYTHONPATH": str(folder / "a")},
        b_env=b_env or {"PYTHONPATH": str(folder / "b")},
        options=icount.Options(measure="time", max_pairs=ROUNDS, budget=600),
    )
    assert [len(run["where"].time.processes) for run in runs] == [rounds] * 2
    left = set(psutil.Process().children(recursive=True)) - before
    assert not [each for each in left if any("worker/main.py" in w for w in each.cmdline())]
    logs = sorted(folder.glob("*.log"))
    return [list(map(json.loads, log.read_text().splitlines())) for log in logs]


def shared(a, b):
    return [old["root"] == new["root"] for old, new in zip(a, b, strict=True)]


def test_sides_that_start_alike_share_a_root_and_no_two_rounds_do(folder):
    env = {"PYTHONPATH": str(folder / "a")}
    (both,) = seen_by(folder, env, env)
    assert shared(both[::2], both[1::2]) == [True] * ROUNDS
    for key in ("root", "hash", "address"):
        assert len({seen[key] for seen in both}) == ROUNDS


def test_two_paths_share_a_root_after_the_first_round_and_each_side_keeps_its_own(folder):
    a, b = seen_by(folder)
    assert shared(a, b) == [False, True, True, True]
    for name, side in zip("ab", (a, b), strict=True):
        assert [seen["path"] for seen in side] == [side[0]["path"]] * ROUNDS
        assert {seen["variable"] for seen in side} == {str(folder / name)}
        assert len({seen["hash"] for seen in side}) == ROUNDS


def test_a_path_that_changes_how_python_starts_is_not_shared(folder):
    (folder / "b/sitecustomize.py").write_text("import sys; sys.marked = True")
    a, b = seen_by(folder)
    assert not any(shared(a, b))
    assert [{seen["marked"] for seen in side} for side in (a, b)] == [{False}, {True}]


def test_sides_that_differ_in_another_variable_share_no_root(folder):
    a, b = seen_by(folder, b_env={"PYTHONPATH": str(folder / "b"), "MALLOC_ARENA_MAX": "1"})
    assert not any(shared(a, b))
    assert [seen["hash"] for seen in a] == [seen["hash"] for seen in b]


def test_a_round_that_was_loaded_and_not_needed_is_ended(folder, monkeypatch):
    monkeypatch.setattr(stopping.stats, "is_futile", lambda old, *_, **__: len(old) == 2)
    assert shared(*seen_by(folder, rounds=2)) == [False, True]


def test_installed_packages_on_one_sides_path_prevent_sharing(tmp_path):
    starts = [{"path": [str(tmp_path / name), "/lib"], "modules": {"os": "/lib"}} for name in "ab"]
    assert roots.start_alike(starts)
    (tmp_path / "b/optree-0.13.dist-info").mkdir(parents=True)
    assert not roots.start_alike(starts)


@pytest.mark.parametrize(
    ("count", "size", "cores", "free", "rounds"),
    [
        (2, GB, 1, 64 * GB, 1),
        (2, GB, 2, 64 * GB, 1),
        (1, GB, 2, 64 * GB, 2),
        (2, GB, 8, 64 * GB, 4),
        (1, GB, 64, 64 * GB, 6),
        (2, GB, 64, 13 * GB, 2),
        (1, GB, 64, 2 * GB, 1),
        (1, 0, 64, 64 * GB, 1),
    ],
)
def test_rounds_are_loaded_together_as_far_as_cores_and_memory_allow(
    count, size, cores, free, rounds
):
    assert roots.rounds_at_once(count, size, cores, free) == rounds


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_a_containers_quota_counts_as_its_cores(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(jobs.memory, "CGROUPS", tmp_path)
    assert jobs.cores(range(64)) == (cores or 64)


def blocks_taken(noise, change, seed, tolerance=0.005):
    draw = random.Random(seed).gauss
    new = [(1 + change) * math.exp(draw(0, noise)) for _ in range(60)]
    count = next((n for n in range(60) if ratio_is_known([1] * n, new[:n], tolerance)), 60)
    return new[:count]


def test_a_quiet_pair_ends_early_and_a_noisy_one_does_not():
    assert {len(blocks_taken(0.002, 0, seed)) for seed in range(50)} == {16}
    assert {len(blocks_taken(0.2, 0, seed)) for seed in range(50)} == {60}
    assert len(blocks_taken(0, 0, 0, tolerance=0)) == 60


def test_when_a_pair_ends_does_not_depend_on_its_ratio():
    for seed in range(50):
        assert len({len(blocks_taken(0.015, change, seed)) for change in (-0.5, 0, 0.03)}) == 1


@pytest.mark.parametrize("noise", [0.005, 0.01, 0.02])
def test_a_pair_that_ends_early_is_unbiased_and_within_its_tolerance(noise):
    ratios = [math.log(statistics.median(blocks_taken(noise, 0, seed))) for seed in range(500)]
    assert statistics.fmean(ratios) == pytest.approx(0, abs=0.0005)
    assert statistics.stdev(ratios) < 0.005


def decision(ratios, threshold=()):
    (state,) = Side.of(None, [Case("a", Path(), Snippet("x", 1), "")]).working()
    states = [
        replace(state, processes=tuple(Process(calls=1, samples_ns=[ns]) for ns in side))
        for side in ([1.0] * len(ratios), ratios)
    ]
    pairing = Pairing(id="0", side="a", cases=20, max_pairs=40)
    return stopping.until_settled(Policy.parse(threshold, None), pairing)(states)


def test_a_hopeless_case_stops_unsettled():
    ratios = [math.exp(each) for each in (0.1, -0.1, 0.2, -0.2, 0.15, -0.15) * 3]
    assert not decision(ratios[:-1]).enough
    assert decision(ratios).enough
    assert [state.settled for state in decision(ratios).states] == [False, False]


@pytest.mark.parametrize(("threshold", "tolerance"), [((), 0.005), ("1%", 0.0025), ("2x", 0.005)])
def test_a_tighter_threshold_asks_more_of_each_pair(threshold, tolerance):
    assert decision([1.0], threshold).tolerance == pytest.approx(tolerance)
