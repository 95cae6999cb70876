imports: [tinynet]
setup: x = torch.randn(4, 8)
benchmarks:
  normalise:
    stmt: tinynet.normalise(x)
  predict:
    setup: model = tinynet.network()
    context: torch.inference_mode()
    stmt: model(x)
  train_step:
    setup: model = tinynet.network()
    stmt: tinynet.loss(model, x).backward()
  attention:
    params: {n: [4, 32]}
    setup: q = torch.randn(n, 16)
    stmt: tinynet.attention(q, q, q)
