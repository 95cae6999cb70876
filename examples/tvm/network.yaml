imports: [tvm]
path: [.]
setup: from _icount_worker.tvmscript import Module, tensor
benchmarks:
  network:
    requires: tvm>=0.27
    params: {n: [1, 64]}
    setup: inputs = [tensor(shape, "float32") for shape in ([n, 16], [16, 16], [16])]
    variants:
      unfused: {setup: run = Module("unfused.txt").compile("main")}
      fused: {setup: run = Module("fused.txt").compile("main")}
    stmt: run(*inputs)
    same_output: true
