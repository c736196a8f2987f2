"""--preprocess and --postprocess. Each built-in step is held to NumPy code that shares nothing with its definition."""

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.diagnostics import OnnxcError, UsageError
from onnxc.passes.interface.steps import passes
from onnxc.pipeline.step_syntax import Step, chains
from tests.support import assert_computes, codes, model, normal, op_types, run

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
IMAGE_STEPS = "x:bgr_to_rgb,scale(1/255),normalize([0.485,0.456,0.406],[0.229,0.224,0.225])"
MASK = np.int64([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]])
OPSETS = [7, 9, 11, 13, 18]


def negation(dims, opset=18, element="float", more=""):
    """Its output is -x, so the steps see data of the test's choice."""
    text = f"g ({element}[{dims}] x{more}) => ({element}[{dims}] y) {{ y = Neg(x) }}"
    return model(text, opset, ir_version=3 if opset < 9 else 8)


def with_weights(proto, **weights):
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in weights.items())
    return proto


def convolution(pads=1):
    text = f"g (float[n,3,8,8] x) => (float[n,4,h,w] y) {{ y = Conv<pads={[pads] * 4}>(x, w, b) }}"
    return with_weights(model(text), w=normal(4, 3, 3, 3), b=normal(4))


def pixels(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(np.uint8)


def normalized(bgr):
    return ((bgr[:, ::-1] / 255 - MEAN[:, None, None]) / STD[:, None, None]).astype(np.float32)


def bilinear(x, *sizes):
    for axis, size in enumerate(sizes, 2):
        places = (np.arange(size) + 0.5) * x.shape[axis] / size - 0.5
        weights = [np.interp(places, np.arange(x.shape[axis]), unit) for unit in np.eye(x.shape[axis])]
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ np.array(weights), -1, axis)
    return x


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def mean_of_real(x):
    return np.stack([row[real > 0].mean(0) if real.any() else np.zeros(3) for row, real in zip(x, MASK)])


AFTER = {
    "sigmoid": lambda x: [1 / (1 + np.exp(-x))],
    "softmax": lambda x: [softmax(x, -1)],
    "softmax(axis=1)": lambda x: [softmax(x, 1)],
    "argmax": lambda x: [x.argmax(-1)],
    "top_k(2)": lambda x: [-np.sort(-x)[..., :2], np.argsort(-x)[..., :2]],
    "top_k(2),scale(2)": lambda x: [-2 * np.sort(-x)[..., :2], np.argsort(-x)[..., :2]],
    "l2_normalize": lambda x: [x / np.linalg.norm(x, axis=-1, keepdims=True)],
    "normalize([1,2,3],2,axis=-1)": lambda x: [(x - [1, 2, 3]) / 2],
    "first_token": lambda x: [x[:, 0]],
    "last_token": lambda x: [x[:, -1:]],
    "first_token(mask)": lambda x: [x[range(4), [0, 0, 2, 0]]],
    "last_token(mask)": lambda x: [x[range(4), [3, 1, 3, 3]][:, None]],
    "mean_pool(mask)": lambda x: [mean_of_real(x)],
}


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize("steps", AFTER)
def test_a_step_after_the_model(steps, opset):
    result = onnxc.optimize(
        negation("n,t,3", opset, more=", int64[n,t] mask"), postprocess=f"y:{steps}", verify=opset < 11
    )
    x = normal(4, 4, 3)
    assert (result.graph.output[0].name, result.opset_import[0].version) == ("y", opset)
    assert_computes(result, {"x": -x, "mask": MASK}, AFTER[steps](x))


@pytest.mark.parametrize("steps", AFTER)
def test_an_empty_batch_stays_empty(steps):
    result = onnxc.optimize(negation("n,t,3", more=", int64[n,t] mask"), postprocess=f"y:{steps}")
    x = normal(4, 4, 3)
    assert_computes(result, {"x": x[:0], "mask": MASK[:0]}, [each[:0] for each in AFTER[steps](x)])


