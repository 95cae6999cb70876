# New shapes over the same storage, and queries that touch no data.
setup: x = torch.ones(2, 3, 4)
benchmarks:
  view:
    stmt: x.view(6, 4)
    modes: [eager, script]
    cpp:
      setup: &operand auto x = torch::ones({2, 3, 4});
      stmt: x.view({6, 4});
    tags: &tags [views, short]
  view_requires_grad:
    setup: x.requires_grad_()
    stmt: x.view(6, 4)
    backward: [false, true]
    tags: *tags
  reshape:
    stmt: x.reshape(-1)
    cpp:
      setup: *operand
      stmt: x.reshape({-1});
    tags: *tags
  transpose:
    stmt: x.transpose(0, 1)
    modes: [eager, script]
    cpp:
      setup: *operand
      stmt: x.transpose(0, 1);
    tags: *tags
  permute:
    stmt: x.permute(2, 0, 1)
    tags: *tags
  unsqueeze:
    stmt: x.unsqueeze(0)
    tags: *tags
  unsqueeze_inplace:
    # Each call adds a dimension, so each call gets a fresh view.
    before_each: y = x.view(2, 3, 4)
    stmt: y.unsqueeze_(0)
    tags: *tags
  expand:
    stmt: x.expand(5, 2, 3, 4)
    tags: *tags
  split:
    stmt: x.split(2, dim=2)
    tags: *tags
  detach:
    stmt: x.detach()
    tags: *tags
  shape:
    stmt: x.shape
    tags: *tags
