# Chains of operators, eager against fused by inductor. A fused case fails unless fusion happened.
imports: [re]
setup: |
  def prepare(function, *inputs, operator=None):
      """The function as it is, or fused into one loop nest, or into a call of `operator`."""
      if not fused:
          return function
      from torch._inductor.utils import run_and_get_code

      compiled = torch.compile(function, fullgraph=True)
      result, sources = run_and_get_code(compiled, *inputs)
      torch.testing.assert_close(result, function(*inputs), rtol=1e-4, atol=1e-4)
      code = "".join(sources)
      nests = len(re.findall(r"for ?\(\w+ x0 ?=", code))  # x0 is an outermost loop's index
      if operator and operator not in code:
          raise RuntimeError(f"not fused: inductor's code does not call {operator}")
      if not operator and nests != 1:
          raise RuntimeError(f"not fused: inductor's code has {nests} loop nests, not one")
      return compiled

  x, y = torch.randn(n, n), torch.randn(n, n)
benchmarks:
  fusion_chain: &chain
    params: &small {n: [64], fused: [false, true]}
    variants_from: fused
    setup: |
      def chain(x, y):
          return ((x * y + 1).relu() - y).abs() * 0.5

      f = prepare(chain, x, y)
    stmt: f(x, y)
    timeout: 10m
    tags: &tags [fusion, short]
  fusion_broadcast:
    params: *small
    variants_from: fused
    setup: |
      def scale_and_shift(x, row, column):
          return (x * row + column).clamp(-1, 1)

      row, column = torch.randn(1, n), torch.randn(n, 1)
      f = prepare(scale_and_shift, x, row, column)
    stmt: f(x, row, column)
    timeout: 10m
    tags: *tags
  fusion_reduction:
    params: *small
    variants_from: fused
    setup: |
      def squared_distance(x, y):
          return (x - y).square().sum(dim=1)

      f = prepare(squared_distance, x, y)
    stmt: f(x, y)
    timeout: 10m
    tags: *tags
  fusion_softmax: &softmax
    params: *small
    variants_from: fused
    setup: |
      def softmax(x, y):
          scores = x * 0.125 + y
          powers = (scores - scores.amax(dim=1, keepdim=True)).exp()
          return powers / powers.sum(dim=1, keepdim=True)

      f = prepare(softmax, x, y)
    stmt: f(x, y)
    timeout: 10m
    tags: *tags
  fusion_attention:
    # Inductor generates no kernel here: it calls torch's fused attention instead.
    params: {n: [16], fused: [false, true]}
    variants_from: fused
    setup: |
      def attention(q, k, v):
          return (q @ k.transpose(-2, -1) / 4.0).softmax(dim=-1) @ v

      q, k, v = (torch.randn(2, 2, n, 16) for _ in range(3))
      f = prepare(attention, q, k, v, operator="aten._scaled_dot_product")
    stmt: f(q, k, v)
    timeout: 10m
    tags: *tags
  fusion_lstm_gates: &gates
    params: {n: [32], fused: [false, true]}
    variants_from: fused
    setup: |
      def activate(gates, c):
          i, f, g, o = gates.chunk(4, dim=1)
          c = f.sigmoid() * c + i.sigmoid() * g.tanh()
          return o.sigmoid() * c.tanh(), c

      gates = torch.randn(n, 4 * n)
      f = prepare(activate, gates, x)
    stmt: f(gates, x)
    timeout: 10m
    tags: *tags

  # At this size the kernels decide the time, not the cost of a compiled call.
  fusion_chain_large:
    <<: *chain
    params: &large {n: [512], fused: [false, true]}
    tags: &long [fusion, long]
  fusion_softmax_large: {<<: *softmax, params: *large, tags: *long}
  fusion_lstm_gates_large: {<<: *gates, params: *large, tags: *long}
