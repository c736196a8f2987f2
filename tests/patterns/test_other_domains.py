"""Removing the ops of com.microsoft and ai.onnx.ml from whole models."""

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.analysis.verifier.leftovers import imported_domains
from onnxc.pat.library import builtin_rules
from onnxc.schema import Registry
from tests.support import assert_computes, codes, model, normal, op_types, run

DECODER = """g (float[n,s,32] qkv, float[n,1,p,8] keys, float[n,1,p,8] values, int32[n] last, int32 total)
    => (float[n,s,16] y, float[n,1,t,8] new_keys, float[n,1,t,8] new_values) {
  y, new_keys, new_values = com.microsoft.GroupQueryAttention <num_heads=2, kv_num_heads=1>
    (qkv, , , keys, values, last, total)
}"""


def imports(proto):
    return {entry.domain: entry.version for entry in proto.opset_import}


def test_every_op_with_a_rule_has_a_shape_rule():
    registry = Registry()
    keys = {root.key.rpartition(".") for rule in builtin_rules("legalize/decompose") for root in rule.roots}
    domains = set(imported_domains(registry)) - {""}  # no model holds a node of the others
    assert [name for domain, _, name in keys if domain in domains and registry.facts(domain, name).shape is None] == []


def test_an_import_goes_with_its_last_op():
    text = "g (float[4] x) => (float[4] y) { h = com.microsoft.Gelu(x) y = com.microsoft.QuickGelu(h) }"
    source, feeds = model(text, 17, com_microsoft=1), {"x": normal(4)}
    assert "com.microsoft" in imports(onnxc.optimize(source, ["decompose"], without_ops=["QuickGelu"]))
    result = onnxc.optimize(source, ["decompose"], without_ops=["QuickGelu", "com.microsoft.Gelu"])
    assert imports(result) == {"": 17}
    assert_computes(result, feeds, run(source, feeds))


def test_a_model_without_standard_ops_gains_their_import():
    source = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["ai.onnx.ml" : 1]>
      g (float[n,2] x) => (float[n,2] y) { y = ai.onnx.ml.Scaler <offset=[1.0,2.0], scale=[0.5,4.0]> (x) }""")
    result = onnxc.optimize(source, ["decompose"], without_ops=["Scaler"])
    assert (imports(result), op_types(result)) == ({"": 13}, ["Sub", "Mul"])
    assert_computes(result, {"x": np.float32([[3, 3]])}, [[[1, 4]]])


@pytest.mark.parametrize("opset", [14, 23])
def test_a_decoder_keeps_its_cache_through_a_padded_prompt_and_later_tokens(opset):
    source = model(DECODER, opset, 10, com_microsoft=1)
    result = onnxc.optimize(source, ["decompose"], without_ops=["GroupQueryAttention"])
    keys = values = np.zeros((2, 1, 0, 8), np.float32)
    for count, last in [(3, [2, 1]), (1, [3, 2]), (1, [4, 3])]:
        feeds = {"qkv": normal(2, count, 32, seed=last[0]), "keys": keys, "values": values}
        feeds |= {"last": np.int32(last), "total": np.array(last[0] + 1, np.int32)}
        _, keys, values = expected = run(source, feeds)
        assert_computes(result, feeds, expected)


def test_weights_that_come_at_run_time_are_refused():
    call = "com.microsoft.MatMulNBits <K=16, N=1, block_size=16> (a, b, s)"
    source = model(f"g (float[1,16] a, uint8[1,1,8] b, float[1] s) => (float[1,1] y) {{ y = {call} }}", com_microsoft=1)
    with pytest.raises(onnxc.OnnxcError, match="its weights are not constant") as error:
        onnxc.optimize(source, ["decompose"], without_ops=["MatMulNBits"])
    assert codes(error) == ["cannot-decompose"]


@pytest.mark.parametrize("opset", [13, 23])
def test_an_opset_replaces_the_norm_that_onnxruntime_adds_to_the_default_domain(opset):
    call = "SimplifiedLayerNormalization <axis=1, epsilon=0.1> (x, w)"
    source = model(f"g (float[n,3,4] x, float[3,4] w) => (float[n,3,4] y, float[n,1,1] r) {{ y, r = {call} }}", 17)
    feeds = {"x": normal(2, 3, 4), "w": normal(3, 4)}
    assert [found.code for found in onnxc.check(source)] == ["runtime-op"]
    assert op_types(onnxc.optimize(source)) == ["SimplifiedLayerNormalization"]
    assert_computes(onnxc.optimize(source, opset=opset), feeds, run(source, feeds))
