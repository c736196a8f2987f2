import numpy as np
import pytest

import onnxc
from onnxc.analysis.shapes.inference import Inference
from onnxc.runtime import kernel_lookup
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.support import assert_computes, codes, model, normal, op_types, run

DOUBLE_CONV = "g (double[1,1,3] x, double[1,1,2] w) => (double[1,1,2] y) { y = Conv(x, w) }"


def fitted(proto, **options):
    return onnxc.optimize(proto, passes=["fit-kernels"], **options)


def findings(proto, provider=None):
    registry = Registry()
    ir = lift(proto, registry)
    Inference(ir, registry).run()
    return list(kernel_lookup.missing_kernels(ir, registry, provider))


def test_narrowing_needs_allow_lossy():
    source = model("g (double[1,1,n] x, double[1,1,k] w) => (double[1,1,?] y) { y = Conv(x, w) }")
    with pytest.raises(onnxc.OnnxcError, match="--allow-lossy") as error:
        fitted(source)
    assert codes(error) == ["no-kernel"]
    feeds = {"x": np.float64([[[1, 2, 3]]]), "w": np.float64([[[1, 10]]])}
    assert_computes(fitted(source, allow_lossy=True), feeds, [[[[21, 32]]]])


def test_a_float64_convolution_of_fixed_size_has_an_exact_form():
    feeds = {"x": np.float64([[[1, 2, 3]]]) / 3, "w": np.float64([[[1, 10]]])}
    assert_computes(fitted(model(DOUBLE_CONV)), feeds, [[[[7, 32 / 3]]]], tolerance=1e-14)


def test_an_exact_route_is_preferred_even_with_allow_lossy():
    source = model("g (double[2] x) => (double[2] y) { y = HardSigmoid <alpha = 1.0, beta = 0.0> (x) }", 13)
    x = np.float64([1 / 3, 1e-200])
    np.testing.assert_array_equal(run(fitted(source, allow_lossy=True), {"x": x})[0], x)


def test_a_type_without_a_kernel_is_widened():
    source = model("g (bool[2] c, int16[2] a, int16[2] b) => (int16[2] y) { y = Where(c, a, b) }")
    assert [found.code for found in findings(source)] == ["no-kernel"]
    result = fitted(source)
    assert not findings(result)
    assert_computes(result, {"c": np.array([True, False]), "a": np.int16([1, 2]), "b": np.int16([3, 4])}, [[1, 4]])


def test_an_op_without_a_kernel_is_decomposed():
    x = normal(1, 2, 3)
    result = fitted(model("g (float[1,2,3] x) => (float[1,2,1] y) { y = GlobalLpPool(x) }", 22, 10))
    assert_computes(result, {"x": x}, [np.linalg.norm(x, axis=2, keepdims=True)])


@pytest.mark.parametrize(("type_", "op"), [("float16", "Sigmoid"), ("float", "Mish"), ("float", "Relu")])
def test_what_onnxruntime_casts_or_expands_itself_is_left(type_, op):
    assert op_types(fitted(model(f"g ({type_}[2] x) => ({type_}[2] y) {{ y = {op}(x) }}"))) == [op]


def test_an_upgrade_that_lost_its_kernel_names_the_opset_that_has_it():
    source = model("g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }", 22, 10)
    (found,) = findings(source)
    assert "RandomNormalLike@22" in found.message
    assert "--opset=21" in found.remedy
    with pytest.raises(onnxc.OnnxcError, match="opset 21"):
        fitted(source)


def test_an_unknown_provider_is_refused():
    with pytest.raises(onnxc.OnnxcError) as error:
        fitted(model(DOUBLE_CONV), provider="abacus")
    assert codes(error) == ["unknown-provider"]


def test_another_provider_leaves_what_it_lacks_to_the_cpu(monkeypatch):
    cpu = kernel_lookup.kernel_table(kernel_lookup.CPU)
    small = {op: cpu[op] for op in ("Add", "Abs", "Div")}
    monkeypatch.setattr(kernel_lookup, "kernel_table", {kernel_lookup.CPU: cpu, "small": small}.get)
    monkeypatch.setattr(kernel_lookup, "full_name", str)
    source = model("g (float[2] x) => (float[2] y) { t = Softsign(x) y = Sin(t) }")
    result = fitted(source, provider="small")
    assert op_types(result) == ["Abs", "Add", "Div", "Sin"]
    assert [(found.severity, "Sin" in found.path) for found in findings(result, "small")] == [("warning", True)]
