"""What each form of the language matches and builds."""

import numpy as np
import pytest

import onnxc
from tests.support import assert_computes, codes, normal, op_types, run

X = normal(2, 3)


def graph(body, constants="", result="float[2,3] y", inputs="float[2,3] x"):
    return f"g ({inputs}) => ({result}) {f'<{constants}>' if constants else ''} {{ {body} }}"


MEAN = "rewrite r { match ReduceMean(x, axes=[-1]) => Div(ReduceSum(x, axes=[-1]), dim(x, -1)) }"


@pytest.mark.parametrize(
    ("opset", "body"),
    [(11, "y = ReduceMean <axes = [1]> (x)"), (17, "y = ReduceMean <axes = [-1]> (x)"), (18, "y = ReduceMean(x, a)")],
)
def test_one_rule_matches_and_emits_the_form_of_each_opset(rewrite, opset, body):
    result = rewrite(MEAN, graph(body, "int64[1] a = {1}", "float[2,1] y"), opset)
    assert op_types(result) == ["ReduceSum", "Div"]
    assert_computes(result, {"x": X}, [X.mean(1, keepdims=True)])


@pytest.mark.parametrize("attributes", ["axes = [0]", "axes = [1], keepdims = 0"])
def test_other_literals_and_unmentioned_attributes_do_not_match(rewrite, attributes):
    shape = "1,3" if attributes == "axes = [0]" else "2"
    assert op_types(rewrite(MEAN, graph(f"y = ReduceMean <{attributes}> (x)", result=f"float[{shape}] y"), 17)) == [
        "ReduceMean"
    ]


def test_a_bare_op_does_not_match_a_version_with_another_meaning(rewrite):
    rules = "rewrite r { match Softmax(x, **rest) => Exp(LogSoftmax(x, **rest)) }"
    assert op_types(rewrite(rules, graph("y = Softmax(x)"), 13)) == ["LogSoftmax", "Exp"]
    assert op_types(rewrite(rules, graph("y = Softmax(x)"), 12)) == ["Softmax"]


@pytest.mark.parametrize(
    ("constant", "body", "result", "fires"),
    [
        ("float c = {2}", "Mul(x, c)", "2,3", True),
        ("float[1,1] c = {2}", "Mul(c, x)", "2,3", True),
        ("float[1,1,1] c = {2}", "Mul(x, c)", "1,2,3", False),
        ("float c = {2.0000002}", "Mul(x, c)", "2,3", False),
    ],
)
def test_a_number_matches_one_element_that_adds_no_dims(rewrite, constant, body, result, fires):
    out = rewrite("rewrite r { match Mul(x, 2) => Add(x, x) }", graph(f"y = {body}", constant, f"float[{result}] y"))
    assert op_types(out) == (["Add"] if fires else ["Mul"])


def test_an_overridable_initializer_is_not_constant(rewrite):
    text = graph("y = Mul(x, c)", "float c = {2}", inputs="float[2,3] x, float c")
    assert op_types(rewrite("rewrite r { match Mul(x, const c) => Div(x, 1 / c) }", text)) == ["Mul"]


def test_inner_values_must_be_private_unless_shared(rewrite):
    text = graph("n = Neg(x) m = Neg(n) y = Add(m, n)")
    assert op_types(rewrite("rewrite r { match Neg(Neg(x)) => x }", text)) == ["Neg", "Neg", "Add"]
    assert op_types(rewrite("rewrite r { match Neg(shared Neg(x)) => x }", text)) == ["Neg", "Add"]


@pytest.mark.parametrize(
    ("guard", "holds"),
    [
        ("dim(x, 0) == 2", False),
        ("dim(x, 0) != 2", False),
        ("not dim(x, 0) == 2", False),
        ("dim(x, 0) == dim(x, 0)", True),
        ("dim(x, 1) == dim(x, 0)", False),
        ("min(dim(x, 0), 4) <= 4 and not dim(x, 0) < 0", True),
        ("dim(x, 0) > 0", False),
        ("dim(x, 0) + 1 > dim(x, 0)", True),
        ("dim(x, 0) == 2 or rank(x) == 3", True),
        ("not (dim(x, 0) == 2 and rank(x) == 4)", True),
        ("shape(x) != [1, 1, 1]", True),
        ("not known(item(x)) and known(dim(x, 0)) and not is_static(dim(x, 0))", True),
        ("dim(x, 7) == 1", False),
        ("1 // (dim(x, 2) - 3) == 0", False),
        ("0 < dim(x, 2) <= 3 and dtype(x) in [f16, f32] and [*range(3)][1:] + [4] == [1, 2, 4]", True),
        ("alpha == 0.2 and (1 if alpha > 1 else 2) ** 3 == 8", True),
    ],
)
def test_a_guard_holds_only_on_known_facts(rewrite, guard, holds):
    rules = f"rewrite r {{ match LeakyRelu(x, alpha=alpha) when {guard} => Max(x, Mul(x, alpha)) }}"
    text = graph("y = LeakyRelu <alpha = 0.2> (x)", result="float[n,?,3] y", inputs="float[n,?,3] x")
    assert op_types(rewrite(rules, text)) == (["Mul", "Max"] if holds else ["LeakyRelu"])