@pytest.mark.parametrize("steps", AFTER)
def test_a_float16_model_keeps_its_type(steps):
    source = negation("n,t,3", element="float16", more=", int64[n,t] mask")
    result, x = onnxc.optimize(source, postprocess=f"y:{steps}"), normal(4, 4, 3, dtype=np.float16)
    assert_computes(result, {"x": -x, "mask": MASK}, AFTER[steps](x.astype(np.float32)), 3e-3)
    assert run(result, {"x": x, "mask": MASK})[0].dtype == (np.int64 if steps == "argmax" else np.float16)


def test_sums_of_a_float16_model_do_not_overflow_and_a_zero_vector_stays_zero():
    source = negation("n,t,3", element="float16", more=", int64[n,t] mask")
    result = onnxc.optimize(source, postprocess="y:mean_pool(mask),l2_normalize", verify=True)
    feeds = {"x": np.full((4, 4, 3), -60000, np.float16), "mask": MASK}
    assert_computes(result, feeds, [[[3**-0.5] * 3] * 3 + [[0] * 3]], 1e-3)


def test_mean_pool_ignores_nan_at_padding():
    result = onnxc.optimize(negation("n,t,3", more=", bool[n,t] mask"), postprocess="y:mean_pool(mask)")
    x = np.where(MASK[..., None], normal(4, 4, 3), np.nan)
    assert_computes(result, {"x": -x, "mask": MASK > 0}, [mean_of_real(x)])


def test_a_mask_may_cover_a_cache_too_or_serve_all_samples():
    result = onnxc.optimize(negation("n,t,3", more=", int64[n,total] mask"), postprocess="y:last_token(mask)")
    x = normal(4, 3, 3)
    assert_computes(result, {"x": -x, "mask": MASK}, [x[range(4), [2, 0, 2, 2]][:, None]])
    assert_computes(result, {"x": -x, "mask": MASK[1:2]}, [x[:, :1]])


@pytest.mark.parametrize(
    ("pads", "left"), [(1, ["Transpose", "Cast", "Add", "Conv"]), (0, ["Transpose", "Cast", "Conv"])]
)
def test_image_steps_fold_into_the_weights_as_far_as_padding_allows(pads, left):
    source, bgr = convolution(pads), pixels(2, 3, 8, 8)
    result = onnxc.optimize(source, preprocess=IMAGE_STEPS, io_types="x:u8", channels_last="x", verify=True)
    assert op_types(result) == left
    assert_computes(result, {"x": bgr.transpose(0, 2, 3, 1)}, run(source, {"x": normalized(bgr)}), 1e-4)


def test_a_table_is_scaled_in_the_weights():
    source = with_weights(model("g (float[n,3] x) => (float[n,2] y) { y = Gemm(x, w) }"), w=normal(3, 2))
    result, x = onnxc.optimize(source, preprocess="x:normalize([1,2,3],[4,5,6])"), normal(5, 3)
    assert op_types(result) == ["Add", "Gemm"]
    assert_computes(result, {"x": x}, [(x - [1, 2, 3]) / [4, 5, 6] @ normal(3, 2)])


@pytest.mark.parametrize("opset", OPSETS)
def test_resize_and_letterbox_take_any_size(opset):
    resized, boxed = (
        onnxc.optimize(negation("n,3,6,8", opset), preprocess=f"x:{s}") for s in ("resize", "letterbox(fill=7)")
    )
    for size, inner in {(6, 8): (6, 8), (13, 5): (6, 2), (3, 9): (3, 8), (1, 40): (1, 8), (2, 2): (6, 6)}.items():
        x, top, left = normal(2, 3, *size), (6 - inner[0]) // 2, (8 - inner[1]) // 2
        assert_computes(resized, {"x": x}, [-bilinear(x, 6, 8)])
        expected = np.full((2, 3, 6, 8), 7.0)
        expected[..., top : top + inner[0], left : left + inner[1]] = bilinear(x, *inner)
        assert_computes(boxed, {"x": x}, [-expected])


