"""Valid models, damaged at random. One that onnxruntime still runs must compile, and none may crash the compiler."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import onnxc
from tests.passes.repair.support import feeds_for
from tests.support import model, run

VALID = [
    (13, "(float[2,5] x) <int64[1] a = {1}, int64[1] b = {4}> { t = Slice(x, a, b, a) y = Unsqueeze(t, a) }"),
    (14, "(float[3,3] x) <int64 a = {1}, float m = {2}> { t = CumSum(x, a) u = Trilu(t, a) y = Clip(u, m) }"),
    (13, "(float[2,1] x) <int64[1] a = {3}, int64[1] k = {1}> { t = Expand(x, a) y, i = TopK<axis=1>(t, k) }"),
    (9, "(float[2,3,2] x) { t = Softmax<axis=1>(x) u = Concat<axis=2>(t, x) y = ReduceSum<axes=[1]>(u) }"),
    (17, "(float[1,16,1] x) <int64 s = {4}, int64 n = {8}> { y = STFT<onesided=1>(x, s, , n) }"),
    (17, "(float[2,3] x, float[3] w) { t = LayerNormalization<stash_type=1, axis=1>(x, w) y = PRelu(t, w) }"),
    (18, '(float[1,1,2,3] x) <int64[4] s = {1,1,3,5}> { y = Resize<nearest_mode="floor", '
         'coordinate_transformation_mode="asymmetric">(x, , , s) }'),
    (13, '(float[1,2,4] x, float[2,2,3] w, float[2] b) { t = Conv<auto_pad="SAME_UPPER">(x, w, b) y = Relu(t) }'),
    (16, '(float[3] x) <int64[1] i = {0}, float[1] u = {7}> { y = ScatterElements<reduction="add", axis=0>(x, i, u) }'),
    (13, "(float[3] x) <int64[2] p = {1,1}, float v = {3}> { t = Pad(x, p, v) y = Mod<fmod=1>(t, v) }"),
]  # fmt: skip
WORDS = ["", "SAME", "tf_half_pixel_for_nn", "sum", "Linear"]


def pick(rng, items):
    return items[rng.integers(len(items))] if len(items) else None


def change_rank(graph, rng):
    if tensor := pick(rng, graph.initializer):
        data = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(data[0] if data.shape == (1,) else data[None], tensor.name))


def drop_last_axis(graph, rng):
    dims = graph.input[0].type.tensor_type.shape.dim
    if dims[-1].dim_value == 1:
        del dims[-1]


def write_negative_dim(graph, rng):
    pick(rng, graph.input[0].type.tensor_type.shape.dim).dim_value = -1


def change_attribute(graph, rng):
    if attribute := pick(rng, [attribute for node in graph.node for attribute in node.attribute]):
        if attribute.type == attribute.STRING:
            attribute.s = pick(rng, WORDS).encode()
        elif attribute.type == attribute.INT:
            attribute.i = pick(rng, [-1, 0])
        else:
            attribute.ints[0] = -1


def fill_omitted_inputs(graph, rng):
    graph.initializer.append(helper.make_tensor("nothing", onnx.TensorProto.FLOAT, [0], []))
    for node in graph.node:
        node.input[:] = [name or "nothing" for name in node.input]


def change_type(graph, rng):
    if tensor := pick(rng, graph.initializer):
        data = numpy_helper.to_array(tensor).astype(pick(rng, [np.int32, np.bool_]))
        tensor.CopyFrom(numpy_helper.from_array(data, tensor.name))


DAMAGES = [change_rank, change_attribute, drop_last_axis, write_negative_dim, fill_omitted_inputs, change_type]


def valid_model(opset, text):
    proto = model("g " + text.replace(") ", ") => (float y) ", 1), opset=opset)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return proto


@pytest.mark.parametrize("index", range(len(VALID)))
def test_what_runs_is_never_refused(index):
    rng, valid, seen, compared = np.random.default_rng(index), valid_model(*VALID[index]), set(), 0
    for damage in [*DAMAGES, change_rank, change_attribute, change_attribute]:
        damaged = onnx.ModelProto.FromString(valid.SerializeToString())
        damage(damaged.graph, rng)
        if (data := damaged.SerializeToString()) in seen or damaged == valid:
            continue
        seen.add(data)
        feeds = feeds_for(valid if damage is write_negative_dim else damaged)
        try:
            expected = run(damaged, feeds)
        except Exception:  # onnxruntime's exception classes share no base
            expected = None
        try:
            result = onnxc.optimize(damaged)
        except onnxc.OnnxcError as error:
            assert expected is None, f"{onnx.printer.to_text(damaged)}\nruns, but: {error}"
            assert {found.code for found in error.diagnostics}.isdisjoint({"rule-failed", "wrong-rule", "internal"})
            continue
        if expected is not None:
            compared += 1
            np.testing.assert_allclose(run(result, feeds)[0], expected[0], rtol=1e-4, atol=1e-4)
    assert compared
