"""A scalar where a vector belongs, and int32 where int64 does, in places that no dialect lists."""

import pytest

import onnxc
from tests.passes.repair.support import assert_mends, refusal, variants
from tests.support import model

SHAPE = "s = Concat <axis = 0> (n, rest)  y = Reshape(x, s)"
ENCODER = "y = ai.onnx.ml.LabelEncoder <keys_tensor = {}, values_tensor = {}, default_tensor = {}> (x)"


@pytest.mark.parametrize(
    "text",
    [
        f"g (float[2,3] x) => (float[3,2] y) <«int64|int64[1]» n = {{3}}, int64[1] rest = {{2}}> {{ {SHAPE} }}",
        f"g (float[2,3] x) => (float[3,2] y) <«int64|int64[1]» n = {{3}}, «int64|int64[1]» rest = {{2}}> {{ {SHAPE} }}",
        f"g (float[2,3] x) => (float[3,2] y) <«int32|int64[1]» n = {{3}}, int64[1] rest = {{2}}> {{ {SHAPE} }}",
        f"""g (float[2,3] x) => (float[6,1] y) <int64[1] rest = {{1}}, int64[1] zero = {{0}}> {{
            «n = Size(x)|m = Size(x)  n = Unsqueeze(m, zero)»  {SHAPE} }}""",
        "g (int64[2] x) => (float[a,b] y) { y = ConstantOfShape <value = «float|float[1]» {2}> (x) }",
        "g (int64[2] x) => (float[a,b] y) { y = ConstantOfShape <value = «2.0|float[1] {2}»> (x) }",
        """g (float[2,3] x) => (float[2,5] y) <int64[2] pads = {1,1}, «int32|int64[1]» axes = {1}> {
            y = Pad(x, pads, "", axes) }""",
        """g (float[2,1,3] x) => (float[2,1,3] y) <«float|float[1]» s = {2}, «float|float[1]» b = {1}> {
            y = BatchNormalization(x, s, b, b, s) }""",
        """g (float[2,1,3] x, float[1,2,3] w, float[1,2,2] r) => (float[2,1,1,2] y) {
            y = RNN <hidden_size = 2, activations = «"Relu"|["Relu"]»> (x, w, r) }""",
    ],
)
def test_standard_ops(text):
    assert_mends(*variants(text))


@pytest.mark.parametrize(
    "tensors",
    [
        ("int64[2] {1,2}", "int64[2] {7,8}", "«int64|int64[1]» {9}"),
        ("int64[2] {1,2}", "int64[2] {7,8}", "«int32|int64[1]» {9}"),
        ("«int32[2]|int64[2]» {1,2}", "int64[2] {7,8}", "int64[1] {9}"),
    ],
)
def test_tensor_attributes(tensors):
    assert_mends(*variants(f"g (int64[5] x) => (int64[5] y) {{ {ENCODER.format(*tensors)} }}", ai_onnx_ml=4))


def test_an_op_of_onnxruntime():
    text = "g (float[2,1] x) => (float[2,1] y) <«float|float[1]» b = {2}> { y = com.microsoft.BiasGelu(x, b) }"
    assert_mends(*variants(text, com_microsoft=1))


def test_a_cast_brings_the_default_domain():
    text = """<ir_version: 8, opset_import: ["ai.onnx.ml" : 1«|, "" : 18»]>
        g (float[2,4] x, int32[2] i) => (float[2,2] y) {
        «|j = Cast <to = 7> (i)»  y = ai.onnx.ml.ArrayFeatureExtractor(x, «i|j») }"""
    assert_mends(*variants(text))


@pytest.mark.parametrize(
    "text",
    [
        "g (float[2,2] x, float k) => (float[3,2] y) { y = Concat <axis = 0> (x, k) }",
        "g (float[2] x, float k) => (float[2] y) { y = Concat <axis = 0> (x, k) }",
    ],
)
def test_refuses_where_a_vector_would_not_fit_either(text):
    assert refusal(model(text))[0] == ["shape-mismatch"]


def test_a_scalar_stays_where_it_has_a_meaning_of_its_own():
    source = model("""g (float[4] x) => (seq(float[2]) y, float z) <int64 two = {2}> {
        y = SplitToSequence(x, two)  g = Gather(x, two)  z = Tanh(g) }""")
    assert onnxc.optimize(source, "repair").graph == source.graph
