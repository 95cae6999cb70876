# What a window of warm calls would miss. `worse` is the side that must be found out.
setup: |
  import functools, itertools, os, random, time
  x = torch.ones(4, 4)
  def work(n):
      return sum(range(n))
benchmarks:
  periodic:
    params:
      - {period: 10, phase: 0, extra: 0}
      - {period: 10, phase: 0, extra: 1000}
      - {period: 1000, phase: 0, extra: 100000}
      - {period: 1000, phase: 371, extra: 100000}
    setup: calls = itertools.cycle([i == phase for i in range(period)])
    stmt: |
      if next(calls):
          work(extra)
      x + x
  periodic_and_restored:
    params: {extra: [0, 7000]}
    setup: calls = itertools.cycle([True] + [False] * 6)
    before_each: work(5000)
    stmt: |
      if next(calls):
          work(extra)
      x + x
  by_chance:
    params: {extra: [300, 1200]}
    stmt: |
      if random.random() < 0.2:
          work(extra)
  garbage:
    params:
      - {cycles: false, others: 0}
      - {cycles: true, others: 0}
      - {cycles: true, others: 20000}
    setup: bystanders = [[] for _ in range(others)]
    stmt: |
      for _ in range(20):
          node = [None]
          node[0] = node if cycles else None
  sleeps:
    params: {worse: [false, true]}
    stmt: work(3000); worse and time.sleep(0.0002)
  leaks:
    params: {worse: [false, true]}
    setup: |
      big, store = torch.ones(1000), type("Store", (), {"kept": []})
    stmt: y = big.clone(); worse and store.kept.append(y)
  holds:
    params: {n: [100000, 1000000]}
    stmt: torch.empty(n)
  walks:
    params: {worse: [false, true]}
    setup: |
      table = torch.ones(2_000_000)
      places = torch.randint(2_000_000, (20_000,)) if worse else torch.arange(20_000)
    stmt: table.index_select(0, places)
  lazy_table:
    params: {n: [10, 50000]}
    setup: table = functools.cache(work)
    stmt: table(n); x + x
  coroutine:
    params: {n: [1, 3]}
    setup: |
      async def handler(n):
          for _ in range(n):
              x + x
    stmt: handler(n)
  awaits:
    setup: |
      async def total(a):
          return a + a
      y = await total(x)
    stmt: await total(y)
  plain_total:
    setup: |
      def total(a):
          return a + a
    stmt: total(x)
  unstarted: {stmt: (a + a for a in x)}
  used_up:
    params: {n: [10, 100]}
    setup: rows = (x + x for _ in range(n))
    stmt: list(rows)
  throttled:
    params: {copy: [1, 2]}
    setup: |
      from time import monotonic
      last = 0.0
    stmt: |
      x + x
      if monotonic() - last > 0.002:
          last = monotonic(); work(300)
  deadline:
    stmt: |
      end = time.perf_counter() + 0.0002
      while time.perf_counter() < end:
          pass
  blas:
    params: {copy: [1, 2]}
    threads: 2
    setup: |
      import numpy
      a = numpy.ones((128, 128), "f4")
    stmt: a @ a
  flushed:
    setup: torch.set_flush_denormal(True); tiny = torch.full((1,), 1e-37)
    stmt: |
      v = tiny
      while v.item() != 0:
          v = v * 0.125
