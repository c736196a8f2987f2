"""The engine: broken models, contradictions, planned nodes and constants."""

import random

import numpy as np
import onnx
import pytest

from onnxc.ir import Node, Value
from onnxc.ir.dims import symbol
from tests.analysis.shapes.claims import REGISTRY, infer, run_all, types, values
from tests.analysis.shapes.test_operator_tests import cases, variant
from tests.support import model


def test_unsorted_nodes():
    assert (
        types("g (float[n,2] x) => (y) { y = Transpose(b) b = Concat <axis = 0> (a, a) a = Neg(x) }")["y"]
        == "f32[2,2*n]"
    )


def test_a_cycle():
    assert types("g (float[n] x) => (y) { a = Add(x, y) y = Neg(a) }")["a"] == "f32[...]"


def test_recorded_shapes_are_not_believed():
    found = types("g (float[n] x) => (float[7] y) <float[7] a> { a = com.example.F(x) y = Neg(a) }", com_example=1)
    assert found["y"] == "f32[...]"


def test_nameless_input_dims_get_symbols_that_clash_with_none():
    assert types("g (float[?,x_dim0] x) => (y) { y = Neg(x) }")["y"] == "f32[x_dim0_1,x_dim0]"


@pytest.mark.parametrize(
    ("call", "code", "said"),
    [
        ("Add(a, b)", "shape-mismatch", "[2,3] and [4,2] do not broadcast"),
        ("MatMul(a, b)", "shape-mismatch", "but are 3 and 4"),
        ("Concat <axis = 0> (a, b)", "shape-mismatch", "axis 1"),
        ("Reshape(a, five)", "shape-mismatch", "[2,3] cannot be reshaped to [5]"),
        ("Squeeze(a, five)", "shape-mismatch", "axis 5 is out of range"),
        ("Conv(image, w)", "conv-channels", "has 6 channels"),
    ],
)
def test_contradictions(call, code, said):
    inputs = "float[2,3] a, float[4,2] b, float[n,6,9] image, float[4,2,3] w"
    inference = infer(f"g ({inputs}) => (y) <int64[1] five = {{5}}> {{ y = {call} }}")
    (problem,) = inference.problems
    assert (problem.code, problem.is_error) == (code, True) and said in problem.message
    assert str(values(inference)["y"].type).startswith("f32[")


@pytest.mark.parametrize("call", ["ReduceSum(s, zero)", "ArgMax(s)", "Gemm(v, w)"])
def test_what_onnxruntime_tolerates_is_no_contradiction(call):
    text = f"g (float s, float[3] v, float[3,2] w) => (y) <int64[1] zero = {{0}}> {{ y = {call} }}"
    assert infer(text).problems == []


def test_a_branch_that_is_no_graph():
    assert types("g (bool c) => (y) { y = If <then_branch = 1, else_branch = 1.0> (c) }")["y"] == "None"


def test_a_conv_with_a_bad_group_or_pads_keeps_what_is_clear():
    text = """g (float[n,6,9] x, float[4,2,3] w) => (y) {
        y = Conv <group = -3> (x, w)  z = Conv <group = 3, pads = [1]> (x, w) }"""
    assert [types(text)[name] for name in "yz"] == ["f32[n,4,7]", "f32[n,4,z_dim2]"]


def test_a_planned_node_sees_symbolic_elements_and_inferring_again_changes_nothing():
    inference = infer("g (float[n,3] x) => (y) { s = Shape(x) y = NonZero(x) }")
    found, planned = values(inference), Value()
    inference.node(Node(REGISTRY.version("", "Add", 14), [found["s"], found["s"]], outputs=[planned]))
    assert inference.elements(planned) == (2 * symbol("n"), 6) and planned.data is None
    before = found["y"].type
    inference.node(found["y"].producer)
    assert found["y"].type == before


def damage(graph, rng):
    node = rng.choice(graph.node)
    names = ["", *(info.name for info in graph.input), *(tensor.name for tensor in graph.initializer)]
    wrong = rng.choice([-7, 0, 2**40, 1.5, "x", [0], [-1, 9, 0], [1.5], ["x"]])
    match rng.randrange(6):
        case 0 if node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice(names)
        case 1:
            del node.input[rng.randrange(3) :]
        case 2:
            node.output[:] = rng.choice([[], ["", *node.output], [*node.output, "p", "q"]])
        case 3 if node.attribute:
            del node.attribute[rng.randrange(len(node.attribute))]
        case 4 if node.attribute:
            (attribute := rng.choice(node.attribute)).CopyFrom(onnx.helper.make_attribute(attribute.name, wrong))
        case _ if node.attribute and (body := node.attribute[0].g).node:
            del (body.input if rng.random() < 0.5 else body.output)[rng.randrange(2) :]
        case _ if graph.input:
            del rng.choice(graph.input).type.tensor_type.shape.dim[rng.randrange(3) :]


def test_damaged_nodes_never_raise_and_get_well_formed_shapes():
    rng = random.Random(0)
    for name, proto, feeds, _ in cases():
        if not name.endswith("expanded") or rng.random() < 0.1:
            broken = variant(proto, feeds, rng.choice(["static", "symbolic"]), with_constants=True)
            damage(broken.graph, rng)
            for value in values(infer(broken)).values():
                assert all(dim.symbols if not isinstance(dim, int) else dim >= 0 for dim in value.shape or ()), name


@pytest.mark.parametrize(
    "call",
    [
        "Div(a, b)", "Mod(a, b)", "Mod <fmod = 1> (a, b)", "Pow(a, two)", "Cast <to = 6> (f)", "Cast <to = 9> (f)",
        "Sqrt(g)", "Erf(g)", "Clip(a, two, one)", "ReduceProd <keepdims = 0> (a)", "Gather(a, two)",
        "Slice(a, low, lower, zero, back)", "Range(two, nine, two)", "CumSum(a, axis)",
    ],
)  # fmt: skip
def test_constants_are_what_onnxruntime_computes(call):
    proto = model(f"""g () => (y) <int64[4] a = {{7, -7, 7, -7}}, int64[4] b = {{2, 2, -2, -2}}, int64 two = {{2}},
        int64 one = {{1}}, int64 nine = {{9}}, int64 axis = {{0}}, int64[1] low = {{-9}}, int64[1] lower = {{-99}},
        int64[1] zero = {{0}}, int64[1] back = {{-1}}, float[3] f = {{-1.7, 0, 2.5}}, float[1] g = {{2}}>
        {{ y = {call} }}""")
    inference = infer(proto)
    found, expected = inference.constants.of(values(inference)["y"]), run_all(proto, {})["y"]
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "call", ["Div(a, zero)", "Cast <to = 3> (big)", "ConstantOfShape(huge)", "RandomNormalLike(big)"]
)
def test_what_is_undefined_huge_or_random_is_not_constant(call):
    constants = "int64 a = {1}, int64 zero = {0}, float big = {1e9}, int64[1] huge = {99999999999}"
    inference = infer(f"g () => (y) <{constants}> {{ y = {call} }}")
    assert inference.constants.of(values(inference)["y"]) is None
