benchmarks:
  product:
    setup: x = torch.randn(8, 8); a = x.numpy()
    variants:
      absent: {imports: no_such_package, stmt: x}
      torch: x @ x
      numpy: {setup: torch.rand(1), stmt: b = a @ a}
      wrong: x * x
      broken: 1 / 0
      silent: print(end="")
    same_output: true
  in_place:
    # Only the first call of each can agree, and only if both draw the same numbers.
    setup: x = torch.ones(4)
    before_each: noise = torch.rand(4)
    variants:
      plain: x += noise
      scripted: {setup: torch.rand(1), stmt: x.add_(noise), modes: script}
    same_output: true
  sort:
    setup: x = torch.randn(8); a = x.numpy(); out = torch.zeros(8)
    variants: {copy: "x.sort()[0]", in_place: a.sort(); a, into: "out.copy_(x.sort()[0])"}
    same_output: true
  unseeded:
    setup: import os; x = torch.tensor(list(os.urandom(16)))
    variants: {one: x + 1, other: 1 + x}
    same_output: true
  overflows:
    setup: x = torch.full((64,), 60000.0).half()
    variants: {one: (x * x) / (x * x), other: (x + x) - (x + x)}
    same_output: true
  awaited:
    setup: |
      import asyncio; x = torch.ones(4)
      async def times(factor):
          await asyncio.sleep(0)
          return x * factor
    variants:
      plain: x * 2
      coroutine: times(2)
      assigned: y = times(2)
      awaits: y = await times(1); y + await times(1)
      wrong: times(3)
    same_output: true
  gradient:
    setup: x = torch.ones(4, requires_grad=True)
    variants: {right: x * x, wrong: x * x.detach()}
    backward: true
    same_output: true
  named:
    setup: wait = dict(short=0.001, long=0.004)[variant]; import time
    stmt: time.sleep(wait)
    variants: [short, long]
  blas:
    # A thread at work in BLAS is one more in the process.
    threads: [1, 2]
    setup: |
      import os, numpy
      a = numpy.ones((400, 400))
      def check(product):
          before = len(os.listdir("/proc/self/task"))
          product()
          started = len(os.listdir("/proc/self/task")) - before
          assert started == threads - 1, f"BLAS started {started} threads"
    variants:
      numpy: {setup: "check(lambda: a @ a)", stmt: a @ a}
      scipy:
        imports: scipy.linalg
        setup: "check(lambda: scipy.linalg.blas.dgemm(1.0, a, a))"
        stmt: scipy.linalg.blas.dgemm(1.0, a, a)
      loaded_late:
        setup: |
          def product():
              from scipy.linalg import blas
              blas.dgemm(1.0, a, a)
          check(product)
        stmt: product()
