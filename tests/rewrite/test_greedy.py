"""The greedy driver and the rewriter."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, op_types

DOUBLE_NEGATION = "rewrite r { match Neg(Neg(x)) => x }"
X = normal(2)


@pytest.fixture
def rewrite(write):
    return lambda rules, proto, **options: onnxc.optimize(
        proto, ["apply-patterns"], patterns=write("a.pat", rules), **options
    )


def chain(length):
    nodes = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(length))
    return model(f"g (float[2] v0) => (float[2] y) {{ {nodes} y = Abs(v{length}) }}")


def test_a_long_chain_needs_no_recursion(rewrite):
    assert op_types(rewrite(DOUBLE_NEGATION, chain(3001))) == ["Neg", "Abs"]


@pytest.mark.parametrize(("limit", "left"), [(0, 6), (1, 4), (2, 2), (9, 0)])
def test_max_rewrites(rewrite, limit, left):
    assert op_types(rewrite(DOUBLE_NEGATION, chain(6), max_rewrites=limit)).count("Neg") == left


def test_rules_that_loop_are_named(rewrite):
    rules = """rewrite harmless { match Abs(Abs(x)) => Abs(x) }
               rewrite there { match Neg(x) => Mul(x, -1) }
               rewrite back { match Mul(x, -1) => Neg(x) }"""
    with pytest.raises(onnxc.OnnxcError) as error:
        rewrite(rules, chain(1))
    assert codes(error) == ["rules-loop"]
    assert set(error.value.diagnostics[0].message.partition(": ")[2].split(", ")) == {"there", "back"}


def test_outputs_keep_their_names_in_graphs_branches_and_functions(rewrite):
    text = """g (float[2] x, bool c) => (float[2] a, float[2] b, float[2] r, float[2] y, float[2] f) {
        n = Neg(x) a = Neg(n)
        r = Relu(x) m = Neg(r) b = Neg(m)
        y = If(c) <then_branch = t () => (float[2] p) { o = Neg(r) p = Neg(o) },
                   else_branch = e () => (float[2] q) { s = Abs(x) u = Neg(s) q = Neg(u) }>
        f = local.F(x)
    }
    <domain: "local", opset_import: ["" : 18]> F (v) => (w) { t = Neg(v) w = Neg(t) }"""
    result = rewrite(DOUBLE_NEGATION, model(text, local=1))
    assert "Neg" not in str(result.graph) + str(result.functions[0].node)
    assert [output.name for output in result.graph.output] == list("abryf")
    for taken in (True, False):
        relu = np.maximum(X, 0)
        assert_computes(result, {"x": X, "c": np.array(taken)}, [X, relu, relu, relu if taken else abs(X), X])


def test_a_rewritten_node_passes_on_its_name_and_metadata(rewrite):
    proto = model("g (float[2] x) => (float[2] y) { [old] y = Sub(x, x) }")
    proto.graph.node[0].doc_string = "why"
    proto.graph.node[0].metadata_props.append(onnx.StringStringEntryProto(key="layer", value="3"))
    negation, addition = rewrite("rewrite r { match Sub(a, b) => Add(a, Neg(b)) }", proto).graph.node
    assert (addition.name, addition.doc_string, addition.metadata_props[0].value) == ("old", "why", "3")
    assert negation.name == "old_Neg"


def test_a_custom_op_is_not_its_standard_namesake(rewrite):
    proto = model("g (float[2] x) => (float[2] y) { n = my.Neg(x) y = Neg(n) }", my=1)
    assert rewrite(DOUBLE_NEGATION, proto) == proto


def test_a_users_adapt_rule_goes_ahead_of_the_built_in_ones(write):
    rules = write("a.pat", "adapt mine { match Gelu(x) => Mul(x, Sigmoid(Mul(x, 1.702))) }")
    proto = model("g (float[2] x) => (float[2] y) { y = Gelu(x) }", 20)
    assert op_types(onnxc.optimize(proto, ["adapt-opset"], opset=17, patterns=rules)) == ["Mul", "Sigmoid", "Mul"]
    assert op_types(onnxc.optimize(proto, ["adapt-opset"], opset=21, patterns=rules)) == ["Gelu"]
