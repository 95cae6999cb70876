benchmarks:
  chain:
    params: {n: [64]}
    setup: x = torch.randn(n, requires_grad=True)
    stmt: (x * n + 1).relu()
    modes: [eager, script, compile]
    backward: [false, true, both]
    cpp:
      setup: auto x = torch::randn({n}, torch::requires_grad());
      stmt: (x * n + 1).relu();
  module:
    setup: |
      model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
      xs, shape = [torch.ones(2, 4), torch.ones(2, 4)], (4, 4)
    before_each: scale = 2.0
    context: torch.no_grad()
    stmt: |
      y = model(torch.cat(xs))
      y.view(shape).to(torch.float64) * scale
    modes: [script]
  compiling:
    setup: x = torch.randn(64)
    stmt: (x * 3).relu()
    modes: [compile]
    cold: true
  no_graph:
    setup: x = torch.ones(1)
    stmt: x.dim()
    modes: [compile]
  varying:
    setup: x, turn = torch.ones(2, requires_grad=True), [0]
    before_each: turn[0] ^= 1; part = x[turn[0]:]
    stmt: part * 2
    backward: both
  no_grad:
    setup: x = torch.ones(1)
    stmt: x + 1
    backward: true
  unscriptable:
    setup: x = torch.ones(1)
    stmt: '(lambda: x)()'
    modes: [script]
  on_cuda:
    setup: x = torch.ones(1, device="cuda")
    stmt: x + 1
    cpp: {stmt: "torch::ones({1}, torch::kCUDA);"}
  on_a_pretend_device:
    setup: |
      torch.cuda.is_initialized = torch.cuda.device_count = lambda: 1
      torch.cuda.max_memory_allocated = torch._C._cuda_hasPrimaryContext = lambda index: 4
      torch.cuda.synchronize = lambda index: None
      x = torch.ones(1)
    stmt: x + 1

  constants:
    params: [{n: 3, rate: 0.5, flag: true, name: 'a"é', shape: [2, 3], mixed: [1, .inf]}]
    cpp:
      setup: |
        TORCH_CHECK(n == 3 && rate == 0.5 && flag && name == "a\"é" && std::isinf(mixed[1]));
        c10::InferenceMode guard;  // stays in force }
        auto x = torch::ones(shape);
      before_each: x.fill_(1)
      stmt: TORCH_CHECK(c10::InferenceMode::is_enabled() && x.mul_(2).sum().item<float>() == 12)
  trains:
    cpp:
      setup: |
        torch::nn::Linear model(4, 4);
        torch::optim::SGD optimizer(model->parameters(), 0.001);
        auto x = torch::ones({2, 4});
      stmt: optimizer.zero_grad(); model(x).sum().backward(); optimizer.step();
  wide:
    threads: [1, 2]
    cpp:
      setup: auto x = torch::ones({200000});
      stmt: x + x;
  unused_value:
    params: {n: [100, 10000]}
    cpp:
      setup: std::vector<float> v(n, 1.5f);
      stmt: std::accumulate(v.begin(), v.end(), 0.0f);
  unused_local:
    params: {n: [100, 10000]}
    cpp:
      setup: auto t = torch::ones({n}); float* p = t.data_ptr<float>();
      stmt: |
        auto k = t.numel(); float s = 0;
        for (int64_t i = 0; i < k; ++i) s += p[i] * p[i];
  unused_in_a_block:
    params: {n: [100, 10000]}
    cpp:
      setup: std::vector<float> v(n, 1.5f); int64_t calls = 0;
      stmt: |
        icount::keep(++calls);
        if (calls) { float s = 0; for (size_t i = 0; i < v.size(); ++i) s += v[i]; }
  dead_in_a_lambda:
    cpp:
      setup: std::vector<float> v(100, 1.5f);
      stmt: "[&] { float s = 0; for (size_t i = 0; i < v.size(); ++i) s += v[i]; }();"
  kept_by_hand:
    cpp:
      setup: std::vector<float> v(100, 1.5f);
      stmt: "{ float s = 0; for (float each : v) s += each; icount::keep(s); }"
  folded:
    cpp: {stmt: std::sqrt(2.0)}
  tiny:
    cpp: {setup: "auto x = torch::ones({1});", stmt: x.dim()}
  misspelt:
    cpp:
      stmt: |
        auto x = torch::ones({1});
        x.no_such_method();
  misused_template:
    cpp: {stmt: "struct Odd {}; std::vector<Odd> all(2); std::sort(all.begin(), all.end());"}
  unclosed:
    cpp: {stmt: "if (true) {"}
  throws:
    cpp: {stmt: "torch::ones({2}) + torch::ones({3});"}
