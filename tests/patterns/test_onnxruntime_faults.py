"""What a release of onnxruntime computes wrongly: its target mends each, and no pass brings one into a model."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import onnxc
from onnxc.schema import Registry
from onnxc.target.loader import load_target
from tests.support import assert_computes, model, normal, op_types, run

INSTALLED = int(onnxruntime.__version__.split(".")[1])


def i32(values):
    return np.array(values, np.int32)


def packed(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def single(call, opset, inputs, constants=None):
    """One node, whose result has the type and rank of x. That has a batch of any size."""
    proto = model(f"g () => (float y) {{ y = {call} }}", opset, 10)
    proto.opset_import.add(domain="com.microsoft", version=1)
    for name, data in inputs.items():
        tensor = proto.graph.input.add(name=name).type.tensor_type
        tensor.elem_type = numpy_helper.from_array(data).data_type
        tensor.shape.SetInParent()
        for axis, size in enumerate(data.shape):
            tensor.shape.dim.add(**({"dim_param": "n"} if name == "x" and axis == 0 else {"dim_value": size}))
    proto.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), k) for k, v in (constants or {}).items())
    proto.graph.output[0].type.CopyFrom(proto.graph.input[0].type)
    for dim in proto.graph.output[0].type.tensor_type.shape.dim:
        dim.Clear()
    return proto


HEADS = {"x": normal(2, 2, 3, 4), "k": normal(2, 2, 3, 4, seed=1)}
IMAGE = {"x": normal(1, 2, 8, 8)}
ROWS = {"x": normal(2, 3, 4)}
FAR = {"x": normal(2, 3, 4) - 900}
BLIND = np.array([[True, False, True], [False] * 3, [True] * 3])


def block_product(bits, block):
    call = f"com.microsoft.MatMulNBits <K=512, N=2, bits={bits}, block_size={block}> (x, w, s)"
    weights = {"w": packed(2, 512 // block, block * bits // 8), "s": normal(1024 // block) / 100}
    return call, 18, {"x": normal(2, 512)}, weights


FAULTS = {
    "a bias for all heads": (
        21,
        "com.microsoft.MultiHeadAttention <num_heads=2> (x, x, x, , , b)",
        18,
        ROWS | {"b": normal(2, 1, 3, 3)},
    ),
    "8 bits": (22, *block_product(8, 32)),
    "2 bits": (23, *block_product(2, 32)),
    "a scale of one element": (23, "RMSNormalization(x, g)", 23, ROWS, {"g": np.float32([2])}),
    "no axes": (23, "ReduceMax <noop_with_empty_axes=1> (x)", 18, ROWS),
    "uneven pads": (24, "AveragePool <kernel_shape=[3,3], pads=[1,0,1,0], count_include_pad=1> (x)", 19, IMAGE),
    "a cap and a mask": (26, "Attention <softcap=2.0, is_causal=1> (x, k, k)", 23, HEADS),
    "a large mean": (26, "LayerNormalization(x, g)", 18, FAR, {"g": normal(4)}),
    "a query without keys": (27, "Attention(x, k, k, mask)", 23, HEADS | {"mask": BLIND}),
    "a sequence of length 0": (27, "ReverseSequence(x, lengths)", 18, ROWS | {"lengths": np.array([2, 0, 1])}),
    "a large mean after a skip": (29, "com.microsoft.SkipLayerNormalization(x, x, g)", 18, FAR, {"g": normal(4)}),
    "a long wrap": (30, 'Pad <mode="wrap"> (x, pads)', 19, ROWS, {"pads": [0, 7, 0, 0, 1, 0]}),
    "a large block": (31, *block_product(4, 512)),
    "an empty batch": (31, "ReduceSum(x, axes)", 18, {"x": normal(0, 3)}, {"axes": [-1]}),
    "float16 logits": (32, "ReduceLogSumExp(x)", 18, {"x": np.float16([[-900, -901]])}),
    "a float16 scatter": (
        32,
        'ScatterND <reduction="add"> (x, at, u)',
        18,
        {"x": np.float16([1, 2]), "u": np.float16([3, 4])},
        {"at": [[0], [0]]},
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_last_release_with_a_fault_gets_another_form(name):
    last, call, opset, feeds, *constants = FAULTS[name]
    source = single(call, opset, feeds, *constants)
    result = onnxc.optimize(source, ["fit-target"], target=f"onnxruntime@1.{last}", opset=opset)
    assert list(result.graph.node) != list(source.graph.node)
    if last < 32:
        later = onnxc.optimize(source, ["fit-target"], target=f"onnxruntime@1.{last + 1}", opset=opset)
        assert op_types(later) == op_types(source)
    if last >= INSTALLED and "microsoft" in call:
        pytest.skip("only a later onnxruntime can say what its own op means")
    expected = run(source, feeds) if last < INSTALLED else ReferenceEvaluator(source).run(None, feeds)
    assert_computes(result, feeds, expected, 2e-3)


@pytest.mark.parametrize(
    ("version", "release"), [("1.21.0", "1.21"), ("1.26.0.dev20260101", "1.26"), ("2.0.0", "1.32"), ("1.9.1", "1.15")]
)
def test_the_name_alone_means_the_installed_release(monkeypatch, version, release):
    monkeypatch.setattr(onnxruntime, "__version__", version)
    assert load_target("onnxruntime", Registry()).name == f"onnxruntime@{release}"


NORM = """g (float[2,4] x, float[4] g) => (float[2,4] y) <float eps = {1e-5}> {
  m = ReduceMean <axes=[1]> (x)  d = Sub(x, m)  p = Mul(d, d)  v = ReduceMean <axes=[1]> (p)
  s = Add(v, eps)  r = Sqrt(s)  u = Div(d, r)  y = Mul(u, g) }"""


@pytest.mark.parametrize(
    ("version", "target", "is_fused"),
    [("1.26.0", None, False), ("1.27.0", None, True), ("1.21.0", "onnxruntime@1.27", True)],
)
def test_without_a_target_simplify_keeps_to_the_installed_release(monkeypatch, version, target, is_fused):
    monkeypatch.setattr(onnxruntime, "__version__", version)
    assert ("LayerNormalization" in op_types(onnxc.optimize(model(NORM, 17), target=target))) == is_fused


@pytest.mark.parametrize(("type_", "opset"), [("float16", 18), ("float", 28)])
def test_a_newer_opset_keeps_a_log_sum_exp_finite(type_, opset):
    source = model(f"g ({type_}[2] x) => ({type_}[1] y) {{ y = ReduceLogSumExp(x) }}", 13)
    logits = np.array([-900, -900], np.float16 if type_ == "float16" else np.float32)
    assert_computes(onnxc.optimize(source, opset=opset), {"x": logits}, [[np.log(2) - 900]], 1e-3)


@pytest.mark.parametrize(
    ("type_", "opset", "options"), [("float16", 13, {"opset": 18}), ("float", 18, {"precision": "f16"})]
)
def test_a_softplus_stays_finite(type_, opset, options):
    source = model(f"g ({type_}[2] x) => ({type_}[2] y) {{ a = Neg(x)  b = Softplus(a)  y = Neg(b) }}", opset)
    data = np.array([-200, 200], np.float16 if type_ == "float16" else np.float32)
    assert_computes(onnxc.optimize(source, **options), {"x": data}, [[-200, 0]], 1e-3)


def test_float16_leaves_a_scatter_that_runs():
    body = 'a = MatMul(x, x)  b = ScatterND <reduction="add"> (a, at, a)  y = MatMul(b, x)'
    source = model(f"g (float[2,2] x) => (float[2,2] y) <int64[2,1] at = {{0, 0}}> {{ {body} }}")
    assert_computes(onnxc.optimize(source, precision="f16"), {"x": np.eye(2, dtype=np.float32)}, [[[2, 1], [0, 1]]])


def test_a_decomposition_of_two_types_loads():
    source = model("g (float[1,2] x, float16[2] g) => (float16[1,2] y) { y = SimplifiedLayerNormalization(x, g) }", 17)
    result = onnxc.optimize(source, opset=23, without_ops=["SimplifiedLayerNormalization"])
    assert_computes(result, {"x": np.float32([[1, 7]]), "g": np.float16([1, 2])}, [[[0.2, 2.8]]], 1e-3)


def test_a_fault_that_the_model_came_with_is_left_to_a_target():
    source = model("g (float16[2] x) => (float16[1] y) { y = ReduceLogSumExp(x) }", 18)
    assert op_types(onnxc.optimize(source, opset=19)) == ["ReduceLogSumExp"]


def test_verify_does_not_blame_the_result_for_the_runtimes_fault():
    steps, zeros, groups = packed(2, 2, 8), np.uint8([[0x31], [0x52]]), i32([1, 0] * 16)
    weights = {"w": steps, "s": np.ones(4, np.float32), "z": zeros, "groups": groups}
    call, x = "com.microsoft.MatMulNBits <K=32, N=2, bits=4, block_size=16> (x, w, s, z, groups)", normal(2, 32)
    result = onnxc.optimize(single(call, 18, {"x": x}, weights), target="onnxruntime", verify=True)
    matrix = np.stack([steps & 15, steps >> 4], -1).reshape(2, 32) - np.float32([[1, 3], [2, 5]])[:, groups]
    assert_computes(result, {"x": x}, [x @ matrix.T], 1e-4)


@pytest.mark.parametrize("options", [{"opset": 21}, {"target": "onnxruntime", "no_run": True}], ids=str)
def test_a_model_that_moves_signed_levels_still_loads(options):
    text = """g (float[2,3] x) => (float[3,2] y) <float s = {0.5}, int8 z = {3}> {
        q = QuantizeLinear(x, s, z)
        d = DequantizeLinear(q, s, z)
        y = Transpose(d)
    }"""
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    session = onnxruntime.InferenceSession(onnxc.optimize(model(text, 17), **options).SerializeToString())
    assert session.run(None, {"x": x})[0].tolist() == x.T.tolist()


def test_the_release_is_known_without_importing_it():
    script = """import sys
from onnxc.schema.packages import onnxruntime_version
print(onnxruntime_version(), "onnxruntime" in sys.modules)"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == [onnxruntime.__version__, "False"]
