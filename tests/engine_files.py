"""One small engine, in each form that trtexec gives it."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples" / "tensorrt"
GRAPH, PROFILE = ((EXAMPLES / f"fp16.{role}.json").read_text() for role in ("graph", "profile"))
COPY = "Reformatting CopyNode for Input Tensor 0 to conv 1"


def log(*lines, command="trtexec --onnx=net.onnx", end="PASSED"):
    """A line that starts with `|` has no prefix, like all but the first of one message."""
    body = [x[1:] if x[0] == "|" else f"[03/04/2025-10:20:30] [I] {x}" for x in lines]
    banners = (f"&&&& {state} TensorRT.trtexec # {command}" for state in ("RUNNING", end))
    return "\n".join([next(banners), *body, next(banners)]) + "\n"


ROWS_8 = [
    "=== Profile (1000 iterations ) ===",
    "   Layer   Time (ms)   Avg. Time (ms)   Median Time (ms)   Time %",
    f" {COPY}   10.04   0.0100   0.0099   25.0",
    "   conv 1   30.12   0.0301   0.0300   75.0",
    "   Total   40.16   0.0402   0.0399   100.0",
]
ROWS_8_0 = [
    ROWS_8[0],
    "   Layer   Time (ms)   Avg. Time (ms)   Time %",
    f" {COPY}   10.04   0.01   25.0",
    "   conv 1   30.12   0.03   75.0",
    "   Total   40.16   0.04   100.0",
]
ROWS_10 = [
    ROWS_8[0],
    "   Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer",
    f"   10.04   0.0100   0.0099   25.0   {COPY}",
    "[TRT] [MemUsageChange] CPU +0",
    "   30.12   0.0301   0.0300   75.0   conv 1",
    "   40.16   0.0402   0.0399   100.0   Total",
]
TENSOR = "[ {{ Name: x, Location: Device, Dimensions: [1,8,4,4], Format/Datatype: {} }}]".format
LAYERS = [
    "Layer Information:",
    "Layers:",
    f"|Name: {COPY}, LayerType: Reformat, Inputs: {TENSOR('Row major linear FP32')}, "
    f"Outputs: {TENSOR('Half')}, Metadata:",
    f"|Name: conv 1, LayerType: CaskConvolution, Inputs: {TENSOR('Channel major FP16 format')}, "
    f"Outputs: {TENSOR('Float')}, Kernel: [3,3], Metadata: [ONNX Layer: a]\x1e[ONNX Layer: b]",
    "|Bindings:",
    "|x",
]
VERBOSE = [
    "|[V] [TRT] Engine Layer Information:",
    f"|Layer(Reformat): {COPY}, Tactic: 0x0, x[Float(1,8,4,4)] -> y[Half(1,8,4,4)]",
    "|Layer(CaskConvolution): conv 1, Tactic: 0x1f, y (Half[1,8,4,4]) -> z (Float[1,8,4,4])",
]
SUMMARY = """\
---- Resolved TRT Profile ----
MAX_BATCH=4
PRECISION=fp16
==== TensorRT Engine ====
Total Layers: 4
==== Precision Statistics ====
Half: 9
==== Layer Type Statistics ====
gemm: 2
shape_call: 1
Reformat: 1
==== Layer List ====
#   Type        Precision  Name
--------------------------------
0   shape_call  -          __mye12_0_myl0_0
1   Reformat    Float      Reformatting CopyNode for Input Tensor 2 to Float x
2   gemm        Half       /net/layers_9/fc1/MatMul_myl0_2
3   gemm        Half       /net/layers_10/fc1/MatMul_myl0_3
"""
TEXTS = [GRAPH, PROFILE, SUMMARY, log(*ROWS_8), log(*LAYERS, *ROWS_10), log(*VERBOSE)]
