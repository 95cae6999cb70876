# Products of a sparse n-by-n matrix. `sparsity` is the share of its elements that are zero.
setup: |
  def matrix(n, sparsity, layout):
      values = torch.rand(n * n) + 1
      values[torch.randperm(n * n)[: round(sparsity * n * n)]] = 0
      return values.view(n, n).to_sparse(layout=getattr(torch, f"sparse_{layout}"))
benchmarks:
  sparse_times_vector: &vector
    params: &small {n: [64], layout: [coo, csr], sparsity: [0.5, 0.8, 0.9, 0.98]}
    setup: a = matrix(n, sparsity, layout); b = torch.rand(n)
    stmt: a @ b
    tags: &tags [sparse, short]
  sparse_times_dense: &dense
    params: *small
    setup: a = matrix(n, sparsity, layout); b = torch.rand(n, n)
    stmt: a @ b
    tags: *tags
  sparse_times_sparse: &sparse
    params: *small
    setup: a = matrix(n, sparsity, layout); b = matrix(n, sparsity, layout)
    stmt: a @ b
    tags: *tags
  # The references. Zeros save a dense product nothing, so one case serves every sparsity.
  dense_times_vector: &vector_reference
    params: {n: [64]}
    setup: a = torch.rand(n, n); b = torch.rand(n)
    stmt: a @ b
    tags: *tags
  dense_times_dense: &dense_reference
    params: {n: [64]}
    setup: a = torch.rand(n, n); b = torch.rand(n, n)
    stmt: a @ b
    tags: *tags

  sparse_times_vector_large:
    <<: *vector
    params: &large {n: [512], layout: [coo, csr], sparsity: [0.9, 0.98]}
    tags: &long [sparse, long]
  sparse_times_dense_large: {<<: *dense, params: *large, tags: *long}
  sparse_times_sparse_large: {<<: *sparse, params: *large, tags: *long}
  dense_times_vector_large: {<<: *vector_reference, params: {n: [512]}, tags: *long}
  dense_times_dense_large: {<<: *dense_reference, params: {n: [512]}, tags: *long}
