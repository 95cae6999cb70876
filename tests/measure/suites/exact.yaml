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
