# Convolution and pooling. The `long` cases have the sizes of PyTorch's operator benchmark.
setup: from torch import nn
benchmarks:
  conv1d: &conv1d
    params: {IC: [16], OC: [16], stride: [1, 2], N: [1], L: [64]}
    setup: module = nn.Conv1d(IC, OC, 3, stride); x = torch.rand(N, IC, L)
    stmt: module(x)
    tags: &tags [convolution, short]
  conv1d_large:
    <<: *conv1d
    params:
      - {IC: 128, OC: 256, stride: 1, N: 1, L: 64}
      - {IC: 256, OC: 256, stride: 2, N: 4, L: 64}
    aliases: "Conv1d_IC{IC}_OC{OC}_kernel3_stride{stride}_N{N}_L{L}_cpu"
    tags: &long [convolution, long]
  conv2d_kind:
    params: {kind: [dense, pointwise, depthwise], channels_last: [false, true]}
    setup: |
      kernel, groups = {"dense": (3, 1), "pointwise": (1, 1), "depthwise": (3, 16)}[kind]
      layout = torch.channels_last if channels_last else torch.contiguous_format
      module = nn.Conv2d(16, 16, kernel, groups=groups).to(memory_format=layout)
      x = torch.rand(2, 16, 8, 8).to(memory_format=layout)
    stmt: module(x)
    tags: *tags
  conv2d_dtype:
    params: {dtype: [float32, float64]}
    setup: |
      module = nn.Conv2d(8, 8, 3, dtype=getattr(torch, dtype))
      x = torch.rand(2, 8, 8, 8, dtype=getattr(torch, dtype), requires_grad=True)
    stmt: module(x)
    backward: [false, true]
    tags: *tags
  conv2d_large:
    setup: module = nn.Conv2d(256, 256, 3); x = torch.rand(1, 256, 16, 16)
    stmt: module(x)
    aliases: Conv2d_IC256_OC256_kernel3_stride1_N1_H16_W16_G1_pad0_cpu
    tags: *long
  conv_transpose2d:
    setup: module = nn.ConvTranspose2d(8, 8, 3, stride=2); x = torch.rand(1, 8, 8, 8)
    stmt: module(x)
    tags: *tags
  conv3d:
    setup: module = nn.Conv3d(4, 4, 3); x = torch.rand(1, 4, 4, 8, 8)
    stmt: module(x)
    tags: *tags
  conv3d_large:
    setup: module = nn.Conv3d(64, 64, 3); x = torch.rand(8, 64, 4, 16, 16)
    stmt: module(x)
    aliases:
      - Conv3d_IC64_OC64_kernel3_stride1_N8_D4_H16_W16_cpu
      - Conv3d_IC64_OC64_kernel3_stride1_N8_D4_H16_W16_cpu_dtypetorch.float32
    tags: *long
  pool2d:
    params: {name: [MaxPool2d, AvgPool2d]}
    setup: module = getattr(nn, name)([3, 1], stride=[2, 1]); x = torch.rand(1, 16, 32, 32)
    stmt: module(x)
    aliases: "{name}_kernel[3,1]_stride[2,1]_N1_C16_H32_W32_cpu"
    tags: *tags
