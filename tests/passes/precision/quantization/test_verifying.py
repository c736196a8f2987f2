"""`verify` and --verify pass a right quantized model, and catch a wrong one."""

import re
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import onnxc
from onnxc.passes.precision.quantization.emission import Emission
from tests.passes.precision.quantization.support import CPU, WIDTH, messages, mlp, quantized, rows
from tests.passes.precision.quantization.test_traps import tied
from tests.passes.precision.support import weight, with_weights
from tests.support import normal


@pytest.fixture
def verify(onnxc_command, write):
    def run(first, second, *flags):
        return onnxc_command("verify", write("a.onnx", first), write("b.onnx", second), *flags)

    return run


def with_levels(proto, change):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    tensor = max(copy.graph.initializer, key=lambda each: np.prod(each.dims))
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor).copy()), tensor.name))
    return copy


@pytest.mark.parametrize(
    ("precision", "options", "tolerance"), [("int8", CPU, 0.05), ("int8", {}, 0.05), ("int4", CPU, 0.2)]
)
def test_the_precision_sets_the_tolerance(verify, precision, options, tolerance):
    result, _ = quantized(mlp(), (), precision, **options)
    status, out, _ = verify(mlp(), result)
    assert status == 0
    assert f"B in {precision} on the real kernels, tolerance {tolerance}: the models agree" in out
    assert float(re.search(r"^y +\S+ +(\S+)", out, re.MULTILINE)[1]) > 0.98  # the cosine similarity
    assert verify(mlp(), result, "--tolerance=0.001")[0] == 1
    status, _, err = verify(mlp(), with_levels(result, lambda levels: np.roll(levels, 1, 0)))
    assert (status, "error[mismatch]: output 'y' differs" in err) == (1, True)


def test_two_quantized_models_must_be_equal(verify):
    result, _ = quantized(mlp(), **CPU)
    assert verify(result, result)[0] == 0
    assert verify(result, with_levels(result, lambda levels: levels // 2 * 2))[0] == 1


def test_a_table_of_small_integers_does_not_loosen_the_check(verify):
    head = "g (float[4, 4] x) => (float[4, 4] y)"
    first = with_weights(head + "{ y = Add(x, c) }", c=np.full((4, 4), 1.01))
    second = with_weights(head + "{ f = Cast <to = 1> (c) y = Add(x, f) }", c=np.ones((4, 4), "u1"))
    assert verify(first, second)[0] == 1


def test_scores_of_tokens_get_all_three_figures(verify):
    proto = tied()
    for value in (*proto.graph.input, *proto.graph.output):
        dims = value.type.tensor_type.shape.dim
        dims.insert(0, onnx.TensorShapeProto.Dimension(dim_value=1))
    result, report = quantized(proto, verify=True, **CPU)
    figures = ("cosine similarity", "top-1 agreement", "next-token divergence")
    assert all(figure in messages(report, "verified")[-1] for figure in figures)
    assert re.split(r"\s\s+", verify(proto, result)[1].splitlines()[0])[2:] == list(figures)


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"rename": {"x": "features", "y": "scores"}},
        {"preprocess": ["x:scale(0.5)"], "postprocess": ["y:softmax"]},
        {"postprocess": ["y:argmax"], "tolerance": 0.1},
        {"pins": {"n": 64}, "io_types": {"y": "f16"}},
    ],
    ids=lambda edits: "+".join(edits) or "plain",
)
@pytest.mark.parametrize("count", [0, 12])
def test_opt_verifies_through_edits(edits, count):
    _, report = quantized(mlp(), rows(count), verify=True, **edits, **CPU)
    (found,) = [text for text in messages(report, "verified") if "the error is" in text][:1]
    assert 0.001 < float(re.search(r"the error is (\S+),", found)[1]) < report.quantization.tolerance


def test_a_fault_in_writing_the_result_is_caught(monkeypatch):
    """The search has judged its copies, so only the model itself is spoilt."""
    real = Emission._bias

    def spoilt(self, build, layer, choice):
        bias = real(self, build, layer, choice)
        return build.op("Mul", bias, 9.0) if self.twin(layer.result) is layer.result else bias

    monkeypatch.setattr(Emission, "_bias", spoilt)
    with pytest.raises(onnxc.OnnxcError, match="after quantize, output 'y' differs"):
        quantized(mlp(), rows(), verify=True, **CPU)


def test_a_small_fault_before_quantizing_is_not_lost_in_its_error(write):
    rule = write("wrong.pat", "rewrite wrong { match Relu(x) => Max(Mul(x, 1.01), 0.0) }")
    with pytest.raises(onnxc.OnnxcError, match="differs"):
        quantized(mlp(), rows(), verify=True, patterns=[rule], **CPU)


@pytest.mark.usefixtures("real_confirmation")
def test_memory_does_not_grow_with_the_number_of_samples(tmp_path):
    proto = with_weights("g (float[n, 256] x) => (float[n, 256] y) { y = MatMul(x, u) }", u=weight(WIDTH, WIDTH))
    peaks, size = [], 128 * WIDTH * 4
    for start, count in ((0, 2), (2, 72), (72, 200)):  # the first loads what all need
        for seed in range(start, count):
            np.savez(tmp_path / f"{seed}.npz", x=normal(128, WIDTH, seed=seed))
        tracemalloc.start()
        quantized(proto, [tmp_path], verify=True, preprocess=["x:scale(0.5)"], **CPU)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 128 * size / 4