def test_resize_of_bytes_with_their_channels_last():
    source = model("g (uint8[n,6,8,3] x) => (float[n,6,8,3] y) { y = Cast<to=1>(x) }")
    with pytest.raises(UsageError, match="give axis=3"):
        onnxc.optimize(source, preprocess="x:resize")
    result, x = onnxc.optimize(source, preprocess="x:resize(axis=3),bgr_to_rgb(3)"), pixels(1, 3, 9, 7)
    (y,) = run(result, {"x": x.transpose(0, 2, 3, 1)})
    assert np.abs(y.transpose(0, 3, 1, 2) - bilinear(x[:, ::-1], 6, 8)).max() <= 0.501


def test_a_model_of_any_size_is_told_one():
    source, x = negation("n,3,h,w"), normal(1, 3, 5, 7)
    with pytest.raises(UsageError, match="give the height and the width"):
        onnxc.optimize(source, preprocess="x:resize")
    for options in ({"preprocess": "x:resize(4,6)"}, {"preprocess": "x:resize", "pins": "h=4,w=6"}):
        assert_computes(onnxc.optimize(source, verify=True, **options), {"x": x}, [-bilinear(x, 4, 6)])


def test_the_dims_that_a_step_frees_can_be_pinned():
    options = {"preprocess": "x:letterbox", "inputs": {"x": normal(1, 3, 8, 8)}, "verify": True}
    result = onnxc.optimize(convolution(), pins="n=1,x_height=12,x_width=16", **options)
    assert [dim.dim_value for dim in result.graph.input[0].type.tensor_type.shape.dim] == [1, 3, 12, 16]
    assert "Shape" not in op_types(result)
    with pytest.raises(UsageError, match="no input has a dim 'x_heigth'"):
        onnxc.optimize(convolution(), pins="x_heigth=12", **options)
    with pytest.raises(OnnxcError, match="--pin=n=SIZE,x_height=SIZE,x_width=SIZE"):
        onnxc.optimize(convolution(), target="opencv@4.10", no_run=True, **options)


def detections(batch=2, count=30):
    """Centres, sizes and the scores of 3 classes, with a column for each box."""
    rng = np.random.default_rng(0)
    parts = rng.uniform(0, 10, (batch, 2, count)), rng.uniform(4, 8, (batch, 2, count)), rng.random((batch, 3, count))
    return np.concatenate(parts, 1).astype(np.float32)


def suppressed(table, iou=0.45, least=0.25, most=100):
    def overlap(a, b):
        common = np.prod(np.maximum(np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2]), 0))
        return common / (np.prod(a[2:4] - a[:2]) + np.prod(b[2:4] - b[:2]) - common)

    result = np.zeros((len(table), most, 6))
    for rows, sample in zip(result, table):
        boxes = [np.array([*c[:2] - c[2:4] / 2, *c[:2] + c[2:4] / 2, c[4:].max(), c[4:].argmax()]) for c in sample.T]
        kept = []
        for box in sorted(boxes, key=lambda box: -box[4]):
            if box[4] > least and all(other[5] != box[5] or overlap(other, box) <= iou for other in kept):
                kept.append(box)
        rows[: len(kept)] = np.reshape(kept[:most], (-1, 6))
    return result


@pytest.mark.parametrize("options", [{}, {"without_ops": "NonMaxSuppression"}, {"opset": 9}], ids=str)
@pytest.mark.parametrize(("boxes", "most"), [("30", 5), ("k", 35)])
def test_nms(options, boxes, most):
    result = onnxc.optimize(negation(f"n,7,{boxes}"), postprocess=f"y:nms(0.2,0.6,{most})", verify=True, **options)
    table, faint = detections(), detections() * np.float32([1] * 4 + [0.1] * 3)[:, None]
    assert ("NonMaxSuppression" in op_types(result)) == (not options)
    assert 5 < np.count_nonzero(suppressed(table, 0.2, 0.6)[0, :, 4]) < np.count_nonzero(table[0, 4:].max(0) > 0.6)
    for each in (table, faint, np.concatenate([faint, table]), table[:0]):
        assert_computes(result, {"x": -each}, [suppressed(each, 0.2, 0.6, most)])


