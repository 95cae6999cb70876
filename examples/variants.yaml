benchmarks:
  row_norm:
    params: {n: [256]}
    setup: x = torch.randn(n, n); a = x.numpy()
    variants:
      torch: x.norm(dim=1)
      by_hand: (x * x).sum(1).sqrt()
      numpy:
        imports: numpy
        stmt: numpy.linalg.norm(a, axis=1)
    same_output: true
