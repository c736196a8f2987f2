import numpy as np
import pytest

import onnxc
from onnxc.analysis.fold import evaluators
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.site import RULES
from onnxc.serde import lift
from tests.analysis.fold.test_agreement import folded
from tests.analysis.shapes.claims import REGISTRY, false_claims
from tests.support import model, run

WEIGHTS = "<float[4] k = {1, 0, 3, 4}, int64[1] back = {-1}, int64[1] zero = {0}, int64[1] end = {9223372036854775807}>"


def fold(body):
    return folded(model(f"g () => (float[?] y) {WEIGHTS} {{ {body} }}"))[0]


def test_a_disputed_size_is_not_folded():
    assert fold("y = Slice(k, back, end, zero, back)") is None
    assert fold("y = Slice(k, back, zero, zero, back)").tolist() == [4, 3, 0]


def test_a_size_that_only_the_data_tells_is_folded():
    body = "at = NonZero(k) flat = Reshape(at, back) y = Gather(k, flat)"
    assert fold(body).tolist() == [1, 3, 4]


def test_an_op_that_no_probe_covers_is_not_folded():
    assert fold("y = ReduceLogSum(k)") is None


def test_float16_is_summed_in_float32():
    proto = model("""g () => (float16[2] y) <int64[2] shape = {5000, 2}, int64[1] axes = {0}> {
        ones = ConstantOfShape<value = float16[1] {15360}>(shape)
        y = ReduceSum<keepdims = 0>(ones, axes)
    }""")
    (result,) = folded(proto)
    assert (result.dtype, result.tolist()) == (np.float16, [5000, 5000])


@pytest.mark.parametrize(
    ("kernel", "stride", "pad"), [(2, 2, 0), (3, 3, 0), (3, 2, 0), (5, 2, 0), (3, 2, 1), (7, 3, 1)]
)
def test_the_size_of_a_pool_is_right_where_the_window_overhangs(kernel, stride, pad):
    proto = model(f"""g (float[1,1,n] x) => (int64[3] y, int64[3] floored) <int64[3] by = {{1, 1, {stride}}}> {{
        given = Shape(x)
        floored = Div(given, by)
        pooled = MaxPool<kernel_shape = [{kernel}], strides = [{stride}], pads = [{pad}, {pad}]>(x)
        y = Shape(pooled)
    }}""")
    inference, simplified = Inference(lift(proto, REGISTRY), REGISTRY), onnxc.optimize(proto, ["simplify"])
    inference.run()
    for size in range(max(1, kernel - 2 * pad - 2 * stride + 1), 9):
        feeds = {"x": np.ones((1, 1, size), np.float32)}
        assert list(false_claims(inference, feeds, dict(zip(("y", "floored"), run(proto, feeds))))) == []
        assert run(simplified, feeds)[0].tolist() == run(proto, feeds)[0].tolist()


@pytest.mark.parametrize("table", ["rule", "evaluator"])
def test_a_bug_surfaces_only_in_strict_mode(monkeypatch, table):
    table, key = (RULES, "same") if table == "rule" else (evaluators.ARITHMETIC, "Neg")
    monkeypatch.setitem(table, key, lambda argument: argument.misspelt)
    with pytest.raises(AttributeError, match="misspelt"):
        fold("y = Neg(k)")
    monkeypatch.delenv("ONNXC_STRICT")
    assert fold("y = Neg(k)") is None


def test_a_malformed_node_is_no_bug():
    assert fold("y = Einsum(k)") is None
