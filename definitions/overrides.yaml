# What __torch_function__ costs. With one element, the addition itself costs next to nothing.
setup: |
  class Subclass(torch.Tensor):
      """Inherits Tensor's handler, which gives results this type."""

  class Duck:
      """No tensor, but torch's functions accept it."""

      def __init__(self, tensor):
          self.tensor = tensor

      @classmethod
      def __torch_function__(cls, function, types, args=(), kwargs=None):
          tensors = [arg.tensor if isinstance(arg, Duck) else arg for arg in args]
          return Duck(function(*tensors, **(kwargs or {})))

  class Overriding(torch.Tensor):
      """Has a handler of its own, which passes the call on."""

      @classmethod
      def __torch_function__(cls, function, types, args=(), kwargs=None):
          return super().__torch_function__(function, types, args, kwargs)

  plain = torch.ones(1)
  operands = {
      "tensor": plain,
      "subclass": plain.as_subclass(Subclass),
      "duck": Duck(plain),
      "overriding": plain.as_subclass(Overriding),
  }
benchmarks:
  override_add:
    params: {kind: [tensor, subclass, duck, overriding]}
    variants_from: kind
    setup: x = operands[kind]
    stmt: torch.add(x, x)
    tags: &tags [overrides, short]
  override_add_mixed:
    # The handler is found on the second operand.
    params: {kind: [tensor, subclass, duck, overriding]}
    variants_from: kind
    setup: x = operands[kind]
    stmt: torch.add(plain, x)
    tags: *tags
  override_add_mode:
    # A mode sees every call, whatever the operands.
    setup: |
      class Passing(torch.overrides.TorchFunctionMode):
          def __torch_function__(self, function, types, args=(), kwargs=None):
              return function(*args, **(kwargs or {}))
    context: Passing()
    stmt: torch.add(plain, plain)
    variants:
      tensor: {context: (), stmt: "torch.add(plain, plain)"}
    tags: *tags
