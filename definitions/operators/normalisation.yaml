# Normalisation, and the reductions that it is made of.
setup: import torch.nn.functional as F
benchmarks:
  batch_norm_layout:
    # With no momentum the running statistics stay as they are.
    params: {training: [true, false], channels_last: [false, true]}
    setup: |
      layout = torch.channels_last if channels_last else torch.contiguous_format
      x = torch.rand(4, 16, 8, 8).to(memory_format=layout)
      mean, var, weight, bias = torch.rand(4, 16)
    stmt: &batch_norm F.batch_norm(x, mean, var, weight, bias, training, momentum=0.0)
    tags: &tags [normalisation, short]
  batch_norm_large: &large
    params: {training: [true, false]}
    setup: |
      x = torch.rand(1, 256, 3136, requires_grad=bool(backward))
      mean, var, weight, bias = torch.rand(4, 256)
    stmt: *batch_norm
    aliases: "batchnorm_M1_N256_K3136_cpu_training{training}_cudnnFalse"
    tags: [normalisation, long]
  batch_norm_large_grad:
    <<: *large
    backward: true
    aliases: "batchnorm_M1_N256_K3136_cpu_training{training}_cudnnFalse_bwdall_BACKWARD"
  layer_norm_batch:
    params: {N: [1, 32]}
    setup: |
      x = torch.randn(N, 8, 16, requires_grad=bool(backward))
      weight, bias = torch.rand(2, 8, 16)
    stmt: F.layer_norm(x, (8, 16), weight, bias)
    backward: [false, true]
    aliases: "LayerNormBenchmark_dims({N},8,16)"
    tags: *tags
  norm_dtype:
    params: {op: [layer_norm, rms_norm], dtype: [float32, bfloat16]}
    setup: |
      f = getattr(F, op)
      x = torch.randn(16, 256, dtype=getattr(torch, dtype)); weight = torch.rand_like(x[0])
    stmt: f(x, (256,), weight)
    tags: *tags
  group_norm:
    params: {groups: [2, 4]}
    setup: x = torch.randn(32, 8, 16); weight, bias = torch.rand(2, 8)
    stmt: F.group_norm(x, groups, weight, bias)
    aliases: "GroupNormBenchmark_dims(32,8,16)_num_groups{groups}"
    tags: *tags
  instance_norm:
    setup: x = torch.randn(32, 8, 16); weight, bias = torch.rand(2, 8)
    stmt: F.instance_norm(x, weight=weight, bias=bias)
    aliases: InstanceNormBenchmark_dims(32,8,16)
    tags: *tags
  softmax_dim:
    params: {dim: [0, 1]}
    setup: x = torch.randn(64, 64)
    stmt: x.softmax(dim)
    tags: *tags
  sum_layout:
    # The dimension that is summed has 64 elements, and the other 32.
    params: {dim: [0, 1], contig: [true, false]}
    setup: |
      rows, columns = (64, 32) if dim == 0 else (32, 64)
      x = torch.rand(2 * rows, 2 * columns)[::2, ::2]
      x = x.contiguous() if contig else x
    stmt: x.sum(dim)
    aliases: "sum_R64_V32_dim{dim}_contiguous{contig}_cpu"
    tags: *tags
