"""A written default matches an absent parameter, and the reverse."""

import numpy as np
import pytest

from onnxc.pat.checks import check_module
from onnxc.pat.modules import Loader
from onnxc.pat.syntax import Source
from onnxc.schema import Registry
from tests.support import assert_computes, model, normal, op_types, run

SPELT_OUT = "<dilations = [1, 1], group = 1, kernel_shape = [1, 2], pads = [0, 0, 0, 0], strides = [1, 1]>"
CONSTANTS = "float[1,1,1,2] w = {1, 2}, int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}"
FEEDS = {"x": normal(1, 1, 4, 4)}


def graph(node):
    return f"g (float[1,1,4,4] x) => (float[?,?,?,?] y) <{CONSTANTS}> {{ y = {node} }}"


@pytest.mark.parametrize(
    ("pattern", "node", "matches"),
    [
        ("Conv(x, w)", f"Conv {SPELT_OUT} (x, w)", True),
        ("Conv(x, w)", "Conv <dilations = [1, 2]> (x, w)", False),
        ("Conv(x, w)", "Conv <pads = [0, 0, 0, 1]> (x, w)", False),
        ("Conv(x, w, pads=none)", f"Conv {SPELT_OUT} (x, w)", True),
        ("Conv(x, w, strides=[1, 1], kernel_shape=[1, 2], pads=[0, 0, 0, 0])", "Conv(x, w)", True),
        ("Conv(x, w, strides=[1])", "Conv(x, w)", False),
        ("Conv(x, w, kernel_shape=[1, 1])", "Conv(x, w)", False),
        ("Conv(x, w, pads=[0, 0, 0, 0], **_)", 'Conv <auto_pad = "SAME_UPPER"> (x, w)', False),
        ("Conv(x, w, strides=s) require s == [1, 1]", "Conv(x, w)", True),
        ("Conv(x, w, strides=s?) require s == none", "Conv(x, w)", True),
        ("ConvTranspose(x, w)", "ConvTranspose <output_padding = [0, 0], strides = [1, 1]> (x, w)", True),
        ("ConvTranspose(x, w, pads=p, **_)", "ConvTranspose <output_shape = [4, 4]> (x, w)", False),
        ("MaxPool(x, kernel_shape=_)", "MaxPool <kernel_shape = [2, 2], strides = [1, 1]> (x)", True),
        ("MaxPool(x, kernel_shape=_)", "MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)", False),
        ("Transpose(x)", "Transpose <perm = [3, 2, 1, 0]> (x)", True),
        ("Transpose(x)", "Transpose <perm = [0, 1, 3, 2]> (x)", False),
        ("Transpose(x, perm=[3, 2, 1, 0])", "Transpose(x)", True),
        ("Transpose(x, perm=[1, 0])", "Transpose(x)", False),
        ("Slice(x, s, e)", "Slice(x, zero, one, zero, one)", True),
        ("Slice(x, s, e)", "Slice(x, zero, one, two)", False),
        ("Slice(x, s, e)", "Slice(x, zero, one, zero, two)", False),
        ("Slice(x, s, e, [0], [1])", "Slice(x, zero, one)", True),
        ("Slice(x, s, e, a)", "Slice(x, zero, one)", False),
        ("ReduceSum(x, axes=[0, 1, 2, -1])", "ReduceSum(x)", True),
        ("ReduceSum(x, axes=[0, 1, 2, 3], **_)", "ReduceSum <noop_with_empty_axes = 1> (x)", False),
    ],
)
def test_match(rewrite, pattern, node, matches):
    assert (op_types(rewrite(f"repair r {{ match {pattern} => Neg(x) }}", graph(node))) == ["Neg"]) == matches


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        ("match Conv(x, w, strides=[1, 1], **rest) => Conv(x, w, **rest)", ["group"]),
        ("match Conv(x, w, pads=none, **rest) => Conv(x, w, pads=[0, 0, 0, 0], **rest)", ["group", "pads", "strides"]),
    ],
)
def test_a_rule_that_respells_a_default_stops(rewrite, rules, names):
    text = graph("Conv <group = 1, strides = [1, 1]> (x, w)")
    result = rewrite(f"rewrite r {{ {rules} }}", text)
    assert sorted(attribute.name for attribute in result.graph.node[0].attribute) == names
    assert_computes(result, FEEDS, run(model(text), FEEDS))


def test_a_written_default_is_not_forwarded_to_an_op_that_lacks_it(rewrite):
    rules = "repair r { match MaxPool(x, kernel_shape=[4, 4], **rest) => GlobalMaxPool(x, **rest) }"
    result = rewrite(rules, graph("MaxPool <kernel_shape = [4, 4], dilations = [1, 1]> (x)"))
    assert op_types(result) == ["GlobalMaxPool"]
    assert_computes(result, FEEDS, [np.max(FEEDS["x"], keepdims=True)])


def test_each_default_names_only_its_ops_parameters():
    registry = Registry()
    for name, facts in registry.dialects[""].ops.items():
        for param, text in facts.defaults.items():
            op = registry.version("", name, registry.versions("", name)[-1])
            assert op.has_param(param)
            source = f"define d({', '.join([*op.attrs, *op.input_index])}) {{ => {text} }}"
            check_module(Loader().text(Source(name, source)), registry)
