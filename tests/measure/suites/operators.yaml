benchmarks:
  mlp: &mlp
    setup: |
      model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
      x, y = torch.randn(4, 8), torch.randn(4, 1)
      def step(x):
          model.zero_grad()
          torch.nn.functional.mse_loss(model(x), y).backward()
          with torch.no_grad():
              for p in model.parameters():
                  p.add_(p.grad, alpha=-0.01)
    stmt: step(x)
  mlp_with_clone:
    <<: *mlp
    stmt: step(x.clone())
  custom:
    setup: |
      library = torch.library.Library("mine", "DEF")
      library.define("twice(Tensor x) -> Tensor")
      library.impl("twice", lambda x: x + x, "CPU")
      x = torch.ones(4)
    stmt: torch.ops.mine.twice(x); torch.ops.mine.twice.default(x)
  overridden:
    setup: |
      class Wrapped:
          @classmethod
          def __torch_function__(cls, func, types, args=(), kwargs=None):
              return sum(i * i for i in range(500))
      w = Wrapped()
    stmt: torch.cat([w, w])
  scripted:
    setup: |
      @torch.jit.script
      def f(x):
          return x.relu() + x
      x = torch.ones(4)
    stmt: f(x)
