"""TensorRT engines, from the files that trtexec writes. See docs/tensorrt.md."""
