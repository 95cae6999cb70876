# Derivatives of small models with respect to their input.
# The plain products take one vector; the vectorised ones take four at once, through torch.func.

# torch loads these on first use, which takes long under Valgrind: load them once instead.
imports: [torch._dynamo, torch._decomp.decompositions_for_jvp]
setup: |
  from torch import func, nn
  from torch.autograd import functional

  class Attention(nn.Linear):
      def forward(self, x):
          q, k, v = super().forward(x).chunk(3, dim=1)
          return (q @ k.t()).softmax(dim=1) @ v

  if name == "mlp":
      model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
      x = torch.rand(2, 4)
  elif name == "convnet":
      model = nn.Sequential(nn.Conv2d(1, 2, 2), nn.Tanh(), nn.Flatten(), nn.Linear(8, 4))
      x = torch.rand(1, 1, 3, 3)
  else:
      model = Attention(4, 6)
      x = torch.rand(2, 4)
  model.requires_grad_(False)

  def loss(x):
      return model(x).square().sum()

  # Vectors with the shape of the input, and of the output.
  vs = torch.rand(4, *x.shape); v = vs[0]
  us = torch.rand(4, *model(x).shape); u = us[0]
benchmarks:
  vjp:
    params: &models {name: [mlp, convnet, attention]}
    stmt: functional.vjp(model, x, u)[1]
    tags: &tags [derivatives, short]
  jvp:
    params: *models
    stmt: functional.jvp(model, x, v)[1]
    tags: *tags
  vhp:
    params: *models
    stmt: functional.vhp(loss, x, v)[1]
    tags: *tags
  hvp:
    params: *models
    stmt: functional.hvp(loss, x, v)[1]
    tags: *tags
  jacobian:
    params: *models
    stmt: functional.jacobian(model, x)
    tags: *tags
  hessian:
    params: *models
    stmt: functional.hessian(loss, x)
    tags: *tags
  vjp_vectorised:
    params: *models
    stmt: func.vmap(func.vjp(model, x)[1])(us)[0]
    tags: &vectorised [derivatives, vectorised, short]
  jvp_vectorised:
    params: *models
    stmt: |
      func.vmap(lambda v: func.jvp(model, (x,), (v,))[1])(vs)
    tags: *vectorised
  vhp_vectorised:
    params: *models
    stmt: func.vmap(func.vjp(func.grad(loss), x)[1])(vs)[0]
    tags: *vectorised
  hvp_vectorised:
    params: *models
    stmt: |
      func.vmap(lambda v: func.jvp(func.grad(loss), (x,), (v,))[1])(vs)
    tags: *vectorised
  jacobian_vectorised:
    params: *models
    stmt: functional.jacobian(model, x, vectorize=True)
    tags: *vectorised
  hessian_vectorised:
    params: *models
    stmt: functional.hessian(loss, x, vectorize=True)
    tags: *vectorised
