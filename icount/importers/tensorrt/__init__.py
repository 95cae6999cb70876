"""TensorRT engines, from the files that trtexec writes."""
