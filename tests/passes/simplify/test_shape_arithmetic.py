import numpy as np
import pytest

from tests.passes.simplify.support import ops, simplified
from tests.support import model

CONSTANTS = """int64[1] first = {0}, int64[1] second = {1}, int64[1] two = {2}, int64[1] four = {4},
    int64[1] eight = {8}, int64[1] rest = {-1}"""
SIZES = "s = Shape(x) b = Gather(s, first) n = Gather(s, second)"


def feeds(*shapes):
    return [{"x": np.arange(np.prod(shape), dtype=np.float32).reshape(shape)} for shape in shapes]


def reshaping(parts, rank, attributes="", opset=18):
    return model(
        f"""g (float[b,n,8] x) => (float[{",".join("?" * rank)}] y) <{CONSTANTS}> {{
        {SIZES} m = Mul(b, n) d = Mul(n, two) target = Concat<axis=0>({parts}) y = Reshape{attributes}(x, target) }}""",
        opset,
    )


@pytest.mark.parametrize("attributes", ["", "<allowzero=1>"])
@pytest.mark.parametrize(("parts", "target"), [("b, n, two, four", [0, 0, 2, 4]), ("m, eight", [-1, 8])])
def test_a_computed_target_becomes_a_constant(parts, target, attributes):
    result = simplified(reshaping(parts, len(target), attributes), *feeds((2, 3, 8), (0, 3, 8)))
    (weight,) = result.graph.initializer
    assert ops(result) == "Reshape"
    assert np.frombuffer(weight.raw_data, np.int64).tolist() == target


def test_minus_one_is_not_put_beside_a_dim_that_may_be_zero():
    result = simplified(reshaping("b, d, four", 3, "<allowzero=1>"), *feeds((2, 3, 8), (0, 3, 8), (2, 0, 8)))
    assert "Concat" in ops(result)


def test_swapped_dims_are_not_copied():
    assert "Concat" in ops(simplified(reshaping("n, b, eight", 3), *feeds((2, 3, 8))))


def test_the_oldest_opsets_fold_too():
    assert ops(simplified(reshaping("b, n, rest, four", 4, opset=9), *feeds((2, 3, 8)))) == "Reshape"


def test_a_zero_in_the_outer_target_copies_the_inner_result():
    proto = model("""g (float[2,3,4] x) => (float[6,2,2] y) <int64[2] inner = {6,4}, int64[3] outer = {0,2,-1}> {
        t = Reshape(x, inner) y = Reshape(t, outer) }""")
    assert ops(simplified(proto)) == "Reshape"


def test_a_literal_zero_stays_a_zero():
    proto = model("""g (float[3,0] x) => (float[0,5] y) <int64[2] inner = {0,3}, int64[2] outer = {0,5}> {
        t = Reshape<allowzero=1>(x, inner) y = Reshape(t, outer) }""")
    simplified(proto)


def test_an_empty_part_leaves_a_concat_but_a_symbolic_one_does_not():
    proto = model("g (float[2,0] e, float[2,n] s, float[2,3] x) => (float[2,?] y) { y = Concat<axis=1>(e, s, x) }")
    assert simplified(proto).graph.node[0].input == ["s", "x"]


def test_a_size_is_computed_once():
    proto = model(f"""g (float[b,n] x) => (float[b,n] y, float[b,n] z) <{CONSTANTS}> {{
        t = Relu(x) u = Transpose(t) of_x = Shape(x) of_u = Shape(u) p = Gather(of_u, second) q = Gather(of_u, first)
        again = Concat<axis=0>(p, q) y = ConstantOfShape(of_x) z = ConstantOfShape<value=float[1] {{1}}>(again) }}""")
    assert ops(simplified(proto, b=2, n=3)) == "Shape ConstantOfShape ConstantOfShape"


def test_unnamed_dims_are_not_taken_to_be_equal():
    proto = model("g (float[?] x, float[?] z) => (int64[1] y) { a = Shape(x) b = Shape(z) y = Sub(a, b) }")
    feed = {"x": np.zeros(5, np.float32), "z": np.zeros(2, np.float32)}
    assert ops(simplified(proto, feed)) == "Shape Shape Sub"


def test_shuffled_pads_become_one_concat():
    proto = model(f"""g (float[b,n] x) => (float[?,?] y) <{CONSTANTS}, int64[2] pairs = {{-1,2}}> {{
        {SIZES} flat = Concat<axis=0>(first, two, n, first) rows = Reshape(flat, pairs) columns = Transpose(rows)
        pads = Reshape(columns, rest) y = Pad(x, pads) }}""")
    assert ops(simplified(proto, n=3)) == "Shape Gather Concat Pad"


def test_an_expand_names_only_what_it_repeats():
    proto = model(f"""g (float[b,n,1] x) => (float[b,n,4] y) <{CONSTANTS}> {{
        {SIZES} target = Concat<axis=0>(b, n, four) y = Expand(x, target) }}""")
    assert ops(simplified(proto, *feeds((2, 3, 1), (0, 3, 1)))) == "Expand"


@pytest.mark.parametrize(("cut", "left"), [(2, "Split"), (3, "Slice Slice"), (1, "Slice Slice")])
@pytest.mark.parametrize("opset", [11, 18])
def test_slices_become_a_split_only_if_they_share_out_the_axis(cut, left, opset):
    proto = model(
        f"""g (float[b,6] x) => (float[b,4] y, float[b,?] z) <{CONSTANTS}, int64[1] cut = {{{cut}}}> {{
        y = Slice(x, two, eight, rest) z = Slice(x, first, cut, second) }}""",
        opset,
    )
    assert ops(simplified(proto)) == left
