# A TVM module, written by icount. The weight of a kernel is its number of calls.
imports: [tvm]
path: ["."]
setup: |
  from _icount_worker.tvmscript import Module, saved, tensor
  module = Module("unfused.txt", x86="x86-64-v3")

benchmarks:
  add[n=64]:
    setup: |
      run = module.compile("add")
      inputs = (
          tensor([64, 16], "float32"),  # lv
          tensor([16], "float32"),  # bias
          tensor([64, 16], "float32"),  # T_add
      )
    stmt: run(*inputs)
    requires: tvm>=0.27
    weight: 3
    tags: [kernel]
  add1[n=64]:
    setup: |
      run = module.compile("add1")
      inputs = (
          tensor([64, 16], "float32"),  # x
          tensor([64, 16], "float32"),  # lv2
          tensor([64, 16], "float32"),  # T_add
      )
    stmt: run(*inputs)
    requires: tvm>=0.27
    weight: 3
    tags: [kernel]
  matmul[n=64]:
    setup: |
      run = module.compile("matmul")
      inputs = (
          tensor([64, 16], "float32"),  # x
          tensor([16, 16], "float32"),  # weight
          tensor([64, 16], "float32"),  # matmul
      )
    stmt: run(*inputs)
    requires: tvm>=0.27
    weight: 3
    tags: [kernel]
  relu[n=64]:
    setup: |
      run = module.compile("relu")
      inputs = (
          tensor([64, 16], "float32"),  # lv1
          tensor([64, 16], "float32"),  # compute
      )
    stmt: run(*inputs)
    requires: tvm>=0.27
    weight: 3
    tags: [kernel]
  main[n=64]:
    setup: |
      run = module.compile("main")
      inputs = (
          tensor([64, 16], "float32"),  # x
          tensor([16, 16], "float32"),  # weight
          tensor([16], "float32"),  # bias
      )
    stmt: run(*inputs)
    requires: tvm>=0.27
    weight: 1
    tags: [whole]
