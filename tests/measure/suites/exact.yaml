setup: x = torch.ones(4, 4); y = torch.ones(4, 4)
benchmarks:
  add: {stmt: x + y}
  add_and_dim: {stmt: x + y; x.dim()}
  add_and_allocation: {stmt: x + y; bytes(1000)}
  copy:
    params: {n: [1000, 2000]}
    setup: source = torch.ones(n); target = torch.ones(n)
    stmt: target.copy_(source)
  nothing: {stmt: pass}
  compare_bytes:
    params: {n: [10, 100000]}
    setup: a = b"a" * n; b = b"a" * (n - 1) + b"a"
    stmt: a == b
  inference:
    setup: model = torch.nn.Linear(4, 4)
    context: torch.inference_mode()
    stmt: model(x)
  with_grad:
    setup: model = torch.nn.Linear(4, 4)
    stmt: model(x)
  restored:
    before_each: x = torch.ones(4, 4); (x @ x).sum()
    stmt: x.unsqueeze_(0)
  first_call:
    setup: |
      import functools
      @functools.cache
      def work():
          return sum(range(10000))
    cold: true
    stmt: work()
  later_call:
    setup: |
      import functools
      @functools.cache
      def work():
          return sum(range(10000))
    stmt: work()
  temporary_name:
    # A type is found whose lookup takes the name's slot in the type cache, or leaves it alone.
    params: {collides: [false, true], n: [0, 5000]}
    setup: |
      import sys
      def instance():
          return type("Owner", (), {"a": None})()
      def evicts(other):
          getattr(owner, chosen[0], None), getattr(other, "a")
          return sys.getrefcount(chosen[0]) == 2
      owner, stem = instance(), "n" * 90
      chosen = [stem + "s"]
      other = next(o for o in iter(instance, None) if evicts(o) == collides)
    stmt: |
      chosen.clear()  # the next name takes its address
      name = stem + "s"
      getattr(owner, name, None), getattr(other, "a")
      name = sum(range(n))
  hashed:
    setup: |
      key = type("Key", (), {"__hash__": lambda self: sum(range(1000))})()
    stmt: hash((key,))
