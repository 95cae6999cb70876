"""What the native probe and the rehearsal find, on real torch without Valgrind."""

import textwrap

import pytest

import icount
from icount.measure import native, probing, rehearsal
from icount.measure.build import locate
from icount.measure.options import Options
from icount.measure.side import Side

pytestmark = pytest.mark.slow

MB = 1 << 20
SUITE = """
path: [.]
imports: [helper]
setup: |
  import asyncio, collections, ctypes, datetime, itertools, mmap, os
  import queue, random, threading, time, numpy
  libc = ctypes.CDLL(None)
  libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
  store = type("Store", (), {"kept": [], "recent": collections.deque(maxlen=100)})
  x, MB = torch.ones(4), 1 << 20
benchmarks:
  plain: {stmt: x + x}
  under_a_strict_mode:
    setup: |
      class OnlyAdd(torch.overrides.TorchFunctionMode):
          def __torch_function__(self, function, types, arguments, keywords=None):
              assert function is torch.add
              return function(*arguments)
    context: OnlyAdd()
    stmt: torch.add(x, x)
  peak_tensor: {stmt: "torch.empty(MB, dtype=torch.uint8); torch.empty(MB, dtype=torch.uint8)"}
  peak_numpy: {stmt: "numpy.empty(MB, 'u1')"}
  peak_objects: {stmt: "[bytes(1000 - 41) for _ in range(MB // 1000)]"}
  peak_malloc: {stmt: libc.free(libc.malloc(MB))}
  peak_cold: {stmt: libc.free(libc.malloc(MB)), cold: true}
  peak_mapped:
    stmt: |
      with mmap.mmap(-1, 16 * MB) as m:
          m[::4096] = bytes(4096)
  kept_tensor: {stmt: store.kept.append(torch.ones(2500))}
  kept_numpy: {stmt: store.kept.append(numpy.ones(1250))}
  kept_objects: {stmt: "store.kept.append([bytes(400 - 41) for _ in range(25)])"}
  kept_malloc: {stmt: libc.malloc(10_000)}
  bounded: {stmt: store.recent.append(torch.ones(2500))}
  lock_wait:
    setup: lock = threading.Lock(); lock.acquire()
    stmt: lock.acquire(timeout=0.0002)
  rare_sleep:
    setup: calls = itertools.count()
    stmt: |
      if next(calls) % 100 == 0:
          time.sleep(0.001)
  sleep_before_each: {before_each: time.sleep(0.0001), stmt: x + x}
  sleep: {stmt: time.sleep(0.002)}
  sleep_on_event: {setup: never = threading.Event(), stmt: never.wait(0.002)}
  sleep_on_lock:
    setup: lock = threading.Lock(); lock.acquire()
    stmt: lock.acquire(timeout=0.002)
  sleep_awaited: {stmt: await asyncio.sleep(0.002)}
  waits_for_a_thread:
    setup: import concurrent.futures as futures; pool = futures.ThreadPoolExecutor(1)
    stmt: pool.submit(time.sleep, 0.002).result(5)
  syncs:
    setup: import tempfile; file, data = tempfile.TemporaryFile(), bytes(5000)
    stmt: os.pwrite(file.fileno(), data, 0); os.fsync(file.fileno()); os.pread(file.fileno(), 70, 0)
  polls_until_a_deadline:
    setup: file = os.open(os.devnull, os.O_WRONLY)
    stmt: |
      end = time.monotonic() + 0.0002
      while time.monotonic() < end:
          os.write(file, b"x")
  sizes:
    setup: lengths = itertools.cycle([10, 10, 10, 10, 3000])
    stmt: sum(range(next(lengths)))
  sorts:
    setup: values = [random.random() for _ in range(2000)]
    stmt: values.sort()
  overwrites:
    setup: a, out = torch.ones(5000), torch.zeros(5000)
    stmt: torch.add(a, a, out=out)
  reads_once:
    setup: store.file = open(os.__file__)
    stmt: store.file.read()
  rewinds:
    setup: file = open(os.__file__)
    before_each: file.seek(0)
    stmt: file.read()
  collects_all: {setup: import gc, stmt: gc.collect()}
  fills_a_large_cache:
    setup: store.items = collections.deque(maxlen=6000)
    stmt: store.items.append(bytes(500))
  drains:
    setup: store.jobs = collections.deque(range(1000))
    stmt: |
      while store.jobs:
          store.jobs.pop()
  stalls:
    setup: |
      jobs = queue.SimpleQueue()
      for job in range(500):
          jobs.put(job)
    stmt: jobs.get()
  gathers:
    setup: "async def handler(): pass"
    stmt: asyncio.gather(handler(), handler())
  sliced: {stmt: "itertools.islice((a for a in x), 5)"}
  rarely_throttled:
    setup: calls, last = itertools.count(), time.monotonic()
    stmt: |
      if next(calls) % 10 == 0 and time.monotonic() - last > 0.5:
          last = time.monotonic()
  like_tqdm:
    setup: calls, stride, last = 0, 1, time.monotonic() - 1
    stmt: |
      calls += 1
      if calls >= stride and time.monotonic() - last > 0.002:
          last, calls = time.monotonic(), 0
          stride = 400 + int(last * 1e6) % 100
  deadline_by_date:
    stmt: |
      end = datetime.datetime.now() + datetime.timedelta(microseconds=100)
      while datetime.datetime.now() < end:
          pass
  two_long_periods:
    setup: calls = itertools.count(1)
    stmt: |
      call = next(calls)
      if call % 64 == 0:
          sum(range(5000))
      if call % 101 == 0:
          sum(range(20000))
          pass
  exclusive:
    setup: |
      import fcntl
      fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
      lengths = itertools.cycle([10, 10, 10, 10, 3000])
    stmt: sum(range(next(lengths)))
  beside_a_poller:
    setup: |
      def poll():
          while True:
              time.sleep(0.001); sum(range(10000))
      threading.Thread(target=poll, daemon=True).start()
      calls = itertools.count()
    stmt: |
      if next(calls) % 100 == 0:
          x + x
  runs_out:
    setup: items = iter(range(500))
    stmt: next(items)
  runs_out_sleeping_and_leaking:
    params: {calls: [300, 1500]}
    setup: items = iter(range(calls))
    stmt: next(items); time.sleep(0.0001); libc.malloc(10_000)
  runs_out_of_periods:
    setup: items = iter(range(400))
    stmt: |
      if next(items) % 100 == 0:
          x + x
  slow_and_rare:
    setup: calls = itertools.count(1)
    stmt: |
      time.sleep(0.01)
      if next(calls) % 1000 == 0:
          x + x
  never_awaited:
    setup: "async def handler(): pass"
    stmt: "[handler() for _ in range(2)]"
  hidden_optimizer:
    setup: step = helper.optimizer().step
    stmt: step()
"""
HELPER = """
    import torch
    def optimizer():
        return torch.optim.SGD([torch.ones(4, requires_grad=True)], lr=0.1)
"""


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    (folder / "suite.yaml").write_text(SUITE)
    (folder / "helper.py").write_text(textwrap.dedent(HELPER))
    side = Side.of(locate(None, None), icount.load_cases(folder / "suite.yaml"))
    with native.native_server(side.build, counts=False) as server:
        *_, side = rehearsal.rehearse(side, server, Options(measure="counts"), lambda step: None)
    assert {id: state.reason for id, state in side.states.items() if not state.ok} == {}
    return {id: state.rehearsal for id, state in side.states.items()}


