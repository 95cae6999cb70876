"""Three residual layers in Relax. Running this writes unfused.txt and fused.txt beside it."""

from pathlib import Path

import tvm
from tvm import relax

WIDTH, LAYERS = 16, 3


def network() -> tvm.IRModule:
    def variable(name, *shape):
        return relax.Var(name, relax.TensorType(shape, "float32"))

    x = variable("x", tvm.tirx.Var("n", "int64"), WIDTH)
    weight, bias = variable("weight", WIDTH, WIDTH), variable("bias", WIDTH)
    builder = relax.BlockBuilder()
    with builder.function("main", [x, weight, bias]):
        with builder.dataflow():
            for _ in range(LAYERS):
                x = builder.emit(x + relax.op.nn.relu(relax.op.matmul(x, weight) + bias))
            output = builder.emit_output(x)
        builder.emit_func_output(output)
    return builder.get()


if __name__ == "__main__":
    unfused = relax.transform.LegalizeOps()(network())
    fused = relax.get_pipeline("zero")(unfused)
    for name, module in (("unfused", unfused), ("fused", fused)):
        Path(__file__).with_name(f"{name}.txt").write_text(module.script() + "\n")
