# Moving data between tensors, types and layouts, and out to Python.
setup: x = torch.ones(4, 4)
benchmarks:
  clone:
    params: {n: [4, 64]}
    setup: source = torch.ones(n, n)
    stmt: source.clone()
    modes: [eager, script]
    cpp:
      setup: auto source = torch::ones({n, n});
      stmt: source.clone();
    tags: &tags [copies, short]
  copy:
    setup: out = torch.empty(4, 4)
    stmt: out.copy_(x)
    cpp:
      setup: auto x = torch::ones({4, 4}), out = torch::empty({4, 4});
      stmt: out.copy_(x);
    tags: *tags
  contiguous:
    setup: transposed = x.t()
    stmt: transposed.contiguous()
    modes: [eager, script]
    cpp:
      setup: auto transposed = torch::ones({4, 4}).t();
      stmt: transposed.contiguous();
    tags: *tags
  to_dtype:
    # float32 is the type that x has already, so nothing is copied.
    params: {dtype: [float32, float64]}
    setup: target = getattr(torch, dtype)
    stmt: x.to(target)
    tags: *tags
  to_channels_last:
    setup: image = torch.ones(1, 3, 4, 4)
    stmt: image.to(memory_format=torch.channels_last)
    tags: *tags
  cat:
    stmt: torch.cat([x, x])
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4});
      stmt: torch::cat({x, x});
    tags: *tags
  stack:
    stmt: torch.stack([x, x])
    tags: *tags
  item:
    setup: scalar = torch.tensor(1.0)
    stmt: scalar.item()
    cpp:
      setup: auto scalar = torch::tensor(1.0);
      stmt: scalar.item<float>();
    tags: *tags
  tolist:
    stmt: x.tolist()
    tags: *tags
  contiguous_parallel:
    # Large enough for ATen to share it between threads.
    setup: columns = torch.ones(256, 512)[:, :256]
    stmt: columns.contiguous()
    threads: [1, 2]
    tags: *tags