def figure(rehearsed, id, metric):
    return rehearsed[id].behaviour.used.counts[metric].per_call


def test_a_mode_that_refuses_the_probes_own_operators_does_no_harm(rehearsed):
    assert not rehearsed["under_a_strict_mode"].notes


def test_a_plain_case_has_nothing_to_report(rehearsed):
    found = rehearsed["plain"].behaviour
    assert (found.period, found.uneven, found.collects, found.notes) == (1, False, False, ())
    assert [figure(rehearsed, "plain", m) for m in ("kept_bytes", "waits", "page_faults")] == [
        0
    ] * 3
    assert figure(rehearsed, "plain", "peak_bytes") < 16_384


@pytest.mark.parametrize("kind", ["tensor", "numpy", "objects", "malloc", "cold"])
def test_the_peak_is_seen_whoever_allocates(rehearsed, kind):
    assert figure(rehearsed, f"peak_{kind}", "peak_bytes") == pytest.approx(MB, rel=0.05)


def test_a_mapping_of_its_own_shows_in_the_peak_and_the_page_faults(rehearsed):
    assert figure(rehearsed, "peak_mapped", "peak_bytes") == pytest.approx(16 * MB, rel=0.15)
    assert figure(rehearsed, "peak_mapped", "page_faults") == pytest.approx(4096, rel=0.01)


