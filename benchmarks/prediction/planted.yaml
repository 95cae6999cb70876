# `side(a, b)` is `a` on the old side and `b` on the new. Only the plain loop says which is slower.
path: [../libraries]
imports: [changes, collections, copy, itertools, json, logging, numpy, os, random, re, time]
setup: |
  from changes import every, side, work
  OLD, F = side(True, False), torch.nn.functional
  x, y, m = torch.rand(8, 8), torch.rand(8, 8), torch.rand(128, 128)
  a, numbers = numpy.random.rand(10_000), list(range(500))
benchmarks:
  # Python
  longer_loop:
    setup: steps = side(1000, 1150)
    stmt: work(steps)
  shorter_loop:
    setup: steps = side(1000, 500)
    stmt: work(steps)
  generator_for_list:
    stmt: |
      if OLD: sum([n * 2 for n in numbers])
      else: sum(n * 2 for n in numbers)
  checked_items:
    stmt: |
      if OLD: [str(n) for n in numbers]
      else: [str(n) for n in numbers if isinstance(n, int) and n >= 0]
  format_method:
    stmt: |
      if OLD: [f"{n}:{n}" for n in numbers]
      else: ["{}:{}".format(n, n) for n in numbers]
  sorted_keys:
    setup: |
      config = {f"key{n * 37 % 101}": n for n in range(100)}
    stmt: |
      if OLD: json.dumps(config)
      else: json.dumps(config, sort_keys=True)
  deep_copy:
    setup: |
      config = {f"key{n}": [n, n] for n in range(20)}
    stmt: |
      if OLD: json.loads(json.dumps(config))
      else: copy.deepcopy(config)
  uncompiled_pattern:
    setup: pattern, words = re.compile(r"\d+"), [f"layer{n}" for n in range(100)]
    stmt: |
      if OLD: [pattern.search(w) for w in words]
      else: [re.search(r"\d+", w) for w in words]
  silent_logging:
    setup: log = logging.getLogger("planted")
    stmt: |
      if OLD: [work(20) for _ in range(50)]
      else: [log.debug(f"step {work(20)}") for _ in range(50)]
  list_for_set:
    setup: known = side(set, list)(range(12))
    stmt: |
      [n in known for n in numbers]
  ordered_dict:
    setup: kind, pairs = side(dict, collections.OrderedDict), list(enumerate(numbers))
    stmt: kind(pairs); work(500)
  key_function:
    setup: random.shuffle(numbers)
    stmt: |
      if OLD: sorted(numbers)
      else: sorted(numbers, key=lambda n: n)
  joined_text:
    setup: words = [str(n) for n in numbers]
    stmt: |
      if OLD: ",".join(w for w in words)
      else: ",".join(words)

  # torch
  extra_clone:
    stmt: |
      if OLD: (x @ y + x).relu()
      else: (x @ y + x).relu().clone()
  scalar_operand:
    setup: two = torch.tensor(2.0)
    stmt: |
      if OLD: x * two + y
      else: x * 2 + y
  unfused_linear:
    setup: bias = torch.rand(8)
    stmt: |
      if OLD: F.linear(x, y, bias)
      else: x @ y.T + bias
  module_for_function:
    setup: layer = torch.nn.Linear(8, 8); w, b = layer.weight, layer.bias
    stmt: |
      if OLD: F.linear(x, w, b)
      else: layer(x)
  forward_hook:
    setup: |
      layer = torch.nn.Linear(8, 8)
      if not OLD: layer.register_forward_hook(lambda *_: None)
    stmt: layer(x)
  records_graph:
    setup: x.requires_grad_(side(False, True))
    stmt: (x * y + y).tanh()
  einsum:
    stmt: |
      if OLD: x @ y; m.sum()
      else: torch.einsum("ij,jk", x, y); m.sum()
  finite_check:
    stmt: |
      if OLD: m.softmax(1).log().sum(1)
      else: m.softmax(1).log().sum(1).isfinite().all()
  double_precision:
    setup: t = m.to(side(torch.float32, torch.float64))
    stmt: t @ t
  wider_layer:
    setup: w = torch.rand(128, side(128, 160))
    stmt: m @ w
  manual_softmax:
    stmt: |
      if OLD: m.softmax(1)
      else: (e := (m - m.amax(1, True)).exp()) / e.sum(1, True)
  in_place:
    stmt: |
      if OLD: (m + 1).relu().mul(2)
      else: (m + 1).relu_().mul_(2)
  strided_operand:
    setup: other = side(m.clone(), m.clone().T)
    stmt: (m + other).sum()
  deeper_backward:
    setup: |
      x.requires_grad_()
      layers = [y / 4] * side(4, 5)
    stmt: |
      h = x
      for w in layers: h = (h @ w).tanh()
      h.sum().backward()

  # NumPy
  defensive_copy:
    stmt: |
      if OLD: (a * a).sum()
      else: (numpy.array(a) * a).sum()
  dot_for_sum:
    stmt: |
      if OLD: (a * a).sum(); a.max()
      else: a @ a; a.max()
  array_from_list:
    setup: few = numbers[:50]; ready = numpy.array(few)
    stmt: |
      if OLD: numpy.mean(ready)
      else: numpy.mean(few)
  nan_aware:
    stmt: |
      if OLD: a.std()
      else: numpy.nanstd(a)
  longer_transform:
    setup: |
      signal = a[: side(2048, 2560)]
    stmt: numpy.fft.rfft(signal)

  # What a count of instructions may miss, or get backwards
  division:
    stmt: |
      if OLD: a * (1 / 3)
      else: a / 3
  denormals:
    setup: t = torch.full((4000,), side(1e-3, 1e-39))
    stmt: t * 0.5; work(500)
  unpredictable_branches:
    setup: |
      mask = numpy.random.rand(len(a)) < 0.5
      mask = side(numpy.sort(mask), mask)
    stmt: numpy.where(mask, a, 0.0)
  scattered_rows:
    setup: |
      table = torch.ones(250_000, 16)
      rows = side(torch.arange(250_000), torch.randperm(250_000))
      chunks = itertools.cycle(rows.view(-1, 2000))
    stmt: table.index_select(0, next(chunks))
  column_walk:
    setup: |
      grid, out = numpy.ones((512, 512)), numpy.empty((512, 128))
      source = side(grid[:, :256:2], grid[:128].T)
    stmt: numpy.copyto(out, source)
  scattered_objects:
    setup: |
      values = [float(n) for n in range(200_000)]
      if not OLD: random.shuffle(values)
      chunks = itertools.cycle([values[n : n + 5000] for n in range(0, 200_000, 5000)])
    stmt: sum(next(chunks))
  cyclic_garbage:
    setup: tie = side(False, True)
    stmt: changes.visit(tie)
  dearer_flush:
    setup: |
      tick = every(100, lambda: work(side(5000, 10_000)))
    stmt: x + y; work(50); tick()
  rarer_but_dearer_flush:
    setup: |
      period, steps = side((10, 500), (200, 20_000))
      tick = every(period, lambda: work(steps))
    stmt: work(50); tick()
  short_sleep:
    stmt: |
      if OLD: work(4000)
      else: work(3900); time.sleep(0.00005)
  system_calls:
    stmt: |
      if OLD: work(300)
      else: work(300); os.stat("."); os.stat("..")
  larger_read:
    setup: source, buffer = open("/dev/urandom", "rb", 0), bytearray(side(64, 8192))
    stmt: source.readinto(buffer); work(1000)
  handed_to_a_thread:
    setup: |
      def job(): work(1000)
      call = job if OLD else changes.background(job)
    stmt: call()

  # No change, or none that should matter
  same_python:
    stmt: sorted(map(str, numbers))
  same_torch:
    stmt: F.layer_norm(m, [128]).relu()
  same_numpy:
    stmt: numpy.sqrt(a).sum()
  method_for_function:
    stmt: |
      if OLD: torch.tanh(m)
      else: m.tanh()
  one_more_step:
    setup: steps = side(1000, 1005)
    stmt: work(steps)
  other_phase:
    setup: |
      tick = every(64, lambda: work(3000), phase=side(0, 50))
    stmt: work(50); tick()
