# torch.compile on two small models: what it gains, what it costs once, and what it costs a call.
setup: |
  from torch import nn
  from torch.nn import functional as F

  class Block(nn.Module):
      """Causal self-attention and a feed-forward layer, each on a residual branch."""

      def __init__(self, width, heads):
          super().__init__()
          self.heads = heads
          self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
          self.merge = nn.Linear(width, width)
          self.feed = nn.Sequential(
              nn.LayerNorm(width),
              nn.Linear(width, 2 * width),
              nn.GELU(),
              nn.Linear(2 * width, width),
          )

      def forward(self, x):
          q, k, v = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
          attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
          x = x + self.merge(attended.transpose(1, 2).flatten(2))
          return x + self.feed(x)

  def transformer():
      model = nn.Sequential(nn.Embedding(64, 32), Block(32, heads=2), nn.Linear(32, 64))
      return model, torch.randint(64, [3, 8])

  def convnet():
      model = nn.Sequential(
          *(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
          *(nn.Conv2d(8, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(72, 10)),
      )
      return model.eval(), torch.rand(2, 3, 12, 12)

  models = {"transformer": transformer, "convnet": convnet}
benchmarks:
  model_static: &model
    params: {name: [transformer, convnet]}
    setup: model, x = models[name]()
    context: torch.no_grad()
    stmt: model(x)
    modes: [eager, compile]
    same_output: true
    timeout: 10m
    tags: [dynamo, short]
  model_dynamic:
    # The graph serves any batch size. It is an error if the compiler has to fix that size.
    <<: *model
    setup: model, x = models[name](); torch._dynamo.mark_dynamic(x, 0)
    modes: compile
    same_output: false
    tags: [dynamo, long]
  model_training:
    params: {name: [transformer, convnet]}
    setup: model, x = models[name]()
    stmt: model(x)
    modes: [eager, compile]
    backward: both
    timeout: 10m
    tags: [dynamo, training, long]
  call_overhead:
    # Next to no arithmetic, so what is left is the guards and wrappers, which grow with the inputs.
    params: {inputs: [1, 16]}
    setup: tensors = [torch.ones(1) for _ in range(inputs)]
    stmt: sum(tensors)
    modes: [eager, compile]
    timeout: 10m
    tags: [dynamo, short]
  compile_model:
    <<: *model
    modes: compile
    same_output: false
    cold: true
    tags: &cold [dynamo, cold, long]
  compile_one_operator:
    # The least that a compilation can cost.
    setup: x = torch.ones(8)
    stmt: x + 1
    modes: compile
    cold: true
    timeout: 10m
    tags: *cold