def test_nms_of_rows_needs_to_know_their_fifth_number():
    source, table = negation("n,30,7"), detections()
    with pytest.raises(UsageError, match="objectness=true or false"):
        onnxc.optimize(source, postprocess="y:nms")
    scaled = np.concatenate([table[:, :4], table[:, 4:5] * table[:, 5:]], 1)
    for word, meant in (("false", table), ("true", scaled)):
        result = onnxc.optimize(source, postprocess=f"y:nms(objectness={word})", verify=True)
        assert_computes(result, {"x": -table.transpose(0, 2, 1)}, [suppressed(meant)])


def test_nms_takes_its_scores_from_another_output():
    text = "g (float[n,30,4] a, float[n,30,3] b) => (float[n,30,4] y, float[n,30,3] p) { y = Neg(a) p = Neg(b) }"
    rows = detections().transpose(0, 2, 1)
    corners = np.concatenate([rows[..., :2] - rows[..., 2:4] / 2, rows[..., :2] + rows[..., 2:4] / 2], 2)
    result = onnxc.optimize(model(text), postprocess="y:nms(scores=p)", verify=True)
    assert_computes(result, {"a": -corners, "b": -rows[..., 4:]}, [suppressed(detections()), rows[..., 4:]])


def test_boxes_go_back_to_the_pixels_of_the_image():
    source = negation("1,2,6", more=", float[1,3,8,8] image")
    result = onnxc.optimize(source, preprocess="image:letterbox", postprocess="y:unletterbox(image,8,8)", verify=True)
    feeds = {"x": -np.float32([[[1, 3, 4, 7, 0.5, 2], [0] * 6]]), "image": normal(1, 3, 20, 40)}
    assert_computes(result, feeds, [[[[5, 5, 20, 20, 0.5, 2], [0] * 6]]])


OWN_STEPS = """
define clamp(x, low=0, high=low + 1) { => Clip(x, low, high) }
define logarithm(x) { => Log(x) }
define minus(x, other) { => Sub(x, other) }
define from_rows(x) { => Transpose(taken_as(x, [dim(x, 0), dim(x, 3), dim(x, 2), dim(x, 1)]), perm=[0, 3, 2, 1]) }
define halved(x) { => Slice(x, [0], [1], [1]) }
define nothing(x) { => x }
private define hidden(x) { => x }
"""


@pytest.fixture
def own(write):
    return write("steps.pat", OWN_STEPS)


def test_a_users_steps(own):
    source, x, z = negation("2,3", more=", float[3] z"), normal(2, 3), normal(3)
    options = {"preprocess": {"x": ["minus(z)", "nothing"]}, "postprocess": {"y": "clamp(-0.5)"}}
    result = onnxc.optimize(source, patterns=own, verify=True, **options)
    assert_computes(result, {"x": x, "z": z}, [np.clip(z - x, -0.5, 0.5)])


def test_a_range_of_the_original_proves_nothing_of_the_new_input(own):
    source = model("g (float[3] x) => (bool[3] y) { y = IsNaN(x) }")
    result = onnxc.optimize(source, patterns=own, preprocess="x:clamp(0,1)", input_ranges="x:0,1", verify=True)
    assert "Clip" in op_types(result)


@pytest.fixture
def calibrated_on(monkeypatch):
    """The inputs that convert-fp16 is given."""
    from onnxc.passes.precision.float16.convert_fp16 import ConvertFp16

    seen = []
    monkeypatch.setattr(ConvertFp16, "run", lambda self, compilation: seen.extend(self.inputs))
    return seen


