# Forward passes of torch.nn modules, with autograd recording unless a context turns it off.
setup: |
  from torch import nn
  torch.manual_seed(0)
  x = torch.rand(2, 8)
benchmarks:
  identity:
    # Nothing but the cost of calling a module.
    setup: module = nn.Identity()
    stmt: module(x)
    modes: [eager, script]
    tags: &tags [nn, short]
  linear:
    setup: module = nn.Linear(8, 8)
    stmt: module(x)
    modes: [eager, script]
    backward: [false, true, both]
    cpp:
      setup: torch::nn::Linear linear(8, 8); auto x = torch::rand({2, 8});
      stmt: linear(x);
    tags: *tags
  linear_inference_mode:
    setup: module = nn.Linear(8, 8)
    context: torch.inference_mode()
    stmt: module(x)
    tags: *tags
  activation:
    params: {name: [ReLU, GELU]}
    setup: module = getattr(nn, name)()
    stmt: module(x)
    modes: [eager, script]
    tags: *tags
  softmax:
    setup: module = nn.Softmax(dim=1)
    stmt: module(x)
    threads: [1, 2]
    tags: *tags
  layer_norm:
    setup: module = nn.LayerNorm(8)
    stmt: module(x)
    backward: [false, true]
    cpp:
      setup: |
        torch::nn::LayerNorm norm(torch::nn::LayerNormOptions({8}));
        auto x = torch::rand({2, 8});
      stmt: norm(x);
    tags: *tags
  batch_norm:
    # With no momentum the running statistics stay as they are.
    params: {training: [true, false]}
    setup: module = nn.BatchNorm1d(8, momentum=0.0).train(training)
    stmt: module(x)
    backward: [false, true]
    tags: *tags
  embedding:
    setup: module = nn.Embedding(16, 8); tokens = torch.tensor([1, 5, 9])
    stmt: module(tokens)
    backward: [false, true]
    tags: *tags
  conv2d:
    setup: module = nn.Conv2d(2, 2, 3); image = torch.rand(1, 2, 6, 6)
    stmt: module(image)
    backward: [false, true]
    cpp:
      setup: torch::nn::Conv2d conv(2, 2, 3); auto image = torch::rand({1, 2, 6, 6});
      stmt: conv(image);
    tags: *tags
  max_pool2d:
    setup: module = nn.MaxPool2d(2); image = torch.rand(1, 2, 6, 6)
    stmt: module(image)
    threads: [1, 2]
    tags: *tags
  lstm_cell:
    setup: module = nn.LSTMCell(8, 8)
    stmt: module(x)
    backward: [false, true]
    tags: *tags
  attention:
    setup: module = nn.MultiheadAttention(8, 2); tokens = torch.rand(4, 1, 8)
    stmt: module(tokens, tokens, tokens, need_weights=False)
    backward: [false, true]
    tags: *tags
  cross_entropy:
    setup: module = nn.CrossEntropyLoss(); labels = torch.tensor([1, 5])
    stmt: module(x, labels)
    tags: *tags
