# Elementwise operators over shape, dtype, contiguity and in-place.
# In every file of this suite, the aliases are the names in PyTorch's operator benchmark.
setup: |
  def sample(shape, dtype="float32"):
      """Values from 1 to 9, so that no integer is zero."""
      return (torch.rand(shape) * 8 + 1).to(getattr(torch, dtype))
benchmarks:
  add:
    params: &sizes
      - {M: 1, N: 1, K: 1}
      - {M: 64, N: 64, K: 64}
      - {M: 64, N: 64, K: 128}
    setup: x = sample([M, N, K]); y = sample([M, N, K])
    stmt: torch.add(x, y)
    aliases: "add_M{M}_N{N}_K{K}_cpu"
    tags: &tags [pointwise, short]
  add_grad:
    # `wrt` is the operand that needs a gradient.
    params:
      - {M: 1, N: 1, K: 1, wrt: all}
      - {M: 1, N: 1, K: 1, wrt: 1}
      - {M: 1, N: 1, K: 1, wrt: 2}
      - {M: 64, N: 64, K: 64, wrt: all}
    setup: |
      x = sample([M, N, K]).requires_grad_(wrt != 2)
      y = sample([M, N, K]).requires_grad_(wrt != 1)
    stmt: torch.add(x, y)
    backward: true
    aliases: "add_M{M}_N{N}_K{K}_cpu_bwd{wrt}_BACKWARD"
    tags: *tags
  binary:
    params: {op: [add, mul, div], left: [int32, uint8], right: [int32, uint8]}
    setup: |
      f = getattr(torch, op)
      x = sample([1, 1, 1], left); y = sample([1, 1, 1], right)
    stmt: f(x, y)
    aliases: "{op}_M1_N1_K1_cpu_dtype_onetorch.{left}_dtype_twotorch.{right}"
    tags: *tags
  binary_inplace:
    params:
      - {op: add_, n: 1, dtype: int32}
      - {op: add_, n: 64, dtype: int32}
      - {op: mul_, n: 64, dtype: int32}
      - {op: div_, n: 64, dtype: float32}
      - {op: copy_, n: 1, dtype: int32}
      - {op: copy_, n: 64, dtype: int32}
    setup: |
      f = getattr(torch.Tensor, op)
      x = sample([n, n, n], dtype)
      y = torch.full_like(x, 0 if op == "add_" else 1)  # so that x does not drift
    stmt: f(x, y)
    aliases: "{op}_M{n}_N{n}_K{n}_cpu_dtype_onetorch.{dtype}_dtype_twotorch.{dtype}"
    tags: *tags
  binary_broadcast:
    params:
      - {op: add, dtype: float32}
      - {op: add, dtype: float64}
      - {op: add, dtype: bfloat16}
      - {op: div, dtype: float32}
      - {op: logical_and, dtype: bool}
    setup: |
      f = getattr(torch, op)
      x = sample([64, 1, 64], dtype); y = sample([1, 64, 1], dtype)
    stmt: f(x, y)
    aliases: "{op}_in_one[64,1,64]_in_two[1,64,1]_cpu_dtypetorch.{dtype}"
    tags: *tags
  mul_layout:
    # Operands that agree on a dense layout keep the vectorised loop; others lose it.
    params: {layout: [contiguous, transposed, mixed, strided]}
    setup: |
      a = sample([128, 128]); b = sample([128, 128]); wide = sample([128, 256])
      x, y = {
          "contiguous": (a, b),
          "transposed": (a.t(), b.t()),
          "mixed": (a, b.t()),
          "strided": (wide[:, ::2], wide[:, 1::2]),
      }[layout]
    stmt: x * y
    tags: *tags
  unary_dtype:
    params: {op: [abs, exp, sigmoid], dtype: [float32, float64, bfloat16]}
    setup: f = getattr(torch, op); x = sample([64, 64], dtype)
    stmt: f(x)
    tags: *tags
  activation_function:
    params: {op: [relu, silu], contig: [true, false], inplace: [false, true]}
    setup: |
      f = getattr(torch.nn.functional, op)
      start = torch.randn(64, 64)
      x = torch.empty(64, 64) if contig else torch.empty(64, 128)[:, ::2]
    before_each: x.copy_(start)
    stmt: f(x, inplace=inplace)
    tags: *tags
  where_broadcast:
    setup: mask = torch.rand(8, 16, 1) > 0.5; x = sample([1]); y = sample([1])
    stmt: torch.where(mask, x, y)
    aliases: where_cond_shape(8,16,1)_input_shape(1,)_other_shape(1,)_cpu_dtypetorch.float32
    tags: *tags