def test_inputs_are_those_of_the_original(calibrated_on):
    bgr = pixels(2, 3, 8, 8)
    steps = IMAGE_STEPS.replace("x:", "x:letterbox,")
    options = {"preprocess": steps, "io_types": "x:u8", "channels_last": "x", "precision": "f16", "verify": True}
    onnxc.optimize(convolution(), inputs={"x": normalized(bgr)}, **options)
    np.testing.assert_array_equal(calibrated_on[0]["x"], bgr.transpose(0, 2, 3, 1), strict=True)
    with pytest.raises(OnnxcError, match="would lie outside u8"):
        onnxc.optimize(convolution(), inputs={"x": bgr.astype(np.float32)}, **options)


@pytest.mark.parametrize(
    ("step", "inverse"),
    [("logarithm", np.exp), ("from_rows", lambda x: x.transpose(0, 3, 2, 1)), ("scale(3)", lambda x: x / 3)],
)
def test_inputs_go_back_through_a_users_step(own, calibrated_on, step, inverse):
    x = normal(2, 3, 8, 8)
    onnxc.optimize(convolution(), patterns=own, preprocess=f"x:{step}", precision="f16", inputs={"x": x}, verify=True)
    np.testing.assert_allclose(calibrated_on[0]["x"], inverse(x), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("target", [None, "onnxruntime"])
def test_precision_is_judged_before_a_step_that_ranks(target):
    w = normal(16, 1) + 1e-4 * normal(16, 40)  # so that rounding shuffles the scores
    source = with_weights(model("g (float[n,16] x) => (float[n,40] y) { y = MatMul(x, w) }"), w=w)
    options = {"postprocess": "y:scale(2),top_k(9)", "io_types": "y_indices:i32", "target": target}
    x = normal(8, 16)
    result = onnxc.optimize(source, precision="f16", inputs={"x": x}, verify=True, **options)
    assert [each.data_type for each in result.graph.initializer if each.dims == [16, 40]] == [onnx.TensorProto.FLOAT16]
    values, indices = run(result, {"x": x})
    assert indices.dtype == np.int32
    np.testing.assert_allclose(values, np.take_along_axis(2 * x @ w, indices, 1), atol=0.03)


def test_an_argument_sees_the_steps_of_earlier_flags():
    source, x = model("g (float[3] x) => (float[3] y, float[3] z) { y = Neg(x) z = Abs(x) }"), normal(3)
    for flags, factor in ((["z:scale(2)", "y:scale(z)"], 2), (["y:scale(z)", "z:scale(2)"], 1)):
        result = onnxc.optimize(source, postprocess=flags, verify=True)
        assert_computes(result, {"x": x}, [-factor * x * abs(x), 2 * abs(x)])


def test_the_toolchain_runs_on_the_given_inputs(real_confirmation, write):
    source, options = write("in.onnx", convolution()), {"io_types": "x:u8", "channels_last": "x"}
    given = {"x": normalized(pixels(2, 3, 8, 8))}
    report = onnxc.compile_file(source, source, preprocess=IMAGE_STEPS, inputs=given, target="onnxruntime", **options)
    assert ["on 1 given input set" in each.message for each in report.diagnostics if each.code == "confirmed"] == [True]


def test_calibration_refuses_inputs_that_it_cannot_take_back(own):
    options = {"patterns": own, "preprocess": "x:clamp", "inputs": {"x": normal(2, 3, 8, 8)}}
    assert "Clip" in op_types(onnxc.optimize(convolution(), verify=True, **options))
    with pytest.raises(OnnxcError, match="nothing was found that clamp turns into 'x'"):
        onnxc.optimize(convolution(), precision="f16", **options)


@pytest.mark.parametrize("options", [{"preprocess": IMAGE_STEPS}, {"postprocess": "y:scale(3),sigmoid"}], ids=str)
def test_verify_sees_steps_that_were_put_in_wrongly(monkeypatch, options):
    inlined = passes._inlined
    monkeypatch.setattr(
        passes, "_inlined", lambda edits, build, chain, *more: inlined(edits, build, chain[::-1], *more)
    )
    with pytest.raises(OnnxcError) as error:
        onnxc.optimize(convolution(), verify=True, **options)
    assert codes(error) == ["mismatch"]


def test_verify_sees_a_wrong_detour(write):
    rules = write("r.pat", 'define flip(x) { when has_op("Sign") => Neg(x) => Abs(x) }')
    with pytest.raises(OnnxcError) as error:
        onnxc.optimize(convolution(), patterns=rules, postprocess="y:flip", without_ops="Sign", verify=True)
    assert codes(error) == ["mismatch"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"postprocess": "y:sofmax"}, "did you mean 'softmax'"),
        ({"postprocess": "y:hidden"}, "there is no step 'hidden'"),
        ({"postprocess": "x:softmax"}, "no output 'x'"),
        ({"postprocess": "y:top_k"}, r"it takes top_k\(k, axis=-1\)"),
        ({"postprocess": "y:top_k(99)"}, "fewer than k"),
        ({"postprocess": 'y:top_k("a")'}, "top_k.* fails on 'y'"),
        ({"postprocess": "y:softmax(4)"}, "no such axis"),
        ({"postprocess": "y:mean_pool(xx)"}, "xx means nothing"),
        ({"postprocess": "y:scale(1} define f() {=> 2)"}, "means nothing"),
        ({"postprocess": "y:argmax,sigmoid"}, "it needs floats"),
        ({"postprocess": "y:scale(1"}, "expected a step"),
        ({"postprocess": "softmax"}, "expected a name"),
        ({"preprocess": "x:normalize([1,2],1)"}, "one for each channel"),
        ({"preprocess": "x:normalize(1,0)"}, "std holds a 0"),
        ({"preprocess": "x:halved"}, r"gives f32\[n,1,8,8\], but f32\[n,3,8,8\] is needed"),
        ({"preprocess": "x:resize(4,4)"}, "is needed for 'x'"),
        ({"preprocess": "x:minus(y)"}, "y means nothing"),
    ],
    ids=str,
)
def test_a_mistake_is_explained(own, options, words):
    source = with_weights(model("g (float[n,3,8,8] x) => (float[n,4,6,6] y) { y = Conv(x, w) }"), w=normal(4, 3, 3, 3))
    with pytest.raises(UsageError, match=words):
        onnxc.optimize(source, patterns=own, **options)


