# One LSTM, written in several ways. Each gives the outputs of every step.
# In `script` mode the whole loop is scripted, with the functions that it calls.
setup: |
  from torch import Tensor, nn
  from torch.nn import functional as F

  steps, batch, width = {"small": (3, 3, 16), "large": (32, 16, 128)}[size]
  x = torch.randn(steps, batch, width)
  lengths = [steps - i * steps // batch for i in range(batch)]
  native = nn.LSTM(width, width)
  weights = native.all_weights[0]

  def activate(gates: Tensor, c: Tensor):
      i, f, g, o = gates.chunk(4, 1)
      c = f.sigmoid() * c + i.sigmoid() * g.tanh()
      return o.sigmoid() * c.tanh(), c

  def cell(x: Tensor, h: Tensor, c: Tensor, weights: list[Tensor]):
      w_x, w_h, b_x, b_h = weights
      return activate(F.linear(x, w_x, b_x) + F.linear(h, w_h, b_h), c)

  def layer(x: Tensor, weights: list[Tensor]):
      h, c = torch.zeros_like(x[0]), torch.zeros_like(x[0])
      outputs = []
      for step in x.unbind():
          h, c = cell(step, h, c, weights)
          outputs.append(h)
      return torch.stack(outputs)
benchmarks:
  lstm_native: &native
    params: &small {size: [small]}
    stmt: native(x)[0]
    backward: &passes [false, true]
    tags: &tags [rnn, short]
  lstm_loop: &loop
    params: *small
    stmt: layer(x, weights)
    modes: [eager, script]
    backward: *passes
    tags: *tags
  lstm_scripted_cell:
    # The loop stays in Python, and calls into TorchScript once a step.
    params: *small
    setup: |
      cell = torch.jit.script(cell)
      for _ in range(3):  # TorchScript optimises during its first calls
          layer(x, weights).sum().backward()
    stmt: layer(x, weights)
    backward: *passes
    tags: *tags
  lstm_premultiplied: &premultiplied
    # One product projects the inputs of all steps.
    params: *small
    setup: |
      def premultiplied(x: Tensor, weights: list[Tensor]):
          w_x, w_h, b_x, b_h = weights
          h, c = torch.zeros_like(x[0]), torch.zeros_like(x[0])
          outputs = []
          for projected in F.linear(x, w_x, b_x + b_h).unbind():
              h, c = activate(torch.addmm(projected, h, w_h.t()), c)
              outputs.append(h)
          return torch.stack(outputs)
    stmt: premultiplied(x, weights)
    backward: *passes
    tags: *tags
  lstm_layer_norm: &normalised
    # Both projections are normalised before they are added.
    params: *small
    setup: |
      gains = [torch.ones(4 * width, requires_grad=True) for _ in range(2)]

      def normalised(x: Tensor, weights: list[Tensor], gains: list[Tensor]):
          w_x, w_h, b_x, b_h = weights
          h, c = torch.zeros_like(x[0]), torch.zeros_like(x[0])
          outputs = []
          for step in x.unbind():
              from_x = F.layer_norm(F.linear(step, w_x), b_x.shape, gains[0], b_x)
              from_h = F.layer_norm(F.linear(h, w_h), b_h.shape, gains[1], b_h)
              h, c = activate(from_x + from_h, c)
              outputs.append(h)
          return torch.stack(outputs)
    stmt: normalised(x, weights, gains)
    backward: *passes
    tags: *tags
  lstm_multilayer_native:
    params: *small
    setup: deep = nn.LSTM(width, width, num_layers=2)
    stmt: deep(x)[0]
    backward: *passes
    tags: *tags
  lstm_multilayer_loop: &stacked
    params: *small
    setup: lower, upper = nn.LSTM(width, width, num_layers=2).all_weights
    stmt: layer(layer(x, lower), upper)
    backward: *passes
    tags: *tags
  lstm_variable_length_native:
    params: *small
    setup: packed = nn.utils.rnn.pack_padded_sequence(x, lengths)
    stmt: native(packed)[0].data
    backward: *passes
    tags: *tags
  lstm_variable_length_loop: &ragged
    # Longest first, so the batch shrinks as sequences end.
    params: *small
    setup: |
      packed = nn.utils.rnn.pack_padded_sequence(x, lengths)
      ragged = list(packed.data.split(packed.batch_sizes.tolist()))

      def shrinking(ragged: list[Tensor], weights: list[Tensor]):
          h, c = torch.zeros_like(ragged[0]), torch.zeros_like(ragged[0])
          outputs = []
          for step in ragged:
              h, c = cell(step, h[: len(step)], c[: len(step)], weights)
              outputs.append(h)
          return torch.cat(outputs)
    stmt: shrinking(ragged, weights)
    backward: *passes
    tags: *tags

  # Small too, but TorchScript takes long to optimise a loop under Valgrind.
  lstm_premultiplied_scripted: {<<: *premultiplied, modes: script, tags: &slow [rnn, long]}
  lstm_layer_norm_scripted: {<<: *normalised, modes: script, tags: *slow}
  lstm_multilayer_scripted: {<<: *stacked, modes: script, tags: *slow}
  lstm_variable_length_scripted: {<<: *ragged, modes: script, tags: *slow}

  lstm_native_training:
    <<: *native
    params: &large {size: [large]}
    backward: both
    tags: &long [rnn, training, long]
  lstm_loop_training:
    <<: *loop
    params: *large
    backward: both
    tags: *long
  lstm_premultiplied_training:
    <<: *premultiplied
    params: *large
    modes: [eager, script]
    backward: both
    tags: *long