@pytest.mark.parametrize("kind", ["tensor", "numpy", "objects", "malloc"])
def test_a_leak_is_seen_whoever_allocates(rehearsed, kind):
    assert figure(rehearsed, f"kept_{kind}", "kept_bytes") == pytest.approx(10_000, rel=0.1)


@pytest.mark.parametrize("id", ["bounded", "fills_a_large_cache"])
def test_a_bounded_cache_is_no_leak(rehearsed, id):
    assert figure(rehearsed, id, "kept_bytes") < 16


@pytest.mark.parametrize(
    ("id", "waits"), [("lock_wait", 1), ("rare_sleep", 0.01), ("sleep_before_each", 0)]
)
def test_waits_are_those_of_the_statement_over_whole_periods(rehearsed, id, waits):
    assert figure(rehearsed, id, "waits") == pytest.approx(waits, rel=0.5)


@pytest.mark.parametrize("id", ["sleep", "sleep_on_event", "sleep_on_lock", "sleep_awaited"])
def test_a_wait_that_its_own_timer_ends_is_a_sleep(rehearsed, id):
    assert 1e6 < figure(rehearsed, id, "sleep_ns") < 1e7


@pytest.mark.parametrize("id", ["plain", "syncs", "waits_for_a_thread", "sleep_before_each"])
def test_no_other_wait_is_a_sleep(rehearsed, id):
    assert figure(rehearsed, id, "sleep_ns") == 0


@pytest.mark.parametrize(
    ("id", "io"), [("plain", [0, 0]), ("peak_cold", [0, 0]), ("syncs", [2, 5070])]
)
def test_reads_and_writes_are_counted_exactly(rehearsed, id, io):
    assert [figure(rehearsed, id, metric) for metric in ("io_calls", "io_bytes")] == io


def test_what_a_deadline_decides_has_a_wide_spread(rehearsed):
    count = rehearsed["polls_until_a_deadline"].used({}).counts["io_calls"]
    assert count.spread > count.per_call / 2 > 0


def test_a_period_inside_native_code_is_found_by_its_times(rehearsed):
    assert rehearsed["sizes"].behaviour.period == 5


def test_a_period_beyond_the_probe_is_read_off_its_counter(rehearsed):
    (note,) = rehearsed["slow_and_rare"].notes
    assert (note.code, "every 1,000 calls" in note.text) == ("rare_branch", True)


def test_a_period_that_valgrind_would_never_finish_is_not_counted():
    assert probing.Behaviour(period=4, call_seconds=0.02).countable
    assert not probing.Behaviour(period=1000, call_seconds=0.005).countable


@pytest.mark.parametrize(
    ("id", "spent"),
    [
        ("sorts", True),
        ("reads_once", True),
        ("drains", True),
        ("overwrites", False),
        ("rewinds", False),
    ],
)
def test_an_input_is_spent_only_where_later_calls_do_less(rehearsed, id, spent):
    assert rehearsed[id].noted("spent_input") == spent


@pytest.mark.parametrize("id", ["runs_out", "stalls"])
def test_an_input_that_outlasts_a_count_does_not_fail_the_case(rehearsed, id):
    assert (rehearsed[id].behaviour.period, figure(rehearsed, id, "waits")) == (1, 0)