def test_an_arm_that_cannot_be_built_does_not_fall_through(rewrite):
    rules = "rewrite r { match Abs(x) when rank(x) == 2 => Not(x) => Neg(x) }"
    assert op_types(rewrite(rules, graph("y = Abs(x)"))) == ["Abs"]


def test_only_ops_that_the_opset_has_are_emitted(rewrite):
    rules = "rewrite r { match Mul(x, HardSigmoid(x, alpha=1)) => HardSwish(x) }"
    text = graph("h = HardSigmoid <alpha = 1.0> (x) y = Mul(h, x)")
    assert op_types(rewrite(rules, text, 14)) == ["HardSwish"]
    assert op_types(rewrite(rules, text, 13)) == ["HardSigmoid", "Mul"]


def test_several_inputs_and_outputs(rewrite):
    rules = """
        define swapped(x) { let a, b = Split(x, split=[1, 1]) => b, a }
        rewrite halves { match p, q = Split(Concat(*xs, axis=0), split=[1, 1]) require len(xs) == 2 => *xs }
        rewrite flip { match Gather(x, [1, 0]) let b, a = swapped(x) => Concat(b, a, axis=0) }
    """
    text = graph(
        "c = Concat <axis = 0> (u, v) y, z = Split(c, s) f = Gather(x, i)",
        "int64[2] s = {1, 1}, int64[2] i = {1, 0}",
        "float[1,3] y, float[1,3] z, float[2,3] f",
        "float[1,3] u, float[1,3] v, float[2,3] x",
    )
    result = rewrite(rules, text)
    assert op_types(result) == ["Identity", "Identity", "Split", "Concat"]
    assert_computes(result, {"u": X[:1], "v": X[1:], "x": X}, [X[:1], X[1:], X[::-1]])


def test_imports_of_python_and_of_other_files(rewrite, write):
    write("helpers.py", "def doubled(x):\n    return 2 * x\n")
    write("lib/common.pat", "pattern scaled(x, c) { match Mul(x, const c) require size(c) == 1 }")
    rules = """
        from helpers import doubled
        from "lib/common.pat" import scaled
        rewrite r { match s = scaled(x, c) match Add(s, s) => Mul(x, doubled(item(c))) }
    """
    result = rewrite(rules, graph("s = Mul(c, x) y = Add(s, s)", "float c = {1.5}"))
    assert op_types(result) == ["Mul"]
    assert_computes(result, {"x": X}, [3 * X])


def test_literals_take_the_type_of_their_operands(rewrite):
    rules = "rewrite r { match Neg(x) => Mul(x, -1) } rewrite s { match Abs(x) => Mul(x, 0.5) }"
    result = rewrite(rules, graph("n = Neg(x) y = Abs(n)", result="int32[3] y", inputs="int32[3] x"))
    assert op_types(result) == ["Mul", "Abs"]  # 0.5 is no int32
    assert run(result, {"x": np.array([1, -2, 3], np.int32)})[0].tolist() == [1, 2, 3]


def test_a_failing_expression_is_located(rewrite):
    with pytest.raises(onnxc.OnnxcError, match=r"rules\.pat:1:3\d") as error:
        rewrite('rewrite r { match Neg(x) when 1 + "a" => x }', graph("y = Neg(x)"))
    assert codes(error) == ["rule-failed"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(rewrite, encoding):
    rules = "# größe\r\nrewrite r {\r\n\tmatch Neg(Neg(x))\r\n\t=> x\r\n}\r\n".encode(encoding)
    assert op_types(rewrite(rules, graph("n = Neg(x) m = Neg(n) y = Abs(m)"))) == ["Abs"]
