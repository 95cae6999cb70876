# `side(a, b)` is `a` on the old side and `b` on the new. The tags are the verdicts that are right.
path: [../libraries]
imports: [asyncio, changes, collections, functools, itertools, mmap, numpy, os, random, tempfile,
          threading, time]
setup: |
  from changes import every, side, work
  x = torch.ones(4, 4)
benchmarks:
  # Work that only some calls do
  accumulation:
    tags: regressed
    params: {steps: [4, 32]}
    setup: |
      weights = [torch.ones(4, 4, requires_grad=True) for _ in range(3)]
      tick = every(steps, changes.Momentum(weights, clip=side(False, True)).step)
    stmt: sum(weights, x).sum().backward(); tick()
  periodic_with_before_each:
    tags: regressed
    setup: |
      tick = every(48, lambda: work(side(1000, 4000)))
    before_each: x.fill_(1)
    stmt: x.mul_(2); tick()
  two_periods:
    tags: regressed
    setup: |
      often, seldom = every(3, lambda: work(20)), every(200, lambda: work(side(2000, 8000)))
    stmt: often(); seldom()
  prime_period:
    tags: regressed
    setup: |
      tick = every(997, lambda: work(side(5000, 25000)))
    stmt: work(10); tick()
  more_frequent_step:
    tags: regressed
    setup: |
      tick = every(side(500, 125), lambda: work(8000))
    stmt: work(20); tick()
  rarer_step:
    tags: improved
    setup: |
      tick = every(side(64, 256), lambda: work(5000))
    stmt: work(20); tick()
  native_flush:  # compresses when its buffer is full, with no branch in Python
    tags: regressed
    setup: |
      import gzip, io
      file = io.BufferedWriter(gzip.open(os.devnull, "wb", side(0, 9)), 4096)
      line = random.randbytes(32).hex().encode()
    stmt: file.write(line)
  input_sizes:  # only the largest takes the slower path
    tags: regressed
    setup: |
      inputs = itertools.cycle([torch.ones(16)] * 20 + [torch.ones(n) for n in (256, 1024, 8000)])
      limit = side(10_000, 5000)
    stmt: |
      t = next(inputs)
      t.double().cumsum(0) if len(t) > limit else t.sum()
  random_work:
    tags: regressed
    setup: heavy = side(500, 2500)
    stmt: work(heavy if random.random() < 0.05 else 10)
  phase_shift:
    tags: [unchanged, inconclusive]
    setup: |
      tick = every(120, lambda: work(4000), phase=side(0, 110))
    stmt: x + x; tick()
  other_seed:
    tags: [unchanged, inconclusive]
    setup: rng = random.Random(side(1, 2))
    stmt: work(1000 if rng.random() < 0.05 else 10)

  # Garbage
  kept_exception: {tags: regressed, setup: "keep = side(False, True)", stmt: changes.attempt(keep)}
  recursive_closure: {tags: regressed, setup: "tie = side(False, True)", stmt: changes.visit(tie)}
  broken_cycle: {tags: improved, setup: "tie = side(True, False)", stmt: changes.visit(tie)}
  huge_setup:
    tags: unchanged
    setup: ballast = [[index] for index in range(side(0, 100_000))]
    stmt: changes.visit(True)

  # The same work with a higher peak: the new side holds all its pieces at once
  peak:
    tags: regressed
    params: {kind: [tensor, array, objects]}
    setup: |
      make = {
          "tensor": lambda: torch.empty(16_000),
          "array": lambda: numpy.empty(8000),
          "objects": lambda: [None] * 4000,
      }[kind]
      held = side(1, 12)
    stmt: collections.deque((make() for _ in range(12)), held).clear()
  peak_of_malloc:
    tags: regressed
    setup: |
      libc = changes.libc
      size = side(20_000, 2_000_000)
    stmt: libc.free(libc.malloc(size)); work(500)

  # Leaks
  leak:
    tags: regressed
    params: {kind: [tensor, array, objects, mapping]}
    setup: |
      make = {
          "tensor": lambda: torch.ones(256),
          "array": lambda: numpy.ones(128),
          "objects": lambda: {"loss": random.random()},
          "mapping": lambda: changes.mapping(4096),
      }[kind]
      kept = collections.deque(maxlen=side(1, None))
    stmt: kept.append(make()); work(300)
  leak_of_malloc:
    tags: regressed
    setup: release = side(changes.libc.free, bool)
    stmt: release(changes.allocate(512))
  leak_of_graph:  # a running loss that is not detached
    tags: regressed
    setup: |
      w, totals = torch.ones(4, requires_grad=True), [torch.zeros(())]
      value = side(torch.Tensor.detach, lambda loss: loss)
    stmt: totals[0] = totals[0] + value((w * w).sum())
  occasional_leak:
    tags: regressed
    setup: |
      kept = collections.deque(maxlen=side(1, None))
      tick = every(100, lambda: kept.append(torch.empty(4096)))
    stmt: x + x; tick()
  fixed_leak:
    tags: improved
    setup: kept = collections.deque(maxlen=side(None, 1))
    stmt: kept.append(torch.empty(1024)); work(3000)
  bounded_history:  # it grows only until it is full
    tags: unchanged
    setup: recent = collections.deque(maxlen=side(4, 200))
    stmt: recent.append(bytes(64)); work(1000)
  bounded_cache:
    tags: unchanged
    setup: |
      keys = itertools.cycle(range(1000, 1500))
      lookup = functools.lru_cache(side(16, 128))(lambda key: bytes(64))
    stmt: lookup(next(keys)); work(2000)

  # Waiting and the kernel
  lock_wait:
    tags: regressed
    setup: |
      lock = threading.Lock()
      lock.acquire()
      patience = side(0, 0.0003)
    stmt: lock.acquire(timeout=patience); work(3000)
  longer_sleep:
    tags: regressed
    setup: pause = side(0.0001, 0.001)
    stmt: time.sleep(pause); x + x
  occasional_sleep:
    tags: regressed
    setup: |
      tick = every(50, side(time.monotonic, lambda: time.sleep(0.002)))
    stmt: work(500); tick()
  same_sleep: {tags: [unchanged, inconclusive], stmt: time.sleep(0.0002); x + x}
  removed_sleep:
    tags: improved
    setup: |
      pause = side(lambda: time.sleep(0.0005), time.monotonic)
    stmt: pause(); work(3000)
  returned_pages:  # each call faults its buffer in again
    tags: regressed
    setup: |
      pages = mmap.mmap(-1, 1 << 18, flags=mmap.MAP_PRIVATE)
      advice = side(mmap.MADV_NORMAL, mmap.MADV_DONTNEED)
      view = numpy.frombuffer(pages, "f4")
    stmt: view.fill(1); pages.madvise(advice)
  larger_write:
    tags: regressed
    setup: file, data = tempfile.TemporaryFile(), bytes(side(4096, 4 << 20))
    stmt: os.pwrite(file.fileno(), data, 0)
  unbuffered_writes:
    tags: regressed
    setup: file, lines = open(os.devnull, "wb", side(8192, 0)), [b"a line"] * 100
    stmt: file.writelines(lines)
  same_fsync:
    tags: [unchanged, inconclusive]
    setup: file = tempfile.TemporaryFile()
    stmt: os.pwrite(file.fileno(), b"x", 0); os.fsync(file.fileno())
  leak_until_the_input_ends:
    tags: regressed
    setup: items, kept = iter(range(900)), collections.deque(maxlen=side(1, None))
    stmt: next(items); kept.append(torch.empty(1024)); work(3000)
  slower_helper_thread:
    tags: regressed
    setup: |
      submit = changes.background(lambda: work(side(1000, 3000)))
    stmt: submit()

  # Locality and branches
  transposed_walk:
    tags: regressed
    setup: |
      table = numpy.ones(1 << 20)
      order = numpy.arange(1 << 20).reshape(1024, 1024)
      order = side(order[:32], order.T[:32]).flatten()
    stmt: table.take(order)
  unpredictable_mask:
    tags: regressed
    setup: |
      values, mask = torch.ones(8000), torch.rand(8000) < 0.5
      values, mask = values.numpy(), side(mask.sort().values, mask).numpy()
    stmt: numpy.copyto(values, 2, where=mask)

  # First calls, and calls that do not do what they seem to
  dearer_lazy_table:
    tags: regressed
    setup: size = side(2000, 40_000)
    stmt: changes.lazy_table(size)[7]; x + x
  same_lazy_table: {tags: unchanged, stmt: "changes.lazy_table(20_000)[7]; x + x"}
  await_in_setup:
    tags: regressed
    setup: |
      async def connect():
          await asyncio.sleep(0)
          return side(1000, 2000)
      async def request(steps):
          await asyncio.sleep(0)
          return work(steps)
      steps = await connect()
    stmt: await request(steps)
  read_once:
    tags: [regressed, inconclusive]
    setup: |
      file = tempfile.TemporaryFile()
      file.write(b"1 2 3 4\n" * 200)
      file.seek(0)
      parse = side(bytes.split, lambda line: [float(word) for word in line.split()])
    stmt: |
      for line in file: parse(line)
  drained_queue:
    tags: [regressed, inconclusive]
    setup: pending, steps = list(range(50)), side(10, 40)
    stmt: |
      while pending:
          pending.pop(); work(steps)
  unconsumed_generator:
    tags: [regressed, inconclusive]
    setup: count = side(10, 100)
    stmt: (batch + 1 for batch in changes.batches(count))

  # Clocks
  progress_bar:
    tags: [unchanged, inconclusive]
    params: {seconds: [0.002, 0.1]}
    setup: |
      update = changes.throttled(seconds, lambda: work(2000))
    stmt: |
      for _ in range(20): work(20); update()
  slower_beside_a_progress_bar:
    tags: regressed
    setup: |
      update, steps = changes.throttled(0.1, lambda: work(200)), side(1000, 3000)
    stmt: work(steps); update()
  deadline:
    tags: [unchanged, inconclusive]
    stmt: |
      deadline = time.monotonic_ns() + 300_000
      while time.monotonic_ns() < deadline: work(5)

  # Trade-offs, in which the loss must not hide behind the gain
  fewer_instructions_higher_peak:
    tags: inconclusive
    setup: rows = torch.ones(128, 1024).split(side(2, 128))
    stmt: |
      for part in rows: (part * 2).sum()
  fewer_instructions_but_a_wait:
    tags: regressed
    setup: |
      steps, pause = side((2000, time.monotonic), (1000, lambda: time.sleep(0.0005)))
    stmt: work(steps); pause()

  # Controls
  plain_same: {tags: unchanged, stmt: (x @ x).relu()}
  plain_slower: {tags: regressed, setup: "steps = side(1000, 1100)", stmt: work(steps)}
  plain_faster: {tags: improved, setup: "steps = side(1000, 800)", stmt: work(steps)}
