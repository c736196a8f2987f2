"""Which ops a tensor op becomes, what is refused, and the cases where onnxruntime cannot be the judge."""

import numpy as np
import pytest

import onnxc
from tests.support import assert_computes, model, normal, op_types, run


def adapted(text, opset, target):
    return onnxc.optimize(model(f"g {text}", opset, ir_version=9), passes=["adapt-opset"], opset=target)


def resize(attributes, inputs, constants):
    return f"(float[n,3,8,6] x) => (float[n,3,h,w] y) <{constants}> {{ y = Resize <{attributes}> (x, {inputs}) }}"


@pytest.mark.parametrize(
    ("text", "opset", "target", "ops"),
    [
        (resize('mode="nearest"', ", s", "float[4] s = {1,1,2,2}"), 19, 9, ["Upsample"]),
        (resize('mode="linear", axes=[3,2]', ", s", "float[2] s = {2,0.5}"), 18, 11, ["Resize"]),
        (resize('mode="linear", antialias=1', ", s", "float[4] s = {1,1,2,3}"), 18, 13, ["Resize"]),
        (resize('mode="linear"', ", s", "float[4] s = {1,1,2,2}"), 13, 9, ["Gather", "Mul", "ReduceSum"] * 2),
        (resize('nearest_mode="ceil"', ", s", "float[4] s = {1,1,2,2}"), 13, 10, ["Gather", "Gather"]),
        (
            '(float[n,3] x) => (float[n,8] y) <int64[4] p = {0,4,0,1}> { y = Pad <mode="wrap"> (x, p) }',
            19,
            13,
            ["Gather"],
        ),
        ("(float[n,4,4] x) => (float[n,4,4] y) { y = Trilu(x) }", 14, 13, ["Where"]),
        ("(float[n,5] x) => (float[n] y) <int64 i = {-1}> { y = Gather <axis=1> (x, i) }", 13, 9, ["Gather"]),
        (
            '(float[n,s,4] x, float[4,5] w) => (float[n,s,5] y) { y = Einsum <equation="nsd,de->nse"> (x, w) }',
            *(12, 11, ["MatMul"]),
        ),
    ],
)
def test_a_dynamic_batch_costs_no_shape_arithmetic(text, opset, target, ops):
    source, result = model(f"g {text}", opset, ir_version=9), adapted(text, opset, target)
    assert op_types(result) == ops
    feeds = {
        value.name: normal(*(dim.dim_value or 2 for dim in value.type.tensor_type.shape.dim))
        for value in source.graph.input
    }
    assert_computes(result, feeds, run(source, feeds))


def test_a_nan_stays_in_its_image_when_the_scales_come_at_run_time():
    text = '(float[n,1,2,2] x, float[4] s) => (float[n,1,h,w] y) { y = Resize <mode="cubic"> (x, , s) }'
    x = np.stack([np.ones((1, 2, 2), np.float32), np.full((1, 2, 2), np.nan, np.float32)])
    (y,) = run(adapted(text, 13, 10), {"x": x, "s": np.float32([1, 1, 2, 2])})
    np.testing.assert_allclose(y[0], np.ones((1, 4, 4)), rtol=1e-6)


def test_grid_points_that_are_not_finite_read_the_padding():
    text = "(float[1,1,2,2] x, float[1,1,3,2] g) => (float[1,1,1,3] y) { y = GridSample(x, g) }"
    grid = np.float32([[[[np.inf, 0], [0, np.nan], [-1e30, 1e30]]]])
    assert_computes(adapted(text, 16, 13), {"x": normal(1, 1, 2, 2), "g": grid}, [np.zeros((1, 1, 1, 3))])


@pytest.mark.parametrize(("bins", "length"), [(6, 4), (6, 7), (3, 8), (700, 1500)])
def test_inverse_real_transform_cuts_or_pads_its_bins(bins, length):
    text = f"""(float[n,{bins},2] x) => (float[n,{length},1] y) <int64 l = {{{length}}}>
        {{ y = DFT <inverse=1, onesided=1> (x, l) }}"""
    x = normal(2, bins, 2)
    assert_computes(adapted(text, 20, 13), {"x": x}, [np.fft.irfft(x[..., 0] + 1j * x[..., 1], length)[..., None]])


def test_a_long_transform_needs_only_small_tables():
    result = adapted("(float[n,16000,1] x) => (float[n,8001,2] y) { y = DFT <onesided=1> (x) }", 17, 13)
    assert result.ByteSize() < 1 << 20
    x = normal(2, 16000, 1)
    spectrum = np.fft.rfft(x[..., 0].astype(np.float64))
    assert_computes(result, {"x": x}, [np.stack([spectrum.real, spectrum.imag], -1)], tolerance=1e-3)


def test_the_mean_of_large_integers_does_not_overflow():
    text = '(int64[2] x, int64[2] i, int64[2] u) => (int64[2] y) { y = ScatterElements <reduction="mean"> (x, i, u) }'
    top = 2**63 - 1
    feeds = {"x": np.array([top, -top]), "i": np.array([0, 0]), "u": np.array([top, top - 1])}
    assert run(adapted(text, 29, 18), feeds)[0].tolist() == [top - 1, -top]


def test_unique_takes_nans_as_one_value_and_sorts_it_last():
    result = adapted("(float[n] x) => (float[m] y, int64[m] c) { y, , , c = Unique(x) }", 11, 9)
    assert_computes(result, {"x": np.float32([np.nan, np.inf, 1, np.nan])}, [[1, np.inf, np.nan], [1, 1, 2]])


def test_an_empty_optional_is_known_to_be_empty():
    result = adapted("() => (bool y) { o = Optional <type=float[2]> ()  y = OptionalHasElement(o) }", 15, 13)
    assert run(result, {}) == [False]


@pytest.mark.parametrize(
    ("text", "opset", "target", "reason"),
    [
        (
            '(uint8[4,4] x) => (uint8[8,8] y) <float[2] s = {2,2}> { y = Resize <mode="linear"> (x, , s) }',
            *(13, 10, "how interpolated integers are rounded"),
        ),
        (
            "(float[n,2] x) => (float[m,2] y) { s = SplitToSequence(x)  t = SequenceErase(s) "
            " y = ConcatFromSequence <axis=0> (t) }",
            *(11, 10, "the number of pieces of 'x' is not known"),
        ),
        ("(string[3] x) => (string[n] y) { y = Unique(x) }", 11, 10, "strings cannot be"),
    ],
)
def test_refusal_says_why(text, opset, target, reason):
    with pytest.raises(onnxc.OnnxcError, match=reason):
        adapted(text, opset, target)
