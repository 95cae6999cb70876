"""One small network, as TVM printed it in different years."""

OLD = """\
@tvm.script.ir_module
class Module:
    @tir.prim_func
    def shift(X: tir.Buffer[(2, 8), "float32"], B: tir.Buffer[8, "float32"], Y: tir.Buffer[(2, 8), "float32"]) -> None:
        tir.func_attr({"global_symbol": "shift"})
        S = tir.alloc_buffer([2, 8], dtype="float16")
        for i, j in tir.grid(2, 8):
            with tir.block("Y"):
                vi, vj = tir.axis.remap("SS", [i, j])
                tir.reads(X[vi, vj], B[vj])
                Y[vi, vj] = X[vi, vj] + B[vj]

    @relax.function
    def main(x: Tensor((2, 8), "float32")) -> Tensor(None, "float32", ndim = 2):
        with relax.dataflow():
            a = relax.call_tir(shift, (x, meta[relay.Constant][0]), (2, 8), dtype="float32")
            b = relax.call_tir(shift, (a, meta[relay.Constant][1]), (2, 8), dtype="float32")
            c = relax.call_tir("env.log", (b,), (2, 8), dtype="float32")
            relax.output(c)
        return c
"""  # noqa: E501

HANDLES = """\
# from tvm.script import tir as T

@T.prim_func
def halve(a: T.handle, k: T.int32, b: T.handle):
    n = T.int64()
    A = T.match_buffer(a, (n * T.int64(2), T.int64(4)), "int8")
    B = T.match_buffer(b, (n,))
    for i in range(n):
        with T.block("B"):
            B[i] = A[i * 2, k]
"""

CURRENT = """\
# from tvm.script import tirx as T

n = TypeVar("n")
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def lookup(W: T.Buffer((T.int64(5), T.int64(8)), "float32"), ids: T.Buffer((n,), "int32"), Y: T.Buffer((n, T.int64(8)), "float32")):
        for i, j in T.grid(n, T.int64(8)):
            with T.sblock("Y"):
                vi, vj = T.axis.remap("SS", [i, j])
                Y[vi, vj] = W[ids[vi], vj]

    @T.prim_func(private=True, s_tir=True)
    def square(X: T.Buffer((n, T.int64(8)), "float32"), Y: T.Buffer((n, T.int64(8)), "float32")):
        for i, j in T.grid(n, T.int64(8)):
            with T.sblock("Y"):
                vi, vj = T.axis.remap("SS", [i, j])
                Y[vi, vj] = X[vi, vj] * X[vi, vj]

    @R.function(private=True)
    def twice(x: R.Tensor((n, 8), dtype="float32")) -> R.Tensor((n, 8), dtype="float32"):
        cls = Module
        a = R.call_tir(cls.square, (x,), out_ty=R.Tensor((n, 8), dtype="float32"))
        b = R.call_tir(cls.square, (a,), out_ty=R.Tensor((n, 8), dtype="float32"))
        return b

    @R.function
    def main(w: R.Tensor((5, 8), dtype="float32"), tokens: R.Tensor((n,), dtype="int32")) -> R.Tensor(("n * 2", 4), dtype="float32"):
        cls = Module
        a = R.call_tir(cls.lookup, (w, tokens), out_ty=R.Tensor((n, 8), dtype="float32"))
        b = cls.twice(a)
        c = cls.twice(b)
        d = R.reshape(R.nn.relu(c), R.shape([n * 2, 4]))
        return d
"""  # noqa: E501

BUILDABLE = [
    CURRENT.replace("(w, tokens)", '(metadata["c"][0], tokens)'),
    HANDLES.replace("T.block", "T.sblock").replace(" k: T.int32,", " k: T.float32,"),
]
"""With `n` as their only symbolic size."""
