# Making tensors. Each result is freed at once, so the release is measured too.
benchmarks:
  empty:
    params: {shape: [[], [4, 4]]}
    stmt: torch.empty(shape)
    cpp:
      stmt: torch::empty(shape);
    tags: &tags [allocation, short]
  zeros:
    params: {n: [4, 64]}
    stmt: torch.zeros(n, n)
    modes: [eager, script]
    cpp:
      stmt: torch::zeros({n, n});
    tags: *tags
  full:
    stmt: torch.full((4, 4), 2.5)
    modes: [eager, script]
    tags: *tags
  arange:
    stmt: torch.arange(16)
    cpp:
      stmt: torch::arange(16);
    tags: *tags
  rand:
    setup: torch.manual_seed(0)
    stmt: torch.rand(4, 4)
    tags: *tags
  empty_like:
    setup: x = torch.ones(4, 4)
    stmt: torch.empty_like(x)
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4});
      stmt: torch::empty_like(x);
    tags: *tags
  new_zeros:
    setup: x = torch.ones(4, 4)
    stmt: x.new_zeros(4, 4)
    tags: *tags
  tensor_from_list:
    params: {n: [1, 64]}
    setup: values = [0.5] * n
    stmt: torch.tensor(values)
    tags: *tags
