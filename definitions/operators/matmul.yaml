# Matrix products over shape, dtype and transposition.
benchmarks:
  addmm:
    params:
      - {M: 1, N: 1, K: 1}
      - {M: 64, N: 64, K: 64}
      - {M: 64, N: 64, K: 128}
    setup: bias = torch.rand(M, K); x = torch.rand(M, N); y = torch.rand(N, K)
    stmt: torch.addmm(bias, x, y)
    aliases: "addmm_M{M}_N{N}_K{K}_cpu"
    tags: &tags [matmul, short]
  addmm_grad:
    # `wrt` is the operand that needs a gradient.
    params: {n: [1, 64], wrt: [all, 3]}
    setup: |
      bias, x, y = (torch.rand(n, n, requires_grad=wrt in ("all", i)) for i in (1, 2, 3))
    stmt: torch.addmm(bias, x, y)
    backward: true
    aliases: "addmm_M{n}_N{n}_K{n}_cpu_bwd{wrt}_BACKWARD"
    tags: *tags
  mm_layout:
    params: {dtype: [float32, float64], transposed: [neither, left, right]}
    setup: |
      x, y = torch.rand(2, 64, 64, dtype=getattr(torch, dtype))
      x = x.t() if transposed == "left" else x
      y = y.t() if transposed == "right" else y
    stmt: torch.mm(x, y)
    tags: *tags
  bmm: &bmm
    params: {B: [2], M: [1], N: [8], K: [2], dtype: [float32, bfloat16]}
    setup: |
      x = torch.rand(B, M, K, dtype=getattr(torch, dtype))
      y = torch.rand(B, K, N, dtype=getattr(torch, dtype))
    stmt: torch.bmm(x, y)
    aliases: "bmm_B{B}_M{M}_N{N}_K{K}_cpu_dtypetorch.{dtype}"
    tags: *tags
  bmm_large:
    <<: *bmm
    params: {B: [128], M: [64], N: [32], K: [64], dtype: [float32, bfloat16]}
    tags: [matmul, long]
  linear:
    params:
      - {N: 1, IN: 1, OUT: 1}
      - {N: 4, IN: 256, OUT: 128}
      - {N: 16, IN: 512, OUT: 256}
    setup: module = torch.nn.Linear(IN, OUT); x = torch.rand(N, IN)
    stmt: module(x)
    aliases: "linear_N{N}_IN{IN}_OUT{OUT}_cpu"
    tags: *tags
