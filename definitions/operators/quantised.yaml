# Operators on quantised tensors.
setup: |
  import torch.nn.functional as F
  from torch.ao.nn import quantized

  def sample(shape, dtype="quint8", contig=True):
      x = torch.quantize_per_tensor(torch.rand(shape) * 256 - 128, 1.0, 0, getattr(torch, dtype))
      return x if contig else x.permute(*reversed(range(x.dim())))
benchmarks:
  quantised_relu6: &clamp
    params:
      - {M: 512, N: 512, dtype: quint8}
      - {M: 512, N: 512, dtype: qint8}
      - {M: 512, N: 512, dtype: qint32}
      - {M: 256, N: 1024, dtype: quint8}
      - {M: 256, N: 1024, dtype: qint8}
      - {M: 256, N: 1024, dtype: qint32}
    setup: x = sample([M, N], dtype, contig=False)
    stmt: torch.ops.quantized.relu6(x)
    aliases: "relu6_dims({M},{N})_contigFalse_inplaceFalse_dtypetorch.{dtype}"
    tags: &tags [quantised, short]
  quantised_hardtanh:
    <<: *clamp
    stmt: quantized.functional.hardtanh(x)
    aliases: "functional.hardtanh_dims({M},{N})_contigFalse_inplaceFalse_dtypetorch.{dtype}"
  quantised_relu:
    params: {contig: [true, false], inplace: [false, true]}
    setup: x = sample([3, 4, 5], contig=contig); module = torch.nn.ReLU(inplace)
    stmt: module(x)
    tags: *tags
  quantised_activation:
    params: {op: [hardsigmoid, leaky_relu, sigmoid, tanh]}
    setup: |
      f = getattr(F if op in ("sigmoid", "tanh") else quantized.functional, op)
      x = sample([512, 512], contig=False)
    stmt: f(x)
    aliases: &activation "functional.{op}_dims(512,512)_contigFalse_inplaceFalse_dtypetorch.quint8"
    tags: &long [quantised, long]
  quantised_activation_rescaled:
    params: {op: [hardswish, elu]}
    setup: f = getattr(quantized.functional, op); x = sample([512, 512], contig=False)
    stmt: f(x, scale=1.0, zero_point=0)
    aliases: *activation
    tags: *long
  quantised_add:
    params: {N: [2, 64], dtype: [quint8, qint8, qint32], contig: [false, true]}
    setup: x = sample([N, N], dtype, contig)
    stmt: torch.ops.quantized.add(x, x, scale=1.0, zero_point=0)
    aliases: "add_N{N}_dtypetorch.{dtype}_contig{contig}"
    tags: *tags
  quantised_linear:
    setup: |
      module = quantized.Linear(64, 32); x = sample([4, 64])
      module.set_weight_bias(sample([32, 64], "qint8"), torch.rand(32))
    stmt: module(x)
    tags: *tags
  quantised_conv2d:
    setup: |
      module = quantized.Conv2d(8, 8, 3); x = sample([1, 8, 8, 8])
      module.set_weight_bias(sample([8, 8, 3, 3], "qint8"), torch.rand(8))
    stmt: module(x)
    tags: *tags
  quantise:
    setup: x = torch.rand(64, 64)
    stmt: torch.quantize_per_tensor(x, 0.01, 0, torch.quint8)
    tags: *tags
  dequantise:
    setup: x = sample([64, 64])
    stmt: x.dequantize()
    tags: *tags
