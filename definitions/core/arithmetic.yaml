# Elementwise operators. On tensors this small the cost is dispatch, not the kernel.
setup: |
  x = torch.full((4, 4), 1.5)
  y = torch.full((4, 4), 2.0)
benchmarks:
  add:
    params: {n: [4, 64]}
    setup: a = torch.ones(n, n); b = torch.ones(n, n)
    stmt: a + b
    modes: [eager, script]
    cpp:
      setup: auto a = torch::ones({n, n}), b = torch::ones({n, n});
      stmt: a + b;
    tags: &tags [arithmetic, short]
  add_scalar:
    stmt: x + 1.0
    modes: [eager, script]
    cpp:
      setup: &operands auto x = torch::full({4, 4}, 1.5), y = torch::full({4, 4}, 2.0);
      stmt: x + 1.0;
    tags: *tags
  add_broadcast:
    setup: row = torch.ones(4)
    stmt: x + row
    modes: [eager, script]
    tags: *tags
  add_inplace:
    # Adding zero leaves x the same however often the statement runs.
    setup: zero = torch.zeros(4, 4)
    stmt: x.add_(zero)
    modes: [eager, script]
    cpp:
      setup: auto x = torch::full({4, 4}, 1.5), zero = torch::zeros({4, 4});
      stmt: x.add_(zero);
    tags: *tags
  add_out:
    setup: out = torch.empty(4, 4)
    stmt: torch.add(x, y, out=out)
    cpp:
      setup: |
        auto x = torch::full({4, 4}, 1.5), y = torch::full({4, 4}, 2.0);
        auto out = torch::empty({4, 4});
      stmt: torch::add_out(out, x, y);
    tags: *tags
  add_requires_grad:
    setup: x.requires_grad_()
    stmt: x + y
    modes: [eager, script]
    backward: [false, true]
    cpp:
      setup: |
        auto x = torch::full({4, 4}, 1.5), y = torch::full({4, 4}, 2.0);
        x.requires_grad_();
      stmt: x + y;
    tags: *tags
  add_inference_mode:
    context: torch.inference_mode()
    stmt: x + y
    cpp:
      setup: |
        auto x = torch::full({4, 4}, 1.5), y = torch::full({4, 4}, 2.0);
        c10::InferenceMode guard;
      stmt: x + y;
    tags: *tags
  mul:
    stmt: x * y
    modes: [eager, script]
    cpp:
      setup: *operands
      stmt: x * y;
    tags: *tags
  mul_inplace:
    # Without the refill, x would decay through the denormals to zero.
    before_each: x.fill_(1.5)
    stmt: x.mul_(0.5)
    tags: *tags
  div:
    stmt: x / y
    tags: *tags
  pow:
    stmt: x ** 2
    tags: *tags
  unary:
    params: {op: [neg, exp, sqrt]}
    setup: f = getattr(torch, op)
    stmt: f(x)
    tags: *tags
  greater:
    stmt: x > y
    tags: *tags
  where:
    setup: mask = torch.eye(4, dtype=torch.bool)
    stmt: torch.where(mask, x, y)
    modes: [eager, script]
    tags: *tags
  add_parallel:
    # ATen shares elementwise work between threads only above 32,768 elements.
    setup: a = torch.ones(256, 256); b = torch.ones(256, 256)
    stmt: a + b
    threads: [1, 2]
    cpp:
      setup: auto a = torch::ones({256, 256}), b = torch::ones({256, 256});
      stmt: a + b;
    tags: *tags
