"""Outside descriptions of work: operator logs and captures, TVM modules, TensorRT engines."""
