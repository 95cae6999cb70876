# Backward passes, and a training step without torch.optim.
setup: |
  from torch import nn
  torch.manual_seed(0)
  x = torch.rand(2, 8)
benchmarks:
  backward:
    # A graph can be run backward once, so a new one is built, unmeasured, for each call.
    setup: x.requires_grad_()
    before_each: x.grad = None; loss = (x * x).sum()
    stmt: loss.backward()
    cpp:
      setup: |
        auto x = torch::rand({2, 8}, torch::requires_grad());
        torch::Tensor loss;
      before_each: x.mutable_grad().reset(); loss = (x * x).sum();
      stmt: loss.backward();
    tags: &tags [autograd, short]
  grad:
    setup: x.requires_grad_()
    stmt: torch.autograd.grad((x * x).sum(), x)
    cpp:
      setup: auto x = torch::rand({2, 8}, torch::requires_grad());
      stmt: torch::autograd::grad({(x * x).sum()}, {x});
    tags: *tags
  linear_forward_backward:
    setup: module = nn.Linear(8, 8)
    before_each: module.zero_grad()
    stmt: module(x).sum().backward()
    cpp:
      setup: torch::nn::Linear linear(8, 8); auto x = torch::rand({2, 8});
      before_each: linear->zero_grad();
      stmt: linear(x).sum().backward();
    tags: *tags
  train_step_manual:
    # A step of zero does all the work and leaves the weights as they are.
    setup: |
      model = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 1))
      target = torch.rand(2, 1)
    stmt: |
      model.zero_grad()
      nn.functional.mse_loss(model(x), target).backward()
      with torch.no_grad():
          for p in model.parameters():
              p.sub_(p.grad, alpha=0.0)
    tags: [autograd, training, short]
