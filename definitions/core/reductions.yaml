# Many elements to few.
setup: x = torch.arange(16.0).reshape(4, 4)
benchmarks:
  sum:
    params: {n: [4, 64]}
    setup: a = torch.ones(n, n)
    stmt: a.sum()
    modes: [eager, script]
    cpp:
      setup: auto a = torch::ones({n, n});
      stmt: a.sum();
    tags: &tags [reductions, short]
  sum_dim:
    params: {dim: [0, 1]}
    stmt: x.sum(dim)
    cpp:
      setup: auto x = torch::arange(16.0).reshape({4, 4});
      stmt: x.sum(dim);
    tags: *tags
  mean:
    stmt: x.mean()
    modes: [eager, script]
    tags: *tags
  var:
    stmt: x.var()
    tags: *tags
  max_dim:
    stmt: x.max(dim=1)
    tags: *tags
  argmax:
    stmt: x.argmax()
    tags: *tags
  vector_norm:
    stmt: torch.linalg.vector_norm(x)
    tags: *tags
  any:
    setup: mask = x > 8
    stmt: mask.any()
    tags: *tags
  cumsum:
    stmt: x.cumsum(1)
    tags: *tags
  topk:
    stmt: x.topk(2)
    tags: *tags
  sum_parallel:
    # Large enough for ATen to share it between threads.
    setup: a = torch.ones(256, 256)
    stmt: a.sum()
    threads: [1, 2]
    tags: *tags
