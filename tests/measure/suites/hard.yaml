benchmarks:
  zeroed:
    params: {n: [1000, 60000]}
    stmt: bytes(n)
  pool:
    setup: x = torch.ones(200000); y = torch.empty(200000)
    threads: [1, 2]
    stmt: torch.exp(x, out=y)
  here:
    setup: "work = lambda: sum(range(20000))"
    stmt: work()
  on_a_thread:
    setup: |
      from concurrent.futures import ThreadPoolExecutor
      pool = ThreadPoolExecutor(1)
      work = lambda: sum(range(20000))
    stmt: pool.submit(work).result()
  not_waited_for:
    setup: |
      from concurrent.futures import ThreadPoolExecutor
      pool = ThreadPoolExecutor(1)
      work = lambda: sum(range(20000))
    stmt: pool.submit(work)
  in_a_child:
    setup: import subprocess
    stmt: subprocess.run(["true"])
  decays:
    setup: x = torch.ones(4)
    stmt: x.mul_(0.5)
  grows:
    setup: x = torch.ones(4)
    stmt: x.unsqueeze_(0)
  harmless:
    setup: x = torch.ones(4)
    stmt: x.add_(1)
  prints:
    setup: import sys
    stmt: print('{"error"}'); print("noise", file=sys.stderr)
  raises:
    setup: x = torch.ones(3)
    stmt: |
      y = torch.ones(4)
      x + y
  raises_in_setup:
    setup: raise KeyError("in setup")
    stmt: pass
  exits:
    setup: import sys
    stmt: sys.exit(0)
  vanishes:
    setup: import os
    stmt: os._exit(0)
  segfaults:
    setup: import ctypes
    stmt: ctypes.string_at(0)
  hangs:
    timeout: 1
    stmt: |
      while True:
          pass
  raises_under_valgrind:
    setup: import os
    stmt: assert "valgrind" not in os.environ.get("LD_PRELOAD", ""), "only here"
  needs_more:
    requires: [no_such_package]
    stmt: pass
