"""A toolchain that computes in float16 counts exactly only to 2048. Each result is run with its floats rounded so."""

from contextlib import suppress

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import onnxc
from tests.support import model

NO_SEARCH = "[ops]\nArgMax = false\nArgMin = false\nTopK = false\n"
NO_SCATTER = "[ops]\nScatterElements = false\nScatterND = false\n"
ONLY_FLOATS = 'types = ["f32"]\n'
FLOAT_OPS = "other_ops = true\n[ops]\n" + "".join(
    f'{op} = ["f32"]\n' for op in ("Add", "Equal", "Less", "Greater", "Sub")
)
CASES = {
    "ArgMax": (NO_SEARCH, "(float[1,N] x) => (int64[1,1] y) { y = ArgMax<axis=1>(x) }"),
    "ArgMax without Less": (f"{NO_SEARCH}Less = false", "(float[1,N] x) => (int64[1,1] y) { y = ArgMax<axis=1>(x) }"),
    "TopK": (NO_SEARCH, "(float[1,N] x) => (int64[1,2] y) <int64[1] k = {2}> { v, y = TopK<axis=1>(x, k) }"),
    "scatter": (
        NO_SCATTER,
        "(float[1,N] x, int64[1,1] i) => (float[1,N] y) <float[1,1] v = {7}> { y = ScatterElements<axis=1>(x, i, v) }",
    ),
    "sum": (FLOAT_OPS, "(int64[1,1] i) => (int64[1,1] y) <int64 c = {-2}> { y = Add(i, c) }"),
    "comparison": (FLOAT_OPS, "(int64[1,1] i) => (bool[1,1] y) <int64 c = {N}> { y = Equal(i, c) }"),
    "no integers": (ONLY_FLOATS, "(int64[1,1] i) => (int64[1,1] y) <int64 c = {-2}> { y = Add(i, c) }"),
}


def in_float16(proto, feeds):
    """Constants and results are rounded alike."""
    values = feeds | {weight.name: onnx.numpy_helper.to_array(weight) for weight in proto.graph.initializer}
    for node in proto.graph.node:
        operands = {name: rounded(values[name]) for name in node.input if name}
        values |= dict(zip(node.output, ReferenceEvaluator(node, opsets={"": 17}).run(None, operands)))
    return rounded(values["y"])


def rounded(data):
    with np.errstate(over="ignore"):
        return data.astype(np.float16).astype(np.float32) if data.dtype == np.float32 else data


@pytest.fixture
def compiled(tmp_path):
    """Gives the outputs of the original and of the result, which hang on a place near the end of `length`."""

    def compile_and_run(case, length, computes_in, **options):
        limits, text = CASES[case]
        (target := tmp_path / "npu.toml").write_text(f'format = 1\ncomputes_in = "{computes_in}"\n{limits}')
        original = model(f"g {text.replace('N]', f'{length}]').replace('{N}', f'{{{length - 4}}}')}", 17, 8)
        data = {"x": np.eye(1, length, length - 3, np.float32), "i": np.array([[length - 3]])}
        feeds = {value.name: data[value.name] for value in original.graph.input}
        ranges = {"i": (0, length - 1)} if "i" in feeds else {}
        result = onnxc.optimize(original, target=str(target), input_ranges=ranges, **options)
        dtypes = {
            v.name: onnx.helper.tensor_dtype_to_np_dtype(v.type.tensor_type.elem_type) for v in result.graph.input
        }
        found = in_float16(result, {name: feeds[name].astype(dtype) for name, dtype in dtypes.items()})
        return ReferenceEvaluator(original).run(None, feeds)[0], found

    return compile_and_run


@pytest.mark.parametrize("case", CASES)
def test_what_float16_can_count_is_counted_in_it(compiled, case):
    np.testing.assert_array_equal(*compiled(case, 600, "f16"))


@pytest.mark.parametrize("case", CASES)
def test_a_form_that_needs_float32_is_refused(compiled, case):
    with suppress(IndexError):  # a rounded index may lie beyond the end
        assert not np.array_equal(*compiled(case, 4100, "f32"))
    with pytest.raises(onnxc.OnnxcError, match="target-blocker"):
        compiled(case, 4100, "f16")


def test_small_integers_are_not_taken_to_fit_float16(compiled):
    with pytest.raises(onnxc.OnnxcError, match="floats may not hold its integers"):
        compiled("sum", 4100, "f16", assume=["small-integers"])
