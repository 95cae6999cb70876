"""Timing on GPUs, against stand-ins for torch's and the driver's: work is done on waiting."""

import os
import subprocess

import pytest

import icount
from harness import cli
from icount.measure.build import locate
from icount.measure.counting.valgrind import counting_environment

GPUS = """
import time
import torch

queued, seeds = {}, []
allocates = True


def launch(index, seconds=0.02):
    queued[index] = queued.get(index, 0) + seconds


def synchronize(index=0):
    assert index in queued, "this would have made a context on an unused device"
    if queued[index]:
        time.sleep(queued[index])
    queued[index] = 0


torch.version.cuda = "12.8"
torch.cuda.is_initialized = lambda: bool(queued)
torch.cuda.device_count = lambda: 3
torch.cuda.max_memory_allocated = lambda index: 512 * (index in queued and allocates)
torch.cuda.synchronize = synchronize
torch.cuda.manual_seed_all = seeds.append
torch._C._cuda_hasPrimaryContext = queued.__contains__
"""
DRIVER = """
#include <assert.h>
#include <unistd.h>
static int started, held, queued;
static long current;
void launch(void) { started = queued = 1; }
int cuDeviceGetCount(int *count) { if (started) *count = 2; return started ? 0 : 3; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *on) { *on = device; return 0; }
int cuDevicePrimaryCtxRetain(long *context, int device) { assert(device && !held++);
    *context = 1L << 40; return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { held--; return 0; }
int cuCtxPushCurrent_v2(long context) { assert(!current); current = context; return 0; }
int cuCtxPopCurrent_v2(long *context) { current = 0; return 0; }
int cuCtxSynchronize(void) { assert(current == 1L << 40); if (queued) usleep(20000);
    return queued = 0; }
"""
SUITE = """
path: [.]
imports: [torch, ctypes, gpus, itertools, os]
benchmarks:
  another: {setup: gpus.launch(0), stmt: gpus.launch(2)}
  two: {stmt: "gpus.launch(0, 0.01); gpus.launch(1, 0.01)"}
  cold: {cold: true, stmt: gpus.launch(1)}
  uncached:
    setup: |
      gpus.allocates = False
      os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    stmt: gpus.launch(0)
  rarely:
    setup: calls = itertools.count(1)
    stmt: |
      if next(calls) % 4 == 0: gpus.launch(0, 0.004)
  left_by_the_set_up: {cold: true, setup: "gpus.launch(1, 0.3)", stmt: "gpus.launch(0, 0)"}
  no_tensor: {setup: gpus.allocates = False, stmt: gpus.launch(0)}
  beside_dynamo: {setup: import torch._dynamo; gpus.allocates = False, stmt: gpus.launch(0)}
  not_torchs: {setup: 'driver = ctypes.CDLL("./driver.so")', stmt: driver.launch()}
  not_torchs_cold: {cold: true, stmt: 'ctypes.CDLL("./driver.so").launch()'}
  seeded: {setup: "assert gpus.seeds == [0]", stmt: pass}
"""
OPTIONS = ["--max-pairs", "2", "--env", "CUDA_VISIBLE_DEVICES=0,1,2"]
CHOICES = {
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    "HIP_VISIBLE_DEVICES": "1",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "PYTORCH_ALLOC_CONF": "expandable_segments:True",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    (folder / "gpus.py").write_text(GPUS)
    (folder / "suite.yaml").write_text(SUITE)
    compiler = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-odriver.so", "-xc", "-"]
    subprocess.run(compiler, input=DRIVER, text=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def timed(folder):
    cli("run", folder / "suite.yaml", "--measure", "time", *OPTIONS, "-o", folder / "run.json")
    return icount.load_run(folder / "run.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("another", "two", "cold", "uncached", "rarely", "no_tensor", "beside_dynamo"),
        *("not_torchs", "not_torchs_cold"),
    ],
)
def test_a_time_holds_the_work_of_every_device(timed, name):
    if name.startswith("not_torchs") and os.path.exists("/dev/nvidiactl"):
        pytest.skip("the real driver has the stand-in's name")
    assert timed[name].reason is None
    assert timed[name].time.median_ns >= (0.0009e9 if name == "rarely" else 0.02e9)


@pytest.mark.slow
def test_rare_work_on_a_device_is_timed_where_counts_are_asked_for_too(folder):
    cli("run", folder / "suite.yaml", "-k", "rarely", *OPTIONS, "-o", folder / "both.json")
    found = icount.load_run(folder / "both.json")["rarely"]
    assert found.instructions is None
    assert found.time.median_ns >= 0.0009e9


@pytest.mark.slow
def test_a_block_is_sized_by_the_devices_time(timed):
    assert {process.calls for process in timed["uncached"].time.processes} == {1}
    assert {process.calls for process in timed["rarely"].time.processes} == {4}


@pytest.mark.slow
def test_the_set_ups_work_is_not_timed(timed):
    assert timed["left_by_the_set_up"].time.median_ns < 0.3e9


@pytest.mark.slow
def test_the_devices_are_seeded_before_the_set_up(timed):
    assert timed["seeded"].reason is None


def test_the_choices_for_devices_reach_timing_and_not_counting(monkeypatch):
    for name in CHOICES:
        monkeypatch.delenv(name, raising=False)
    before = counting_environment(locate(None, None))
    for name, value in CHOICES.items():
        monkeypatch.setenv(name, value)
    build = locate(None, None)
    assert CHOICES.items() <= build.environment({"PYTHONHASHSEED": "1"}).items()
    assert not CHOICES.keys() & build.withheld()
    assert counting_environment(build) == before
