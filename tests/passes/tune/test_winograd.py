import numpy as np
import onnx
import pytest

import onnxc
from tests.support import model, normal, ops, run

EVEN = {"target": "onnxruntime", "assume": "even-neighbours"}


def convolution(sizes, kernel, attributes="", channels=128, filters=136):
    dims, free = ",".join(map(str, sizes)), ",".join("?" * len(sizes))
    result = model(f"""g (float[n,{channels},{dims}] x) => (float[n,{filters},{free}] y) {{
        y = Conv{attributes and f"<{attributes}>"}(x, w, b)
    }}""")
    weights = {"w": normal(filters, channels, *kernel), "b": normal(filters)}
    result.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in weights.items())
    return result, {"x": normal(2, channels, *sizes)}


def error(original, result, feeds):
    (wanted,), (got,) = run(original, feeds), run(result, feeds)
    assert got.shape == wanted.shape
    return abs(got - wanted).max() / abs(wanted).max()


@pytest.mark.parametrize("seed", range(12))
def test_any_kernel_padding_and_dilation_gives_the_convolution(seed):
    rng = np.random.default_rng(seed)
    kernel = [[3], [4], [5], [6], [7], [3, 3], [1, 5], [7, 1], [3, 3], [3, 1, 3], [3, 3], [1, 1, 3]][seed]
    low = 300 if np.prod(kernel) == max(kernel) else 48
    sizes = [rng.integers(low, low + 12) if size > 1 else rng.integers(1, 3) for size in kernel]
    pads, dilations = rng.integers(0, kernel * 2).tolist(), rng.integers(1, 3, len(kernel)).tolist()
    original, feeds = convolution(sizes, kernel, f"pads={pads}, dilations={dilations}")
    result = onnxc.optimize(original, **EVEN)
    assert "Conv" not in ops(result)
    assert error(original, result, feeds) < 2e-5


@pytest.mark.parametrize(
    "case",
    [
        {"sizes": [14, 14], "kernel": [3, 3]},
        {"sizes": [48, 48], "kernel": [3, 3], "channels": 64},
        {"sizes": [48, 48], "kernel": [3, 3], "attributes": "strides=[2,2]"},
        {"sizes": [200, 1], "kernel": [3, 3], "attributes": "pads=[1,1,1,1]"},
    ],
)
def test_a_convolution_that_would_not_gain_is_kept(case):
    assert ops(onnxc.optimize(convolution(**case)[0], **EVEN)) == "Conv"


def test_it_needs_its_assumption():
    assert ops(onnxc.optimize(convolution([300], [3])[0], target="onnxruntime")) == "Conv"


@pytest.mark.parametrize(
    ("source", "step", "is_taken"),
    [
        ("Gather(table, ids)", "Identity", True),
        ("Gather(table, ids)", "Relu", False),
        ("Identity(raw)", "Identity", False),
    ],
)
def test_a_finite_normalized_input_needs_no_assumption_and_may_be_empty(source, step, is_taken):
    original = model(f"""g (int64[n,300] ids, float[n,300,128] raw) => (float[n,136,298] y) {{
        rows = {source}  even = LayerNormalization(rows, gamma)  z = {step}(even)  x = Transpose<perm=[0,2,1]>(z)
        y = Conv(x, w) }}""")
    weights = {"w": normal(136, 128, 3), "table": normal(9, 128), "gamma": normal(128)}
    original.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in weights.items())
    result = onnxc.optimize(original, target="onnxruntime")
    assert ("Conv" not in ops(result)) == is_taken
    feeds = {"ids": np.arange(600).reshape(2, 300) % 9, "raw": normal(2, 300, 128)}
    assert error(original, result, feeds) < 2e-5
    assert run(result, {name: data[:0] for name, data in feeds.items()})[0].shape == (0, 136, 298)


def test_float16_does_not_reach_its_sums():
    original, _ = convolution([300], [5])
    tuned = onnxc.optimize(original, **EVEN)
    result = onnx.shape_inference.infer_shapes(onnxc.optimize(tuned, precision="f16"))
    types = {info.name: info.type.tensor_type.elem_type for info in result.graph.value_info}
    inner = [node.output[0] for node in result.graph.node if node.op_type in ("MatMul", "Concat")]
    assert {types[name] for name in inner} == {onnx.TensorProto.FLOAT}
