imports: [tvm]
path: [.]
setup: from _icount_worker.tvmscript import Module, tensor
benchmarks:
  batch_norm:
    requires: tvm>=0.27
    setup: |
      x, variance = torch.randn(1, 64, 56, 56), torch.rand(64) + 0.5
      gamma, beta, mean = torch.randn(64), torch.randn(64), torch.randn(64)
      inputs = [tvm.runtime.from_dlpack(each) for each in (x, gamma, beta, mean, variance)]
    variants:
      torch: torch.nn.functional.batch_norm(x, mean, variance, gamma, beta)
      tvm_default:
        setup: run = Module("batch_norm.py").compile("main")
        stmt: run(*inputs)
      tvm_by_hand:
        setup: run = Module("batch_norm.py").compile("batch_norm"); y = tensor(x.shape, "float32")
        stmt: run(*inputs, y); y
    same_output: true
