# One kernel in several libraries, in float32. Every variant allocates its result but TVM's, whose
# kernels write into a given tensor. Those have TVM's default loops: nothing is scheduled or tuned.
imports: [os]
setup: |
  from torch.nn import functional as F

  def session(graph, **inputs):
      """A call of ONNX Runtime on a graph that is written in ONNX's text syntax."""
      os.environ["ORT_DISABLE_TELEMETRY"] = "1"
      import onnxruntime  # not in `imports`: with telemetry on, loading it starts a thread

      feed = {name: tensor.numpy() for name, tensor in inputs.items()}
      typed = ", ".join(f"float{list(array.shape)} {name}" for name, array in feed.items())
      model = onnx.parser.parse_model(
          f'<ir_version: 8, opset_import: ["": 17]> kernel ({typed}) => (y) {{ {graph} }}'
      )
      options = onnxruntime.SessionOptions()
      options.intra_op_num_threads = threads
      run = onnxruntime.InferenceSession(model.SerializeToString(), options).run
      return lambda: run(["y"], feed)[0]

  def kernel(operator, *inputs):
      """A call of a TVM operator, built for the level of CPU that torch's kernels use."""
      os.environ.update(TVM_NUM_THREADS=str(threads), TVM_BIND_THREADS="0")
      level = torch.backends.cpu.get_cpu_capability()
      cpu = {"AVX2": "haswell", "AVX512": "skylake-avx512"}.get(level, "generic")
      places = [tvm.te.placeholder(tuple(tensor.shape)) for tensor in inputs]
      output = operator(*places)
      function = tvm.te.create_prim_func([*places, output])
      run = tvm.compile(function, target={"kind": "llvm", "mcpu": cpu})["main"]
      tensors = [tvm.runtime.tensor(tensor.numpy()) for tensor in inputs]
      result = tvm.runtime.empty([int(size) for size in output.shape])

      def call():
          run(*tensors, result)
          return result

      return call
benchmarks:
  frameworks_matmul:
    params: {n: [128]}
    setup: x, y = torch.randn(n, n), torch.randn(n, n)
    variants:
      torch: x @ y
      numpy: {imports: numpy, setup: &arrays "a, b = x.numpy(), y.numpy()", stmt: a @ b}
      scipy:
        # BLAS takes columns first, so this order copies nothing.
        imports: scipy.linalg.blas
        setup: *arrays
        stmt: scipy.linalg.blas.sgemm(1.0, b.T, a.T).T
      onnxruntime: &onnxruntime
        requires: onnxruntime
        imports: onnx.parser
        setup: call = session("y = MatMul(a, b)", a=x, b=y)
        stmt: call()
      tvm: &tvm
        requires: tvm>=0.22
        imports: [tvm.te, tvm.topi]
        setup: call = kernel(tvm.topi.matmul, x, y)
        stmt: call()
    same_output: true
    tags: &tags [frameworks, short]
  frameworks_softmax:
    params: &rows {rows: [64], n: [512]}
    setup: &matrix x = torch.randn(rows, n)
    variants:
      torch: x.softmax(1)
      numpy: &numpy
        imports: numpy
        setup: &array a = x.numpy()
        stmt: |
          powers = numpy.exp(a - a.max(1, keepdims=True))
          powers / powers.sum(1, keepdims=True)
      scipy: {imports: scipy.special, setup: *array, stmt: "scipy.special.softmax(a, 1)"}
      onnxruntime: {<<: *onnxruntime, setup: 'call = session("y = Softmax(x)", x=x)'}
      tvm: {<<: *tvm, setup: "call = kernel(tvm.topi.nn.softmax, x)"}
    same_output: true
    tags: *tags
  frameworks_sigmoid:
    params: *rows
    setup: *matrix
    variants:
      torch: x.sigmoid()
      numpy: {<<: *numpy, stmt: 1 / (1 + numpy.exp(-a))}
      scipy: {imports: scipy.special, setup: *array, stmt: scipy.special.expit(a)}
      onnxruntime: {<<: *onnxruntime, setup: 'call = session("y = Sigmoid(x)", x=x)'}
      tvm: {<<: *tvm, setup: "call = kernel(tvm.topi.sigmoid, x)"}
    same_output: true
    tags: *tags
  frameworks_layer_norm:
    params: *rows
    setup: x, weight, bias = torch.randn(rows, n), torch.randn(n), torch.randn(n)
    variants:
      torch: F.layer_norm(x, (n,), weight, bias)
      numpy:
        <<: *numpy
        setup: a, scale, shift = x.numpy(), weight.numpy(), bias.numpy()
        stmt: |
          centred = a - a.mean(1, keepdims=True)
          centred / numpy.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * scale + shift
      onnxruntime:
        <<: *onnxruntime
        setup: call = session("y = LayerNormalization(x, w, b)", x=x, w=weight, b=bias)
      tvm:
        <<: *tvm
        setup: |
          call = kernel(lambda *inputs: tvm.topi.nn.layer_norm(*inputs, [1]), x, weight, bias)
    same_output: true
    tags: *tags
  frameworks_conv2d:
    params: {channels: [16], n: [28]}
    setup: x, weight = torch.randn(1, channels, n, n), torch.randn(channels, channels, 3, 3)
    variants:
      torch: F.conv2d(x, weight)
      numpy:
        <<: *numpy
        setup: a, filters = x.numpy(), weight.numpy()
        stmt: |
          windows = numpy.lib.stride_tricks.sliding_window_view(a, (3, 3), (2, 3))
          numpy.tensordot(filters, windows, ((1, 2, 3), (1, 4, 5))).swapaxes(0, 1)
      onnxruntime: {<<: *onnxruntime, setup: 'call = session("y = Conv(x, w)", x=x, w=weight)'}
      tvm:
        <<: *tvm
        setup: |
          call = kernel(lambda *inputs: tvm.topi.nn.conv2d_nchw(*inputs, 1, 0, 1), x, weight)
    same_output: true
    tags: *tags
  frameworks_sparse_mv:
    params: {n: [512], sparsity: [0.98]}
    setup: dense, v = torch.randn(n, n) * (torch.rand(n, n) > sparsity), torch.randn(n)
    variants:
      torch: {setup: a = dense.to_sparse_csr()}
      scipy:
        imports: scipy.sparse
        setup: a, v = scipy.sparse.csr_array(dense.numpy()), v.numpy()
    stmt: a @ v
    same_output: true
    tags: *tags
