"""Timing on a real GPU. Each statement only queues its work, which takes some 10 ms there."""

import importlib.util
import os
import textwrap

import pytest

import icount
from harness import cli

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="needs an NVIDIA GPU"),
]

CYCLES, LEAST_NS = 20_000_000, 5e6  # no GPU ticks at 4 GHz
SUITE = f"""
path: [.]
imports: [torch, itertools]
benchmarks:
  plain: {{setup: 'x = torch.ones(1, device="cuda")', stmt: torch.cuda._sleep({CYCLES})}}
  on_another_stream:
    setup: |
      x, stream = torch.ones(1, device="cuda"), torch.cuda.Stream()
    context: torch.cuda.stream(stream)
    stmt: torch.cuda._sleep({CYCLES})
  rarely:
    setup: x, calls = torch.ones(1, device="cuda"), itertools.count()
    stmt: |
      if next(calls) % 4 == 0: torch.cuda._sleep({4 * CYCLES})
  cold:
    cold: true
    setup: x = torch.ones(1, device="cuda"); torch.cuda._sleep(1)
    stmt: torch.cuda._sleep({CYCLES})
  left_by_the_set_up:
    cold: true
    setup: x = torch.ones(1, device="cuda"); x + x; torch.cuda._sleep({100 * CYCLES})
    stmt: x + x
  product:
    setup: x = torch.randn(8192, 8192, device="cuda", requires_grad=True)
    stmt: (x @ x).sum()
    modes: [eager, compile]
    backward: [false, true]
    cpp:
      setup: auto x = torch::randn({{8192, 8192}}, torch::kCUDA).requires_grad_();
      stmt: x.mm(x).sum();
  seeded:
    setup: |
      drawn = torch.rand(4, device="cuda")
      torch.cuda.manual_seed(0)
      assert drawn.equal(torch.rand(4, device="cuda"))
    stmt: drawn + 1
  beside_dynamo: {{setup: import torch._dynamo, stmt: torch.cuda._sleep({CYCLES})}}
  compiled_on_the_cpu: {{setup: x = torch.ones(1), stmt: x + x, modes: [compile]}}
  on_the_cpu: {{setup: x = torch.ones(1), stmt: x + x}}
"""
FILES = {
    "suite.yaml": SUITE,
    "cupy.yaml": """
        benchmarks:
          cupy:
            requires: [cupy]
            setup: import cupy; x = cupy.ones((8192, 8192), "float32")
            stmt: x @ x
    """,
    "test_started_on_import.py": f"""
        import torch

        X = torch.ones(1, device="cuda")

        def test_it(benchmark):
            benchmark(torch.cuda._sleep, {CYCLES})
    """,
    "test_asked_on_import.py": f"""
        import pytest, torch

        @pytest.mark.skipif(torch.cuda.get_device_capability() < (1, 0), reason="too old")
        def test_it(benchmark):
            x = torch.ones(1, device="cuda")
            benchmark(torch.cuda._sleep, {CYCLES})
    """,
    "test_work_without_a_tensor.py": f"""
        import torch

        def test_it(benchmark):
            benchmark(torch.cuda._sleep, {CYCLES})
    """,
}


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    for name, text in FILES.items():
        (folder / name).write_text(textwrap.dedent(text))
    options = ["--measure", "time", "--max-pairs", "2", "-o", folder / "run.json"]
    print(*cli("run", *(folder / name for name in FILES), *options))
    return icount.load_run(folder / "run.json")


def test_every_case_works(timed):
    unmet = [] if importlib.util.find_spec("cupy") else ["cupy"]
    assert [case.id for case in timed.cases if case.status != "ok"] == unmet


def test_a_time_holds_the_work_that_a_statement_queued(timed):
    quick = [case.id for case in timed.cases if case.time and case.time.median_ns < LEAST_NS]
    assert {id.partition("[")[0] for id in quick} == {
        *("left_by_the_set_up", "on_the_cpu", "compiled_on_the_cpu", "seeded")
    }


@pytest.mark.parametrize(("percent", "verdict"), [(0, "unchanged"), (10, "regressed")])
def test_two_sides_share_a_device(tmp_path, percent, verdict):
    (tmp_path / "suite.yaml").write_text(
        "imports: [torch, os]\nbenchmarks:\n  spin:\n"
        '    setup: x = torch.ones(1, device="cuda"); cycles = int(os.environ["CYCLES"])\n'
        "    stmt: torch.cuda._sleep(cycles)\n"
    )
    sides = ["--a-env", "CYCLES=2000000", "--b-env", f"CYCLES={20_000 * (100 + percent)}"]
    found = cli("ab", tmp_path / "suite.yaml", "--measure", "time", *sides, "--format", "json")
    assert found.json()["cases"][0]["verdict"] == verdict, found
