# Operators that view, join or rearrange tensors.
benchmarks:
  as_strided:
    params:
      - {n: 8, size: 2, stride: 1, offset: 0}
      - {n: 256, size: 32, stride: 1, offset: 0}
      - {n: 512, size: 64, stride: 2, offset: 1}
    setup: x = torch.rand(n, n)
    stmt: torch.as_strided(x, (size, size), (stride, stride), offset)
    aliases: "as_strided_M{n}_N{n}_size({size},{size})_stride({stride},{stride})\
      _storage_offset{offset}_cpu"
    tags: &tags [shape, short]
  chunk:
    params: {n: [8, 512]}
    setup: x = torch.rand(n, n)
    stmt: torch.chunk(x, 2)
    aliases: "chunk_M{n}_N{n}_chunks2_cpu"
    tags: *tags
  cat_pair: &pair
    params:
      - {M: 1, N: 1, K: 1, dim: 0}
      - {M: 512, N: 512, K: 2, dim: 1}
    setup: pair = [torch.rand(M, N, K), torch.rand(M, N, K)]
    stmt: torch.cat(pair, dim)
    aliases: "cat_sizes({M},{N},{K})_N2_dim{dim}_cpu"
    tags: *tags
  stack_pair:
    <<: *pair
    stmt: torch.stack(pair, dim)
    aliases: "stack_sizes({M},{N},{K})_N2_cpu_dim{dim}"
  channel_shuffle:
    params: {channels_last: [true, false]}
    setup: |
      layout = torch.channels_last if channels_last else torch.contiguous_format
      x = torch.rand(2, 32, 16, 16).to(memory_format=layout)
    stmt: torch.channel_shuffle(x, 2)
    aliases: "channel_shuffle_batch_size2_channels_per_group16_height16_width16_groups2\
      _channel_last{channels_last}"
    tags: *tags
  diag:
    setup: x = torch.rand(128, 128)
    stmt: torch.diag(x, -10)
    aliases: diag_dim2_M128_N128_diagonal-10_outFalse_cpu
    tags: *tags
  flatten:
    # A view of a contiguous tensor, and a copy of any other.
    params: {dtype: [float32, uint8], contig: [true, false]}
    setup: |
      x = torch.ones(16, 32, 32, dtype=getattr(torch, dtype))
      x = x if contig else x.permute(2, 0, 1)
    stmt: x.flatten()
    tags: *tags
