# Real regressions. guilty_lines.py names the releases, and the function that is to blame for each.
imports: [attr, jsonschema, networkx, tensordict]
benchmarks:
  references:
    setup: |
      kinds = {f"k{i}": {"type": "integer"} for i in range(20)}
      validator = jsonschema.Draft7Validator({"definitions": kinds, "items": {"$ref": "#/definitions/k0"}})
    stmt: validator.validate([1, 2, 3])
  empty_graph:
    stmt: networkx.DiGraph()
  frozen_instance:
    setup: Row = attr.make_class("Row", list("abcdefgh"), frozen=True, slots=True)
    stmt: Row(1, 2, 3, 4, 5, 6, 7, 8)
  lock:
    setup: |
      td = tensordict.TensorDict({str(i): {"x": torch.zeros(3)} for i in range(10)}, [3])
    stmt: td.lock_(); td.unlock_()
