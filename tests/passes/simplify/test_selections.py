"""A selection of positions moves up through the nodes that treat each position on its own."""

import numpy as np
import pytest

from tests.passes.simplify.support import simplified, weighted
from tests.support import ops

CONSTANTS = {
    "zero": np.int64(0), "two": np.int64(2), "one": np.int64([1]), "three": np.int64([3]), "last": np.int64([-1]),
    "end": np.int64([2**63 - 1]), "w": (4, 4), "v": (4, 4), "b": (4,),
}  # fmt: skip
LAST = "y = Slice(h, last, end, one)"


def network(body, result="n,k,4", inputs="", outputs=""):
    return weighted(f"g (float[n,t,4] x{inputs}) => (float[{result}] y{outputs}) {{ {body} }}", **CONSTANTS)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        (f"a = Tanh(x) p = MatMul(a, w) h = Add(p, b) {LAST}", "Tanh Slice MatMul Add"),
        ("h = MatMul(x, w) y = Slice(h, one, three, one)", "Slice MatMul"),
        ("h = MatMul(x, w) y = Gather<axis=1>(h, last)", "Gather MatMul"),
        (
            f"p = MatMul(x, w) s = Add(p, x) m = LayerNormalization(s, b) q = MatMul(m, v) h = Add(q, s) {LAST}",
            "Slice MatMul Add LayerNormalization MatMul Add",
        ),
        (f"p = MatMul(x, w) s = Softmax<axis=1>(p) h = MatMul(s, v) {LAST}", "MatMul Softmax Slice MatMul"),
        (f"p = MatMul(x, w) h = LayerNormalization<axis=1>(p, b) {LAST}", "MatMul LayerNormalization Slice"),
        (f"h = Tanh(x) {LAST}", "Tanh Slice"),
    ],
)
def test_it_moves_above_products_and_no_further_than_positions_are_apart(body, left):
    assert ops(simplified(network(body), t=5)) == left


def test_an_index_drops_its_axis_at_the_end():
    source = network("p = MatMul(x, w) h = Softmax<axis=2>(p) y = Gather<axis=1>(h, two)", "n,4")
    assert ops(simplified(source, t=5)) == "Gather MatMul Softmax Squeeze"


def test_a_value_that_others_read_stays_whole():
    source = network(f"p = MatMul(x, w) h = MatMul(p, v) {LAST}", outputs=", float[n,t,4] p")
    assert ops(simplified(source, t=5)) == "MatMul Slice MatMul"


@pytest.mark.parametrize(
    ("index", "left"), [("zero", "Gather MatMul Gather Add Squeeze"), ("two", "MatMul Add Gather")]
)
def test_only_an_end_passes_an_operand_that_may_broadcast(index, left):
    source = network(f"p = MatMul(x, w) h = Add(p, z) y = Gather<axis=1>(h, {index})", "n,4", ", float[n,t,4] z")
    assert ops(simplified(source, {}, {"z": np.ones((2, 1, 4), np.float32)}, t=5)) == left


def test_an_op_that_holds_the_size_stops_it():
    body = "p = MatMul(x, w) s = Shape(x) e = Concat<axis=0>(three, s) h = Expand(p, e) y = Gather<axis=2>(h, last)"
    assert ops(simplified(network(body, "3,n,1,4"), t=5)).endswith("Expand Gather")


def test_each_sample_may_have_its_own_position_and_sizes_may_be_read():
    body = "h = MatMul(x, w) s = Shape(h) y = GatherND<batch_dims=1>(h, places)"
    source = network(body, inputs=", int64[n,1,1] places", outputs=", int64[3] s")
    result = simplified(source, {"places": np.int64([[[4]], [[1]]])}, t=5)
    assert ops(result).endswith("GatherND MatMul")
    assert ops(result).count("MatMul") == 1


def test_nodes_keep_their_names():
    source = network(f"h = MatMul(x, w) {LAST}")
    source.graph.node[0].name = "head"
    assert [node.name for node in simplified(source).graph.node if node.op_type == "MatMul"] == ["head"]


@pytest.mark.parametrize(("axis", "left"), [(0, "Slice MatMulInteger"), (1, "MatMulInteger Slice")])
def test_a_zero_point_for_each_column_keeps_all_columns(axis, left):
    text = "g (uint8[5,4] x) => (int32[a,b] y) { h = MatMulInteger(x, w, z, each) y = Slice(h, one, three, axis) }"
    weights = {"w": np.arange(16, dtype=np.uint8).reshape(4, 4), "z": np.uint8(1), "each": np.uint8([1, 2, 3, 4])}
    source = weighted(text, one=np.int64([1]), three=np.int64([3]), axis=np.int64([axis]), **weights)
    assert ops(simplified(source)) == left