@pytest.mark.parametrize("calls", [300, 1500])
def test_an_input_that_runs_out_hides_no_sleep_and_no_leak(rehearsed, calls):
    id = f"runs_out_sleeping_and_leaking[calls={calls}]"
    assert figure(rehearsed, id, "waits") == pytest.approx(1, rel=0.5)
    assert figure(rehearsed, id, "kept_bytes") == pytest.approx(10_000, rel=0.1)
    assert not rehearsed[id].notes


def test_an_input_too_short_for_the_probe_is_noted(rehearsed):
    assert rehearsed["runs_out_of_periods"].noted("runs_out")


def test_a_set_up_that_cannot_run_twice_at_once_is_still_probed(rehearsed):
    assert rehearsed["exclusive"].behaviour.period == 5


def test_a_thread_that_never_rests_is_not_waited_for_again_and_again(rehearsed):
    assert rehearsed["beside_a_poller"].behaviour.period == 100
    assert figure(rehearsed, "beside_a_poller", "peak_bytes") < MB


def test_a_clock_is_noticed_in_any_call_and_under_any_name(rehearsed):
    assert rehearsed["rarely_throttled"].behaviour.clock_share is not None
    assert rehearsed["like_tqdm"].behaviour.clock_share is not None
    assert rehearsed["deadline_by_date"].noted("clock")


def test_uneven_calls_say_how_many_it_takes_to_meet_each_kind(rehearsed):
    found = rehearsed["two_long_periods"].behaviour
    assert found.uneven
    assert 100 <= found.rarest <= 110


def test_any_awaitable_is_awaited(rehearsed):
    assert rehearsed["gathers"].case.awaited


def test_a_full_collection_that_the_statement_asks_for_keeps_its_whole_cost(rehearsed):
    found = rehearsed["collects_all"].behaviour
    assert (found.collects_all, found.collects) == (True, False)


def test_a_coroutine_inside_the_result_is_noticed(rehearsed):
    assert rehearsed["never_awaited"].noted("never_started")
    assert rehearsed["sliced"].noted("never_started")


def test_a_lazy_import_is_found_behind_a_helper(rehearsed):
    assert rehearsed["hidden_optimizer"].case.imports == ("helper", "torch._dynamo")


def test_times_cover_whole_periods_and_the_collector(tmp_path):
    (tmp_path / "suite.yaml").write_text(
        textwrap.dedent("""
        benchmarks:
          rare:
            params: {extra: [0, 2000000]}
            setup: import itertools; calls = itertools.count()
            stmt: |
              if next(calls) % 1000 == 0:
                  sum(range(extra))
          collected:
            setup: |
              import gc
              def during(phase, info):
                  if phase == "start":
                      sum(range(300_000))
              gc.callbacks.append(during)
            stmt: node = []; node.append(node)
        """)
    )
    options = Options(measure="time", max_pairs=1)
    run = icount.run(icount.load_cases(tmp_path / "suite.yaml"), options=options)
    assert run["rare[extra=2000000]"].time.processes[0].calls % 1000 == 0
    assert run["rare[extra=2000000]"].figure("time") > 10 * run["rare[extra=0]"].figure("time")
    assert run["collected"].figure("time") > 10 * run["rare[extra=0]"].figure("time")


def test_a_compiled_case_that_runs_eagerly_does_not_pass_as_compiled(tmp_path):
    (tmp_path / "suite.yaml").write_text(
        textwrap.dedent("""
        setup: x = torch.ones(4)
        benchmarks:
          gives_up:
            setup: |
              class Counter(torch.nn.Module):
                  step = 0
                  def forward(self, x):
                      self.step += 1
                      return x.sin()
              compiled = torch.compile(Counter(), backend="eager")
            stmt: compiled(x)
          no_graph:
            setup: "compiled = torch.compile(lambda x: len(x.shape))"
            stmt: compiled(x)
        """)
    )
    side = Side.of(locate(None, None), icount.load_cases(tmp_path / "suite.yaml"))
    with native.native_server(side.build, counts=False) as server:
        *_, side = rehearsal.rehearse(side, server, Options(measure="time"), lambda step: None)
    assert "gave up recompiling" in side.states["gives_up"].reason
    assert side.states["no_graph"].rehearsal.noted("not_compiled")
