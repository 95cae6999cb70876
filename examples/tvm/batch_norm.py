"""Batch norm for inference on 1x64x56x56: as Relax lowers it, and as a loop written by hand."""

from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

IMAGE, CHANNELS = (1, 64, 56, 56), (64,)


@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def batch_norm(
        x: T.Buffer(IMAGE, "float32"),
        gamma: T.Buffer(CHANNELS, "float32"),
        beta: T.Buffer(CHANNELS, "float32"),
        mean: T.Buffer(CHANNELS, "float32"),
        variance: T.Buffer(CHANNELS, "float32"),
        y: T.Buffer(IMAGE, "float32"),
    ):
        T.func_attr({"tirx.noalias": True})
        for c in T.parallel(64):
            scale: T.let = gamma[c] / T.sqrt(variance[c] + T.float32(1e-5))
            shift: T.let = beta[c] - mean[c] * scale
            for h in range(56):
                for w in T.vectorized(56):
                    y[0, c, h, w] = x[0, c, h, w] * scale + shift

    @R.function
    def main(
        x: R.Tensor(IMAGE, "float32"),
        gamma: R.Tensor(CHANNELS, "float32"),
        beta: R.Tensor(CHANNELS, "float32"),
        mean: R.Tensor(CHANNELS, "float32"),
        variance: R.Tensor(CHANNELS, "float32"),
    ):
        results = R.nn.batch_norm(x, gamma, beta, mean, variance, axis=1, training=False)
        return results[0]
