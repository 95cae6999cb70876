"""The operator calls of a real model, from logs or a capture, as a suite."""
