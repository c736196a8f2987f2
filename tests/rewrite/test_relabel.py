"""Steps that need no rule."""

import pytest

from onnxc.rewrite.relabel import relabel
from onnxc.rewrite.rule import Declined
from onnxc.schema import Registry
from tests import support


def relabelled(call, source, target, outputs="y", x="float[2,3,4]"):
    model = support.lifted(support.model(f"g ({x} x) => (float[] y) {{ {outputs} = {call} }}", source))
    (node,) = model.graph
    registry = Registry()
    op = registry.select("", node.op.name, target)
    return relabel(node, op, registry.facts_of(op), lambda value: value.is_used)


def attributes(node):
    return {name: attribute.value for name, attribute in node.attrs.items()}


@pytest.mark.parametrize(
    ("call", "source", "target", "expected"),
    [
        ("ArgMax <select_last_index = 0, axis = -1> (x)", 12, 11, {"axis": -1}),
        ("Relu <consumed_inputs = [0]> (x)", 1, 6, {}),
        ("Cast <to = 1, saturate = 0> (x)", 19, 13, {"to": 1}),
        ("ReduceMax <axes = [-1, 0]> (x)", 11, 10, {"axes": [2, 0]}),
        ("Unsqueeze <axes = [-1, -3]> (x)", 11, 10, {"axes": [4, 2]}),
        ("Flatten <axis = -3> (x)", 11, 10, {"axis": 0}),
    ],
)
def test_attributes_are_spelt_for_the_other_version(call, source, target, expected):
    assert attributes(relabelled(call, source, target)) == expected


def test_an_output_that_the_older_version_lacks_goes_if_nothing_reads_it():
    call = "MaxPool <kernel_shape = [2], storage_order = 1> (x)"
    assert len(relabelled(call, 8, 7, outputs="y, i").outputs) == 1
    with pytest.raises(Declined, match="at most 1 output"):
        relabelled(call, 8, 7, outputs="z, y")


def test_a_default_axis_needs_no_rank():
    assert attributes(relabelled("TopK <axis = -1> (x, k)", 11, 10, "y, i", x="int64[1] k, float[]")) == {"axis": -1}


@pytest.mark.parametrize(
    ("call", "source", "target", "x", "why"),
    [
        ("ArgMax <select_last_index = 1> (x)", 12, 11, "float[2]", "no attribute 'select_last_index'"),
        ("ReduceMax <axes = [-1]> (x)", 11, 10, "float[]", "the rank is not known"),
        ('Pad <mode = "wrap"> (x, x)', 19, 18, "int64[2]", "does not allow mode='wrap'"),
        ("Relu(x)", 14, 13, "int32[2]", "does not allow i32"),
        ("Cast <to = 17, saturate = 0> (x)", 19, 13, "float[2]", "does not allow f8e4m3fn"),
        ("Gemm(x, x)", 11, 9, "float[2,2]", "needs input 'C'"),
    ],
)
def test_what_the_other_version_lacks_is_declined(call, source, target, x, why):
    with pytest.raises(Declined, match=why):
        relabelled(call, source, target, x=x)
