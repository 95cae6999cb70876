# Matrix products, from the direct operators to those that first work out which one to call.
setup: |
  x = torch.ones(4, 4)
  v = torch.ones(4)
  batch = torch.ones(2, 4, 4)
benchmarks:
  mm:
    params: {n: [4, 32]}
    setup: a = torch.ones(n, n); b = torch.ones(n, n)
    stmt: torch.mm(a, b)
    modes: [eager, script]
    cpp:
      setup: auto a = torch::ones({n, n}), b = torch::ones({n, n});
      stmt: torch::mm(a, b);
    tags: &tags [matmul, short]
  mm_transposed:
    setup: transposed = torch.ones(4, 4).t()
    stmt: torch.mm(x, transposed)
    tags: *tags
  addmm:
    stmt: torch.addmm(v, x, x)
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4}), v = torch::ones({4});
      stmt: torch::addmm(v, x, x);
    tags: *tags
  mv:
    stmt: torch.mv(x, v)
    tags: *tags
  dot:
    stmt: torch.dot(v, v)
    tags: *tags
  bmm:
    stmt: torch.bmm(batch, batch)
    threads: [1, 2]
    tags: *tags
  matmul:
    stmt: x @ x
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4});
      stmt: torch::matmul(x, x);
    tags: *tags
  matmul_broadcast:
    stmt: batch @ x
    tags: *tags
  einsum:
    stmt: torch.einsum("ij,jk->ik", x, x)
    tags: *tags
