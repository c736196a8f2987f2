"""Python's constants, symbolic dims as operands, and comprehensions."""

import numpy as np
import pytest

import onnxc
from tests.support import assert_computes, normal, op_types


@pytest.mark.parametrize(("word", "value"), [("True", 1), ("true", 1), ("False", 0), ("false", 0)])
@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_truth_value_is_one_or_zero(rewrite, word, value, keepdims):
    rules = f"rewrite r {{ match ReduceL1(x, None, keepdims={word}) => ReduceSum(Abs(x), keepdims={word}) }}"
    text = f"g (float[3] x) => (float{'[1]' * keepdims} y) {{ y = ReduceL1 <keepdims = {keepdims}> (x) }}"
    result, x = rewrite(rules, text), normal(3)
    assert ("Abs" in op_types(result)) == (value == keepdims)
    assert_computes(result, {"x": x}, [np.abs(x).sum(keepdims=bool(keepdims))])


@pytest.mark.parametrize("body", ["match True = Neg(x) => x", "match Neg(x) let None = 1 => x"])
def test_a_constant_cannot_be_bound(write, body):
    with pytest.raises(onnxc.OnnxcError, match=r"(?s)cannot be bound.*rules\.pat:1:"):
        onnxc.Context(patterns=[write("rules.pat", f"rewrite r {{ {body} }}")])


@pytest.mark.parametrize("opset", [9, 13, 18])
def test_a_symbolic_dim_in_a_shape(rewrite, opset):
    rules = "rewrite r { match Flatten(x) => Reshape(x, [dim(x, 0), -1]) }"
    result = rewrite(rules, "g (float[n,?,2] x) => (float[n,?] y) { y = Flatten(x) }", opset)
    assert "Flatten" not in op_types(result)
    for x in (normal(3, 4, 2), normal(1, 5, 2)):
        assert_computes(result, {"x": x}, [x.reshape(len(x), -1)])


def test_a_symbolic_dim_takes_the_type_of_its_operand(rewrite):
    rules = "rewrite r { match ReduceMean(x, axes=[-1]) => Div(ReduceSum(x, axes=[-1]), dim(x, -1)) }"
    result = rewrite(rules, "g (float[2,n] x) => (float[2,1] y) { y = ReduceMean <axes = [1]> (x) }", 13)
    x = normal(2, 5)
    assert "ReduceMean" not in op_types(result)
    assert_computes(result, {"x": x}, [x.mean(1, keepdims=True)])


@pytest.mark.parametrize(
    "formula",
    ["a", "2 * a + 1", "a * b - a", "(a - b) // 2", "a // b", "(a - 7) % 3", "min(a, b)", "max(a, 4) + b", "a * a * b"],
)
def test_arithmetic_on_symbolic_dims(rewrite, formula):
    rules = f"repair r {{ match Size(x) let a, b = shape(x) => {formula} }}"
    result = rewrite(rules, "g (float[n,m] x) => (int64 y) { y = Size(x) }")
    for a, b in [(2, 5), (7, 3), (0, 1)]:
        assert_computes(result, {"x": normal(a, b)}, [eval(formula)])


def test_a_dim_is_solved_from_a_tensor_that_has_a_multiple_of_it(rewrite):
    rules = "repair r { match Size(x) => (dim(x, 0) - 1) // 2 }"
    text = "g (float[n] z, float[1] o) => (int64 y) { x = Concat <axis = 0> (z, z, o) y = Size(x) }"
    assert_computes(rewrite(rules, text), {"z": normal(4), "o": normal(1)}, [4])


def test_a_dim_is_read_from_the_tensor_that_the_rule_names(rewrite):
    rules = "repair r { match Max(Size(a), Size(b)) => dim(b, 0) }"
    text = "g (float[n] p, float[n] q) => (int64 y) { s = Size(p) t = Size(q) y = Max(s, t) }"
    assert next(node.input for node in rewrite(rules, text).graph.node if node.op_type == "Shape") == ["q"]


JOINED = "g (float[1] a, float[n] b, float[0] e) => (float[?] y) {{ {} }}"
FEEDS = {"a": normal(1), "b": normal(3), "e": normal(0)}


def test_comprehensions_build_filter_and_zip(rewrite):
    rules = """
        repair r {
          match Neg(Concat(*xs, axis=0))
          let kept = [x for x in xs if x]
          require all([rank(x) == 1 for x in kept])
          => Concat(*[Mul(x, k) for x, k in kept, range(2, 2 + len(kept))], axis=0)
        }
    """
    result = rewrite(rules, JOINED.format("c = Concat <axis = 0> (a, e, b) y = Neg(c)"))
    assert_computes(result, FEEDS, [np.concatenate([2 * FEEDS["a"], 3 * FEEDS["b"]])])


@pytest.mark.parametrize(("second", "ops"), [("Neg", ["Concat", "Neg"]), ("Abs", ["Neg", "Abs", "Concat"])])
def test_a_comprehension_matches_every_input(rewrite, onnxc_command, write, second, ops):
    rules = """
        rewrite r { match Concat(*[Neg(x) for x in xs], axis=0) => Neg(Concat(*xs, axis=0)) check xs: [f32[2], f32[3]] }
    """
    result = rewrite(rules, JOINED.format(f"p = Neg(a) q = {second}(b) y = Concat <axis = 0> (p, q)"))
    assert op_types(result) == ops
    last = -FEEDS["b"] if second == "Neg" else abs(FEEDS["b"])
    assert_computes(result, FEEDS, [np.concatenate([-FEEDS["a"], last])])
    assert onnxc_command("pat", "test", write("r.pat", rules))[0] == 0
