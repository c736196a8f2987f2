"""--precision for a target with a GPU. The results are judged on the CPU, with true rounding."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import onnxc
from onnxc.runtime import kernel_types
from onnxc.runtime.kernel_tables import Kernel
from tests.support import codes, model, normal, op_types, run

FLOAT16 = onnx.TensorProto.FLOAT16
CUDA = {"target": "onnxruntime-cuda", "precision": "f16", "verify": True}


def with_weights(text, **weights):
    proto = model(text, 23, 11)
    proto.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return proto


def assert_close(source, result, feeds):
    (got,), (wanted,) = run(result, feeds), run(source, feeds)
    assert np.linalg.norm(got - wanted) < 0.01 * np.linalg.norm(wanted)


def stream(output="y = RMSNormalization(x4, g)"):
    """Four residual layers whose results are far too large for float16."""
    layer = "n{0} = RMSNormalization(x{0}, g) h{0} = MatMul(n{0}, u{0}) r{0} = Relu(h{0}) o{0} = MatMul(r{0}, d{0})"
    body = " ".join(f"{layer.format(i)} x{i + 1} = Add(x{i}, o{i})" for i in range(4))
    weights = {f"{kind}{i}": 60 * normal(16, 16, seed=i + 4 * j) for j, kind in enumerate("ud") for i in range(4)}
    text = f"g (float[1,3,16] x) => (float[1,3,16] y) {{ x0 = MatMul(x, e) {body} {output} }}"
    return with_weights(text, e=normal(16, 16, seed=9), g=np.ones(16, "f"), **weights)


def test_a_large_residual_stream_is_scaled_until_all_its_layers_are_narrow():
    source = stream()
    result = onnxc.optimize(source, **CUDA)
    assert {tensor.data_type for tensor in result.graph.initializer if len(tensor.dims) == 2} == {FLOAT16}
    assert op_types(result)[-8:].count("Cast") == 1
    assert_close(source, result, {"x": normal(1, 3, 16)})


def test_a_stream_that_is_read_as_it_is_stays_wide():
    source = stream("y = Neg(x4)")
    assert_close(source, onnxc.optimize(source, **CUDA), {"x": normal(1, 3, 16)})


def test_a_small_product_is_not_worth_its_casts():
    text = "g (float[2,32] x) => (float[2,2] y) { a = MatMul(x, w) d = CumSum(a, k) y = MatMul(d, v) }"
    source = with_weights(text, w=normal(32, 8), v=normal(8, 2), k=np.int64(1))
    assert op_types(onnxc.optimize(source, **CUDA)) == ["Cast", "MatMul", "Cast", "CumSum", "MatMul"]


def test_an_op_without_a_narrow_kernel_stays_wide():
    text = "g (float[1,2,4,4] x) => (float[1,2,5,5] y) { a = Conv(x, w) y = ConvTranspose(a, v) }"
    source = with_weights(text, w=normal(2, 2, 1, 1), v=normal(2, 2, 2, 2))
    result = onnxc.optimize(source, **CUDA | {"precision": "bf16"})
    assert op_types(result) == ["Cast", "Conv", "Cast", "ConvTranspose"]


def test_a_model_in_float16_is_left_in_it():
    source = with_weights("g (float16[2,4] x) => (float16[2,4] y) { y = MatMul(x, w) }", w=normal(4, 4).astype("e"))
    assert op_types(onnxc.optimize(source, werror=True, **CUDA)) == ["MatMul"]


def test_two_precisions_are_refused():
    with pytest.raises(onnxc.UsageError) as error:
        onnxc.optimize(stream(), precision="f16", dtype="bf16")
    assert codes(error) == ["bad-option"]


def test_an_installed_table_takes_the_place_of_the_shipped_one(monkeypatch):
    source = model("g (float[2] x) => (float[2] y) { y = Softsign(x) }", 17)
    assert op_types(onnxc.optimize(source, target="onnxruntime-cuda")) == ["Softsign"]
    table = {name: [Kernel(1, 99, {})] for name in ("Abs", "Add", "Div")}
    monkeypatch.setattr(kernel_types, "full_name", str)
    monkeypatch.setattr(kernel_types, "kernel_table", lambda provider: table)
    assert op_types(onnxc.optimize(source, target="onnxruntime-cuda")) == ["Abs", "Add", "Div"]


def test_check_notes_what_would_run_on_the_cpu():
    source = model("g (float[1,1,4] x) => (float[1,1,3] y) { y = MaxPool<kernel_shape=[2]>(x) }", 22, 10)
    (found,) = onnxc.check(source, target="onnxruntime-cuda")
    assert (found.code, found.is_error) == ("runs-on-cpu", False) and "MaxPool@22" in found.message
