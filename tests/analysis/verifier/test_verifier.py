"""The verifier against onnx.checker and onnxruntime, and on the faults that they miss."""

import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import onnxc
from tests.support import model
from tools.fuzz.damage import damage, objection
from tools.fuzz.generator import generate

VECTOR = "g (float[3] x) => (float[3] y)"
FUNCTION = '<domain: "local", opset_import: ["" : 18]>'
CALL = f"{VECTOR} {{ y = local.F(x) }} {FUNCTION}"
BRANCH = "a () => (float[3] p) { p = Neg(x) }"


def errors(proto):
    return [found.code for found in onnxc.check(proto) if found.is_error]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"{VECTOR} {{ y = Neg(z) }}", "undefined-value"),
        (f"{VECTOR} {{ y = Neg(t)  t = Neg(y) }}", "cycle"),
        (f"{VECTOR} {{ y = Neg(x, x) }}", "extra-input"),
        (f"{VECTOR} {{ y = Add(x) }}", "missing-input"),
        (f'{VECTOR} {{ y = Sum(x, "", x) }}', "missing-input"),
        (f"{VECTOR} {{ y = Neg <axis=1> (x) }}", "unknown-attribute"),
        (f"{VECTOR} {{ y = Constant() }}", "missing-parameter"),
        (f"{VECTOR} {{ y = Softmax <axis=4> (x) }}", "shape-mismatch"),
        (f"{VECTOR} {{ y = Transpose <perm=[1]> (x) }}", "shape-mismatch"),
        (f"{VECTOR} <float[2] k = {{1, 2}}> {{ y = Add(x, k) }}", "shape-mismatch"),
        (f"{VECTOR} {{ y = Rellu(x) }}", "unknown-op"),
        (f"{VECTOR} {{ y = local.F(x) }}", "missing-function"),
        (f"{VECTOR} {{ y = local.F(x, x) }} {FUNCTION} F (a) => (b) {{ b = Neg(a) }}", "bad-call"),
        (f"{CALL} F (a, c) => (b) {{ b = Add(a, c) }}", "missing-input"),
        (f"{CALL} F (a) => (b) {{ b = local.F(a) }}", "recursive-function"),
        (f"{CALL} F <t> (a) => (b) {{ b = Cast <to: int = @t> (a) }}", "missing-attribute"),
        (f"{VECTOR} {{ y = Elu <alpha: float = @a> (x) }}", "bad-reference"),
        (
            f"g (float[3] x, bool c) => (y) {{ y, z = If (c) <then_branch={BRANCH}, else_branch={BRANCH}> }}",
            "region-arity",
        ),
        (f'g (float[3] x, int64 n) => (float[3] y) {{ y = Loop (n, "", x) <body={BRANCH}> }}', "region-arity"),
        ("g (float[1,2,4] x, float[2,2,1] w, float[3] b) => (float[1,2,4] y) { y = Conv(x, w, b) }", "channel-count"),
        ("g (x) => (float[3] y) { y = Neg(x) }", "untyped-interface"),
        ("g (float[3] x) => (float8e5m2[3] y) { y = Cast <to=19> (x) }", "ir-version-too-low"),
        (f'<ir_version: 99, opset_import: ["" : 18]> {VECTOR} {{ y = Neg(x) }}', "ir-version-too-new"),
    ],
)
def test_rejects(text, code):
    assert code in errors(model(text, local=1))


@pytest.mark.parametrize(
    "tensor",
    [
        TensorProto(data_type=TensorProto.FLOAT, dims=[3], float_data=[1, 2]),
        TensorProto(data_type=TensorProto.FLOAT, dims=[3], raw_data=bytes(16)),
        TensorProto(data_type=TensorProto.FLOAT, dims=[3]),
        TensorProto(data_type=TensorProto.FLOAT, dims=[1], int32_data=[1]),
        TensorProto(data_type=TensorProto.FLOAT, dims=[1], float_data=[1], raw_data=bytes(4)),
        TensorProto(data_type=TensorProto.STRING, dims=[1], raw_data=b"a"),
        TensorProto(dims=[1], raw_data=b"a"),
    ],
)
def test_rejects_a_tensor_whose_data_disagrees(tensor):
    stored, attribute = model(f"{VECTOR} {{ y = Neg(x) }}"), model(f"{VECTOR} {{ y = Neg(x) }}")
    tensor.name = "k"
    stored.graph.initializer.append(tensor)
    attribute.graph.node.append(helper.make_node("Constant", [], ["k"], value=tensor))
    assert errors(stored) == errors(attribute) == ["bad-tensor"]


@pytest.mark.parametrize("code", [code for code in TensorProto.DataType.values() if code])
@pytest.mark.parametrize("raw", [False, True])
def test_accepts_a_tensor_of_every_type(code, raw):
    data = (
        np.array([b"a"] * 5, object)
        if code == TensorProto.STRING
        else np.ones(5, helper.tensor_dtype_to_np_dtype(code))
    )
    proto = model(f"{VECTOR} {{ y = Neg(x) }}", 18, onnx.IR_VERSION)
    proto.graph.initializer.append(
        numpy_helper.from_array(data, "k") if raw else helper.make_tensor("k", code, [5], data)
    )
    assert errors(proto) == []


@pytest.mark.parametrize(
    ("indices", "valid"),
    [
        ([0, 5], True),
        ([[0, 1], [1, 0]], True),
        ([5, 0], False),
        ([0, 6], False),
        ([[0, 3], [1, 0]], False),
        ([1], False),
    ],
)
def test_sparse_indices(indices, valid):
    proto = model(f"{VECTOR} {{ y = Neg(x) }}")
    values = numpy_helper.from_array(np.ones(2, np.float32), "k")
    proto.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    assert errors(proto) == ([] if valid else ["bad-tensor"])


def test_a_branch_that_only_its_shapes_rule_out_is_no_error():
    proto = model("""g (float[3] x, bool c) => (float[?] y) {
        s = Shape(x)  n = Neg(s)  m = Neg(n)  t = Reshape(x, m)
        y = If (c) <then_branch = a () => (float[?] p) <float[2] k = {1, 2}> { p = Add(t, k) },
                    else_branch = b () => (float[?] q) { q = Neg(t) }> }""")
    onnx.checker.check_model(proto, full_check=True)
    assert [(found.code, found.is_error) for found in onnxc.check(proto)] == [("shape-mismatch", False)]


@pytest.mark.parametrize("op", ["LayerNormalization", "SimplifiedLayerNormalization", "other.Thing"])
def test_ops_that_only_a_runtime_has_compile(op):
    proto = model(f"{VECTOR} {{ y = {op}(x, x) }}", 14, other=1)
    assert onnxc.optimize(proto, ["repair"]).graph.output[0].name == "y"


@pytest.mark.parametrize("seed", range(150))
def test_rejects_what_the_checker_rejects(seed):
    proto = generate(seed).model
    assert errors(proto) == []
    damage(proto, random.Random(seed))
    assert errors(proto) or not objection(proto)
