# Optimizer and training steps. With lr=0 each does all its work and leaves the weights alone.

# torch.optim loads dynamo on first use, which takes long under Valgrind: load it once instead.
imports: [torch._dynamo]
setup: |
  from torch import nn
  torch.manual_seed(0)
  model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 4))
  x = torch.rand(2, 8)
  labels = torch.tensor([1, 3])
  for p in model.parameters():
      p.grad = torch.ones_like(p)
benchmarks:
  sgd_step:
    params: {momentum: [0.0, 0.9]}
    setup: optimizer = torch.optim.SGD(model.parameters(), lr=0.0, momentum=momentum)
    stmt: optimizer.step()
    cpp:
      setup: |
        using namespace torch;
        nn::Sequential model(nn::Linear(8, 8), nn::ReLU(), nn::Linear(8, 4));
        for (auto& p : model->parameters()) p.mutable_grad() = torch::ones_like(p);
        optim::SGD optimizer(model->parameters(), optim::SGDOptions(0.0).momentum(momentum));
      stmt: optimizer.step();
    tags: &tags [optim, short]
  adam_step:
    params: {foreach: [false, true]}
    setup: optimizer = torch.optim.Adam(model.parameters(), lr=0.0, foreach=foreach)
    stmt: optimizer.step()
    tags: *tags
  zero_grad:
    setup: optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
    stmt: optimizer.zero_grad(set_to_none=False)
    tags: *tags
  train_step:
    params: {algorithm: [SGD, AdamW]}
    setup: optimizer = getattr(torch.optim, algorithm)(model.parameters(), lr=0.0)
    stmt: |
      optimizer.zero_grad()
      nn.functional.cross_entropy(model(x), labels).backward()
      optimizer.step()
    tags: [optim, training, short]
