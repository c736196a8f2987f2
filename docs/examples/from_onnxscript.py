"""Takes an onnxscript model with a custom op to opset 13 and float16."""

import numpy as np
import onnx_ir
import onnxruntime
from onnxscript import FLOAT, script, values
from onnxscript import opset20 as op

import onnxc

example = values.Opset("com.example", 1)
weight = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32) / 8
scale = np.linspace(0.5, 1.5, 64, dtype=np.float32)


@script()
def block(x: FLOAT["batch", 64]) -> FLOAT["batch", 64]:  # noqa: F821 (a dim's name is no Python name)
    hidden = op.MatMul(op.LayerNormalization(x, op.Constant(value=scale)), op.Constant(value=weight))
    return example.SoftCap(op.Gelu(hidden), limit=2.0)


@script()
def soft_cap(x, limit: float):
    return op.Tanh(x / limit) * limit


# torch.onnx.export(...).model is an onnx_ir.Model too.
model = onnx_ir.from_proto(block.to_model_proto())

with onnxc.Context(decompositions={"com.example.SoftCap": soft_cap}) as context:
    exact = context.optimize(model, passes=[])
    half = context.optimize(model, passes=["simplify", "adapt-opset", "convert-fp16"], opset=13)

x = np.random.default_rng(1).normal(size=(5, 64)).astype(np.float32)
sessions = [onnxruntime.InferenceSession(onnx_ir.to_proto(each).SerializeToString()) for each in (exact, half)]
wanted, got = (session.run(None, {"x": x})[0] for session in sessions)
np.testing.assert_allclose(got, wanted, atol=2e-2)
matmul = next(node for node in half.graph if node.op_type in ("MatMul", "Gemm"))
print(
    f"opset {half.opset_imports['']}, weights in {matmul.inputs[1].dtype}, largest error {abs(got - wanted).max():.1e}"
)
