"""--precision=f32 on a model in float64."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.passes.interface.reshaping import graph
from tests.support import assert_computes, codes, model, normal, run

DOUBLE = onnx.TensorProto.DOUBLE
X = normal(2, 4, dtype=np.float64)


def narrowed(source, **options):
    return onnxc.optimize(source, precision="f32", **options)


def doubles(proto):
    typed = onnx.shape_inference.infer_shapes(proto).graph
    infos = [*typed.input, *typed.value_info, *typed.output]
    weights = [tensor.name for tensor in typed.initializer if tensor.data_type == DOUBLE]
    return [info.name for info in infos if info.type.tensor_type.elem_type == DOUBLE] + weights


def test_weights_casts_and_interface_go_down():
    body = "m = Cast <to = 11> (mask)  p = MatMul(x, w)  q = Mul(p, m)  y = Softmax(q)"
    source = graph("double[2,4] x, int64[2,3] mask", body, w=normal(4, 3, dtype=np.float64))
    result, mask = narrowed(source, verify=True), np.int64([[1, 1, 0], [1, 0, 0]])
    assert doubles(result) == []
    assert_computes(result, {"x": np.float32(X), "mask": mask}, run(source, {"x": X, "mask": mask}))


def test_a_model_that_no_runtime_has_kernels_for():
    weight, x = normal(2, 1, 1, dtype=np.float64), normal(1, 1, 5)
    result = narrowed(graph("double[1,1,5] x", "y = Conv(x, w)", w=weight))
    assert_computes(result, {"x": x}, [x * weight[None, :, 0]])


def test_subgraphs_and_functions():
    source = model(
        """g (double[2,4] x, bool c) => (double[2,4] y) {
            y = If <then_branch = t () => (double[2,4] a) { a = local.Scale(x) },
                    else_branch = e () => (double[2,4] b) { b = Neg(x) }> (c) }
        <domain: "local", opset_import: ["" : 18]>
        Scale (x) => (y) { k = Constant <value = double {0.1}> ()  y = Mul(x, k) }""",
        local=1,
    )
    result = narrowed(source)
    assert "double" not in onnx.printer.to_text(result)
    assert_computes(result, {"x": np.float32(X), "c": np.array(True)}, [X * 0.1])


def test_a_fill_stays_finite_and_an_epsilon_above_zero():
    body = "m = Where(keep, x, fill)  s = Softmax(m)  z = Sub(x, x)  d = Max(z, tiny)  r = Div(z, d)  y = Add(s, r)"
    source = graph("double[2,4] x, bool[2,1] keep", body, fill=np.finfo(np.float64).min, tiny=1e-300)
    keep = np.array([[True], [False]])
    assert_computes(narrowed(source), {"x": np.float32(X), "keep": keep}, run(source, {"x": X, "keep": keep}))


def test_arithmetic_on_large_integers_keeps_its_digits():
    source = graph("int64[3] x", "d = Cast <to = 11> (x)  q = Div(d, k)  f = Floor(q)  y = Cast <to = 7> (f)", k=3.0)
    x = np.int64([7, 2**40 + 2, 3 * 2**25 + 3])
    np.testing.assert_array_equal(run(narrowed(source), {"x": x})[0], x // 3)
    assert doubles(narrowed(source, input_ranges={"x": (0, 1000)})) == []


def test_refuses_a_factor_beyond_the_range():
    with pytest.raises(onnxc.OnnxcError, match="1e-60") as error:
        narrowed(graph("double[2,4] x", "y = Mul(x, k)", k=1e-60), passes="convert-fp32")
    assert codes(error) == ["does-not-fit"]


def test_refuses_a_model_that_needs_the_digits():
    source = graph("double[2,4] x", "a = Add(x, k)  b = Abs(a)  y = Sub(b, k)", k=1e9)
    with pytest.raises(onnxc.OnnxcError, match="in float32") as error:
        narrowed(source)
    assert codes(error) == ["mismatch", "diverges"]
