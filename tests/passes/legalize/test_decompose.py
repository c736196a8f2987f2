import numpy as np
import onnx.reference
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, run

NETWORK = """g (float[n,4,6] x, float[4] c, float[6] half, bool flag) => (float[n,24] y) {
  v = Abs(c)
  a = BatchNormalization(x, c, c, c, v)
  b = InstanceNormalization(a, c, c)
  s = Softplus(b)
  p = PRelu(s, half)
  m = Softmax <axis = 1> (p)
  l = ReduceL2 <keepdims = 0> (m)
  f = Flatten(m)
  d = Div(f, l)
  y = If(flag) <then_branch = t () => (float[n,24] e) { k = Gemm <transB = 1> (d, d, l) e = Gemm(k, d, d) },
                else_branch = u () => (float[n,24] r) { r = Tanh(d) }>
}"""


def without(proto, ops, **options):
    return onnxc.optimize(proto, passes=["decompose"], without_ops=ops, **options)


def all_ops(proto):
    def walk(nodes):
        for node in nodes:
            yield node.op_type
            for attribute in node.attribute:
                yield from walk(attribute.g.node)

    return {*walk(proto.graph.node), *(op for function in proto.functions for op in walk(function.node))}


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 22])
def test_ops_that_every_opset_has_can_be_removed(opset):
    source = model(NETWORK, opset, 10)
    ops = {"BatchNormalization", "InstanceNormalization", "Softplus", "PRelu", "Softmax", "ReduceL2", "Tanh", "Gemm"}
    result = without(source, sorted(ops))
    assert not all_ops(result) & ops
    assert result.opset_import[0].version == opset
    for flag in (True, False):
        feeds = {"x": normal(2, 4, 6), "c": normal(4), "half": normal(6), "flag": np.array(flag)}
        assert_computes(result, feeds, run(source, feeds), 1e-4)


def test_what_a_decomposition_emits_is_removed_too():
    source = model("g (float[9] x) => (float[9] y) { y = Gelu(x) }", 20)
    result = without(source, "Gelu,Erf,Clip")
    assert not all_ops(result) & {"Gelu", "Erf", "Clip"}
    assert_computes(result, {"x": normal(9)}, run(source, {"x": normal(9)}), 1e-6)


def test_a_local_function_can_be_named():
    source = model("""<ir_version: 10, opset_import: ["" : 20, "local" : 1]>
      g (float[3] x) => (float[3] y) { t = local.Keep(x) y = local.Drop(t) }
      <domain: "local", opset_import: ["" : 20]> Keep (a) => (b) { b = Mish(a) }
      <domain: "local", opset_import: ["" : 20]> Drop (a) => (b) { b = Neg(a) }""")
    result = without(source, "Drop,Mish")
    assert [function.name for function in result.functions] == ["Keep"]
    assert "Mish" not in all_ops(result)
    assert_computes(result, {"x": normal(3)}, run(source, {"x": normal(3)}))


@pytest.mark.parametrize(
    ("ops", "code", "hint"),
    [
        ("Gelu,Mul", "cannot-decompose", "Mul is ruled out"),
        ("gelu", "unknown-op", "'Gelu'"),
        (None, "missing-option", ""),
    ],
)
def test_what_cannot_be_done_is_refused(ops, code, hint):
    with pytest.raises(onnxc.OnnxcError) as error:
        without(model("g (float[9] x) => (float[9] y) { y = Gelu(x) }", 20), ops)
    assert codes(error) == [code]
    assert hint in str(error.value)


class TestStability:
    """Inputs on which the textbook formula fails."""

    def unary(self, op, x, opset=29):
        source = model(f"g (float[n] x) => (float[n] y) {{ y = {op}(x) }}", opset, 10)
        lowered = onnxc.optimize(source, passes=["decompose", "adapt-opset"], without_ops=op, opset=13)
        assert op not in all_ops(lowered)
        return run(lowered, {"x": x})[0]

    @pytest.mark.parametrize(
        ("op", "function"),
        [("Log1p", np.log1p), ("Expm1", np.expm1), ("Tanh", np.tanh), ("Sinh", np.sinh), ("Asinh", np.arcsinh),
         ("Atanh", np.arctanh)],
    )  # fmt: skip
    def test_relative_precision_near_zero(self, op, function):
        x = np.float32([sign * 0.9 * 10.0**-k for k in range(30) for sign in (1, -1)])
        np.testing.assert_allclose(self.unary(op, x), function(x.astype(np.float64)), rtol=1e-6)

    def test_softplus_in_both_tails(self):
        x = np.float32([-80, -30, -17, 0, 17, 90, 1e30])
        np.testing.assert_allclose(self.unary("Softplus", x), np.logaddexp(0, x.astype(np.float64)), rtol=1e-6)

    @pytest.mark.parametrize(
        "node",
        ["LayerNormalization <axis = 1> (x, s)", "GroupNormalization <num_groups = 1> (x, s, z)",
         "MeanVarianceNormalization <axes = [1]> (x)"],
    )  # fmt: skip
    def test_normalizing_data_with_a_large_mean(self, node):
        text = (
            f"g (float[1,4] x) => (float[1,4] y) <float[4] s = {{1,1,1,1}}, float[4] z = {{0,0,0,0}}> {{ y = {node} }}"
        )
        result = without(model(text, 21, 10), node.split()[0])
        expected = (np.arange(4) - 1.5) / np.sqrt(1.25)
        assert_computes(result, {"x": np.float32([[10000, 10001, 10002, 10003]])}, [[expected]], 1e-4)

    def test_float16_statistics_do_not_overflow(self):
        source = model("g (float16[2] x, float16[2] s) => (float16[2] y) { y = RMSNormalization(x, s) }", 23, 11)
        evaluator = onnx.reference.ReferenceEvaluator(without(source, "RMSNormalization"))
        (y,) = evaluator.run(None, {"x": np.float16([3000, -3000]), "s": np.float16([1, 1])})
        np.testing.assert_array_equal(y, [1, -1])
