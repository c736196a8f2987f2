import numpy as np
import pytest

import onnxc
from tests.support import assert_computes, model

FOUND = """g (float[4] x) => ({output} y) <int64[1] first = {{0}}> {{
    found = NonZero(x) places = Squeeze(found) {rest} }}"""


@pytest.mark.parametrize("x", [[0, 0, 5, 0], [0, 0, 5, 1]])
@pytest.mark.parametrize(
    "rest", ["y = Gather(places, first)", "twice = Concat<axis=0>(places, places) y = Gather(twice, first)"]
)
def test_a_squeeze_keeps_an_axis_that_a_later_node_needs(rest, x):
    result = onnxc.optimize(model(FOUND.format(output="int64[1]", rest=rest)), passes=["repair"])
    assert_computes(result, {"x": np.float32(x)}, [np.int64([2])])


def test_a_squeeze_stays_where_the_scalar_gives_a_result():
    original = model(FOUND.format(output="float[n]", rest="y = Gather(x, places)"))
    assert onnxc.optimize(original, passes=["repair"]) == original
