# Reading and writing through Python subscripts and the index operators.
setup: |
  x = torch.arange(16.0).reshape(4, 4)
  rows = torch.tensor([0, 2])
benchmarks:
  index_int:
    stmt: x[1]
    modes: [eager, script]
    cpp:
      setup: &operands |
        auto x = torch::arange(16.0).reshape({4, 4});
        auto rows = torch::tensor({0, 2});
      stmt: x[1];
    tags: &tags [indexing, short]
  index_element:
    stmt: x[1, 2]
    tags: *tags
  index_slice:
    stmt: x[1:3]
    modes: [eager, script]
    cpp:
      setup: *operands
      stmt: x.index({torch::indexing::Slice(1, 3)});
    tags: *tags
  index_ellipsis_none:
    stmt: x[..., None]
    tags: *tags
  index_tensor:
    stmt: x[rows]
    modes: [eager, script]
    cpp:
      setup: *operands
      stmt: x.index({rows});
    tags: *tags
  index_list:
    stmt: x[[0, 2]]
    tags: *tags
  index_mask:
    setup: mask = x > 8
    stmt: x[mask]
    tags: *tags
  assign_element:
    stmt: x[1, 2] = 1.0
    cpp:
      setup: *operands
      stmt: x.index_put_({1, 2}, 1.0);
    tags: *tags
  assign_slice:
    setup: block = torch.ones(2, 4)
    stmt: x[1:3] = block
    tags: *tags
  assign_tensor:
    setup: block = torch.ones(2, 4)
    stmt: x[rows] = block
    tags: *tags
  index_select:
    stmt: x.index_select(0, rows)
    cpp:
      setup: *operands
      stmt: x.index_select(0, rows);
    tags: *tags
  gather:
    setup: index = torch.zeros(4, 2, dtype=torch.int64)
    stmt: x.gather(1, index)
    tags: *tags
