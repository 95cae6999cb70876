path: .
imports: [served]
benchmarks:
  handed_over:
    params: {n: [2000, 20000]}
    stmt: served.JOBS.put(n)
  served_and_awaited:
    params: {n: [2000, 20000]}
    stmt: served.JOBS.put(n); served.DONE.get()
