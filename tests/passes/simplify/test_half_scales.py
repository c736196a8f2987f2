"""Scales are not folded into float16 weights where one channel would underflow."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import model, op_types

WIDE = 64
GRAPHS = {
    "output": "c = Conv(x, w)  y = Mul(c, s)",
    "input": "c = Mul(x, s)  y = Conv(c, w)",
    "transposed": "c = ConvTranspose(x, w)  y = Mul(c, s)",
    "norm": "c = BatchNormalization(x, v, v, v, v)  y = Mul(c, s)",
}


@pytest.mark.parametrize("nodes", GRAPHS.values(), ids=GRAPHS)
@pytest.mark.parametrize(("last_scale", "is_folded"), [(0.25, True), (0, True), (1e-4, False)])
def test_one_faint_channel_keeps_the_scale_apart(nodes, last_scale, is_folded):
    source = model(f"g (float16[1,{WIDE},3] x) => (float16[1,{WIDE},3] y) {{ {nodes} }}", 18)
    rng = np.random.default_rng(0)
    data = {"w": rng.uniform(0.005, 0.01, (WIDE, WIDE, 1)), "s": np.array([[0.75]] * (WIDE - 1) + [[last_scale]])}
    norm = source.graph.node[0]
    if norm.op_type == "BatchNormalization":
        norm.input[1:] = ["gamma", "beta", "mean", "variance"]
        data = {"s": data["s"]} | {name: rng.uniform(0.005, 0.01, WIDE) for name in norm.input[1:]}
    source.graph.initializer.extend(onnx.numpy_helper.from_array(a.astype(np.float16), n) for n, a in data.items())
    with onnxc.Context() as context:
        assert ("Mul" not in op_types(context.optimize(source, ["simplify"]))) == is_folded
