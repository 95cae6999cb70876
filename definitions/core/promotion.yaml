# Operands of different types, which TensorIterator must bring to a common one.
benchmarks:
  add_mixed:
    params:
      - {left: float32, right: float64}
      - {left: int64, right: float32}
      - {left: bool, right: int32}
      - {left: bfloat16, right: float32}
    setup: |
      x = torch.ones(4, 4, dtype=getattr(torch, left))
      y = torch.ones(4, 4, dtype=getattr(torch, right))
    stmt: x + y
    tags: &tags [promotion, short]
  mul_int_by_float_scalar:
    setup: x = torch.ones(4, 4, dtype=torch.int64)
    stmt: x * 2.5
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4}, torch::kInt64);
      stmt: x * 2.5;
    tags: *tags
  add_zero_dim_double:
    setup: x = torch.ones(4, 4); y = torch.tensor(1.0, dtype=torch.float64)
    stmt: x + y
    modes: [eager, script]
    cpp:
      setup: auto x = torch::ones({4, 4}), y = torch::tensor(1.0, torch::kFloat64);
      stmt: x + y;
    tags: *tags
  div_ints:
    setup: x = torch.arange(1, 17)
    stmt: x / x
    tags: *tags
  result_type:
    setup: x = torch.ones(4, dtype=torch.int32); y = torch.ones(4)
    stmt: torch.result_type(x, y)
    tags: *tags
