# Operator calls, written by icount. The weight of a case is its number of calls.
setup: |
  f16, bf16, f32, f64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
  i32, i64, u8, b8 = torch.int32, torch.int64, torch.uint8, torch.bool
  inf, nan = float("inf"), float("nan")

  def T(
      shape: list[int],
      dtype: torch.dtype,
      stride: tuple[int, ...] | None = None,
      low: float | None = None,
      high: float = 1,
      rising: bool = False,
      trues: int | None = None,
      exactly: list[int] | None = None,
  ) -> torch.Tensor:
      """Values in [low, high): by default from -1 to 1, or 0 for integers, or half of them true."""
      span = torch.Size(shape).numel()
      if stride and span:
          span = 1 + sum((size - 1) * step for size, step in zip(shape, stride, strict=True))
      check_memory(span * torch.empty(0, dtype=dtype).element_size())
      drawn = min(span, 16381)  # repeating a block is far cheaper than drawing every value
      if rising:
          block = torch.arange(span) * (high - 1) // max(span - 1, 1)
      elif dtype == b8:
          block = torch.rand(drawn) < 0.5
      elif dtype.is_floating_point or dtype.is_complex:
          block = torch.empty(drawn).uniform_(-1 if low is None else low, high)
      else:
          block = torch.randint(low or 0, high, [drawn])
      flat, whole = torch.empty(span, dtype=dtype), span - span % max(len(block), 1)
      if span:
          flat[:whole].view(-1, len(block)).copy_(block.to(dtype))
          flat[whole:].copy_(block[: span - whole])
      made = flat.as_strided(shape, stride) if stride else flat.view(shape)
      own = tuple(slice(None if step else 1) for step in made.stride())  # without its broadcasts
      if exactly:
          made[own] = torch.tensor(exactly).view(shape)[own]
      elif trues is not None and span:
          count = made[own].numel()
          check_memory(9 * count)
          made[own] = (torch.randperm(count) < trues * count // made.numel()).view(made[own].shape)
      return made

  def ST(
      shape: list[int],
      dtype: torch.dtype,
      layout: torch.layout,
      coalesced: bool,
      nnz: int,
      dense_dim: int = 0,
  ) -> torch.Tensor:
      """A sparse tensor whose entries are spread evenly."""
      sparse = torch.Size(shape[: len(shape) - dense_dim])
      check_memory(nnz * 8 * (len(sparse) + 2))
      gap = max(sparse.numel() // max(nnz, 1), 1)
      at = (torch.arange(nnz) * gap + T([nnz], i64, high=gap)) % max(sparse.numel(), 1)
      indices = torch.stack([at // sparse[d + 1 :].numel() % n for d, n in enumerate(sparse)])
      values = T([nnz, *shape[len(sparse) :]], dtype)
      made = torch.sparse_coo_tensor(indices, values, shape, check_invariants=False)
      made = made.coalesce() if coalesced else made
      return made if layout == torch.sparse_coo else made.to_sparse(layout=layout)

  class Saved:
      """The inputs that a call changes, to be put back before the next."""

      def __init__(self, *tensors: torch.Tensor) -> None:
          dense = [t for t in tensors if t.layout == torch.strided]
          check_memory(sum(t.untyped_storage().nbytes() for t in dense))
          self.dense = [(t, t.shape, t.stride(), t.untyped_storage().clone()) for t in dense]
          self.sparse = [(t, t.clone()) for t in tensors if t.layout != torch.strided]

      def restore(self) -> None:
          for tensor, shape, stride, storage in self.dense:
              tensor.untyped_storage()[: len(storage)].copy_(storage)
              tensor.as_strided_(shape, stride, 0)
          for tensor, original in self.sparse:
              tensor.copy_(original)

  def check_memory(size: int) -> None:
      if size < 1 << 26:
          return
      with open("/proc/meminfo") as file:
          free = 1024 * int(file.read().partition("MemAvailable:")[2].split()[0])
      for name in ("memory.max", "memory/memory.limit_in_bytes"):  # a container's limit
          try:
              with open(f"/sys/fs/cgroup/{name}") as file:
                  free = min(free, int(file.read()))
          except (OSError, ValueError):
              continue
      if size > free:
          raise MemoryError(
              f"an input needs {size / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB are free: "
              "make the suite again with --max-elements"
          )

benchmarks:
  aten.addmm[f32=8,4x16,16x8,call=b91dd2d4]:
    setup: a = T([8], f32); b = T([4, 16], f32); c = T([16, 8], f32, stride=(1, 16))
    stmt: torch.ops.aten.addmm.default(a, b, c)
    weight: 3
    tags: [operators]
  aten.embedding[f32=50x16,i64=4,call=d0371903]:
    setup: a = T([50, 16], f32); b = T([4], i64, high=50)
    stmt: torch.ops.aten.embedding.default(a, b)
    weight: 1
    tags: [operators]
  aten.relu_[f32=4x8,call=45fc3066]:
    setup: a = T([4, 8], f32); saved = Saved(a)
    before_each: saved.restore()
    stmt: torch.ops.aten.relu_.default(a)
    weight: 2
    tags: [operators]
  aten.sum.dim_IntList[f16=4x8,call=17666276]:
    setup: a = T([4, 8], f16)
    stmt: torch.ops.aten.sum.dim_IntList(a, [1], True, dtype=f32)
    weight: 1
    tags: [operators]
