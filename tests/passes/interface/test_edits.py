"""Edits of a model's interface. Each runs with --verify, and is also judged against NumPy."""

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.passes.interface import channels_last
from tests.support import assert_computes, codes, model, normal, op_types, run

CHAIN = """g (float[n,2] x, float[2] bias) => (float[n,2] y) <float[2,2] w = {1, 2, 3, 4}> {
    h = MatMul(x, w)  a = Relu(h)  y = Add(a, bias) }"""
X, W, BIAS = normal(3, 2), np.float32([[1, 2], [3, 4]]), np.float32([5, 6])


def edited(source, **options):
    return onnxc.optimize(model(source) if isinstance(source, str) else source, verify=True, **options)


def interface(proto):
    return [[info.name for info in side] for side in (proto.graph.input, proto.graph.output)]


def test_extracts_between_inner_values():
    result = edited(CHAIN, extract_from="h", extract_to="a")
    assert (interface(result), op_types(result), len(result.graph.initializer)) == ([["h"], ["a"]], ["Relu"], 0)
    assert result.graph.input[0].type.tensor_type.shape.dim[0].dim_param == "n"
    assert_computes(result, {"h": X}, [np.maximum(X, 0)])


def test_a_part_keeps_the_other_inputs_that_it_needs():
    result = edited(CHAIN, extract_from="a", inputs={"x": X, "bias": BIAS})
    assert_computes(result, {"a": X, "bias": BIAS}, [X + BIAS])


def test_exposes_an_inner_value():
    assert_computes(edited(CHAIN, expose="h"), {"x": X, "bias": BIAS}, [np.maximum(X @ W, 0) + BIAS, X @ W])


def test_cuts_off_a_tail_that_nothing_can_run():
    source = model("g (float[2] x) => (float[2] y) { a = Neg(x)  y = com.example.Odd(a) }", com_example=1)
    assert_computes(edited(source, extract_to="a"), {"x": BIAS}, [-BIAS])


def test_cuts_at_one_of_several_results_and_keeps_captures():
    source = """g (float[4] x, bool c) => (float[2] y) { a, b = Split <num_outputs = 2> (x)
        y = If(c) <then_branch = t () => (float[2] p) { p = Add(a, b) },
                   else_branch = e () => (float[2] q) { q = Neg(a) }> }"""
    feeds = {"x": np.float32([1, 2, 3, 4]), "c": np.array(True), "a": BIAS}
    assert_computes(edited(source, extract_from="a"), feeds, [[8, 10]])


@pytest.mark.parametrize("given", ["bias=[5, 6]", {"bias": BIAS}, "bias=FILE"])
def test_fixes_an_input(given, tmp_path):
    np.save(tmp_path / "bias.npy", BIAS)
    result = edited(
        CHAIN, fixed_inputs=given.replace("FILE", str(tmp_path / "bias.npy")) if isinstance(given, str) else given
    )
    assert_computes(result, {"x": X}, [np.maximum(X @ W, 0) + BIAS])


def test_one_number_fills_a_fixed_shape():
    assert_computes(edited(CHAIN, fixed_inputs="bias=2"), {"x": X}, [np.maximum(X @ W, 0) + 2])


def test_changes_the_types_of_inputs_and_outputs():
    result = edited(CHAIN, io_types=["x:u8", "y:float64"])
    pixels = np.uint8([[0, 255]])
    (y,) = run(result, {"x": pixels, "bias": BIAS})
    assert y.dtype == np.float64
    np.testing.assert_allclose(y, pixels @ W + BIAS)


POOL = "g (float[n,3,4,6] x) => (float[n,3,2,3] y) { y = MaxPool <kernel_shape = [2,2], strides = [2,2]> (x) }"


def test_takes_and_gives_channels_last():
    image = normal(2, 4, 6, 3)
    assert_computes(edited(POOL, channels_last="x,y"), {"x": image}, [image.reshape(2, 2, 2, 3, 2, 3).max((2, 4))])


def test_verify_sees_a_wrong_edit(monkeypatch):
    move = channels_last._move_input
    monkeypatch.setattr(channels_last, "_move_input", lambda v, t, _, *rest: move(v, t, [0, 3, 2, 1], *rest))
    with pytest.raises(onnxc.OnnxcError) as error:
        edited("g (float[1,2,2,2] x) => (float[1,2,2,2] y) { y = Relu(x) }", channels_last="x")
    assert codes(error) == ["mismatch"]


def test_renames_swaps_and_clears_the_way():
    result = edited(CHAIN, rename="x=bias,bias=x,y=h")
    assert interface(result) == [["bias", "x"], ["h"]]
    assert_computes(result, {"bias": X, "x": BIAS}, [np.maximum(X @ W, 0) + BIAS])


def test_gives_probabilities_in_place_of_a_zipmap():
    source = """<ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 1]>
        g (float[n,2] x) => (seq(map(string, float)) p) {
          s = Softmax(x)  p = ai.onnx.ml.ZipMap <classlabels_strings = ["yes", "no"]> (s) }"""
    result = edited(source, no_zipmap=True)
    assert (interface(result), op_types(result)) == ([["x"], ["p"]], ["Softmax"])
    assert_computes(result, {"x": X}, [np.exp(X) / np.exp(X).sum(1, keepdims=True)])


def test_edits_combine():
    options = {"extract_to": "a", "pins": "n=3", "io_types": "x:f64", "rename": "x=in,a=out"}
    assert_computes(
        edited(CHAIN, inputs={"x": X, "bias": BIAS}, **options), {"in": X.astype("d")}, [np.maximum(X @ W, 0)]
    )


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_narrow_model_goes_back_to_float32(dtype):
    narrow = onnxc.optimize(model(CHAIN, 22, 10), dtype=dtype, fp16_io=True)
    result = edited(narrow, passes="convert-fp32")
    infos = onnx.shape_inference.infer_shapes(result).graph
    types = {info.type.tensor_type.elem_type for info in (*infos.input, *infos.value_info, *infos.output)}
    assert (types | {tensor.data_type for tensor in infos.initializer}, "Cast" in op_types(result)) == ({1}, False)
    assert_computes(result, {"x": X, "bias": BIAS}, [np.maximum(X @ W, 0) + BIAS])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"extract_to": "hh"}, "did you mean 'h'"),
        ({"extract_from": "a", "extract_to": "h"}, "no output depends on a"),
        ({"fixed_inputs": "bias=[1,2,3]"}, "has the shape"),
        ({"fixed_inputs": "x=1"}, "has the shape"),
        ({"fixed_inputs": "bias=high"}, "cannot be fixed"),
        ({"fixed_inputs": "bias=missing.npy"}, "No such file"),
        ({"io_types": "x:in32"}, "did you mean"),
        ({"io_types": "h:i32"}, "no input or output 'h'"),
        ({"channels_last": "x"}, "rank 3 or more"),
        ({"rename": "x=y"}, "two inputs or outputs"),
        ({"passes": "rename"}, "give --rename"),
    ],
)
def test_mistakes(options, words):
    with pytest.raises(onnxc.UsageError, match=words):
        onnxc.optimize(model(CHAIN), **options)