def test_names_may_hold_any_character():
    assert chains(['a,b:0:f(m:0, k=[1,2]),g("x,y")', "h"]) == {
        "a,b:0": (Step("f", ("m:0",), (("k", "[1,2]"),)), Step("g", ('"x,y"',)), Step("h"))
    }
    source, x = negation("n,t,3", more=", int64[n,t] mask"), normal(4, 4, 3)
    source.graph.input[1].name = "in/mask:0"
    result = onnxc.optimize(source, ["postprocess{postprocess='y:mean_pool(in/mask:0),scale(2)'}"])
    assert_computes(result, {"x": -x, "in/mask:0": MASK}, [2 * mean_of_real(x)])


def test_an_old_opset_rises_before_the_steps_are_written():
    assert "Resize" in op_types(onnxc.optimize(negation("1,3,4,4", 9), preprocess="x:resize", opset=13, verify=True))


def test_a_model_without_standard_ops_gets_them():
    text = """<ir_version: 8, opset_import: ["ai.onnx.ml" : 1]>
        g (float[n,2] x) => (float[n,2] y) { y = ai.onnx.ml.Scaler<offset=[0.0], scale=[2.0]>(x) }"""
    x = normal(3, 2)
    assert_computes(onnxc.optimize(model(text), postprocess="y:softmax"), {"x": x}, [softmax(2 * x, 1)])
