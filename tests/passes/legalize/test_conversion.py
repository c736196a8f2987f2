"""Whole-graph conversions, for toolchains that lack a type, a rank or broadcasting."""

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import codes, model, normal, op_types, run

DTYPE = onnx.helper.tensor_dtype_to_np_dtype


@pytest.fixture
def compile_for(write):
    def compiled(source, limits, **options):
        return onnxc.optimize(source, target=write("npu.toml", f"format = 1\n{limits}"), **options)

    return compiled


def tensors(proto):
    """The types of all that is computed or fed."""
    graph = onnx.shape_inference.infer_shapes(proto, strict_mode=True).graph
    weights = {tensor.name for tensor in graph.initializer}
    infos = (*graph.input, *graph.value_info, *graph.output)
    return [info.type.tensor_type for info in infos if info.name not in weights]


def dtypes(proto):
    return {DTYPE(tensor.elem_type).name for tensor in tensors(proto)}


def assert_same(source, result, feeds):
    onnx.checker.check_model(result, full_check=True)
    converted = {
        info.name: feeds[info.name].astype(DTYPE(info.type.tensor_type.elem_type)) for info in result.graph.input
    }
    for got, wanted in zip(run(result, converted), run(source, feeds), strict=True):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got.astype("d"), wanted.astype("d"), rtol=1e-5, atol=1e-6)


MASKED = """g (float[2,4] x, int64[2,4] mask) => (float[2,4] y, bool[2,4] kept)
    <float zero = {0}, float low = {-1e30}> {
    given = Cast <to = 9> (mask)
    positive = Greater(x, zero)
    both = And(given, positive)
    turned = Transpose(both)
    back = Not(turned)
    kept = Transpose(back)
    logs = Log(x)
    y = Where(both, logs, low) }"""
MASKED_FEEDS = {
    "x": np.float32([[1, 0, -1, np.inf], [2, 3, 1e-30, -5]]),
    "mask": np.int64([[1, 1, 1, 1], [0, 7, 1, 0]]),
}

BOTH = "small-integers,ordered-comparisons"


def test_no_bool_and_no_int64(compile_for):
    source = model(MASKED)
    result = compile_for(source, 'types = ["f32", "i32"]', assume=BOTH)
    assert dtypes(result) == {"float32", "int32"}
    assert_same(source, result, MASKED_FEEDS)  # the NaN of Log(-1) is not chosen, and must not show


def test_only_floats(compile_for):
    source = model(MASKED.replace("Log", "Neg"))
    result = compile_for(source, 'types = ["f32"]', assume="ordered-comparisons")
    assert dtypes(result) == {"float32"}
    assert_same(source, result, MASKED_FEEDS)


def test_the_changes_and_assumptions_are_reported(write, onnxc_command):
    write("m.onnx", model(MASKED))
    write("npu.toml", 'format = 1\ntypes = ["f32", "i32"]\nassume = ["small-integers", "ordered-comparisons"]')
    status, _, said = onnxc_command("opt", "m.onnx", "-o", "out.onnx", "--target=npu.toml", "--verify")
    assert status == 0, said
    for words in ("input 'mask' becomes i32", "output 'kept' becomes f32", "small-integers", "ordered-comparisons"):
        assert words in said


@pytest.mark.parametrize(("listed", "assume"), [("[]", ()), ('["small-integers", "ordered-comparisons"]', "none")])
def test_without_the_users_word_it_refuses_and_names_the_flags(compile_for, listed, assume):
    with pytest.raises(onnxc.OnnxcError) as error:
        compile_for(model(MASKED), f'types = ["f32", "i32"]\nassume = {listed}', assume=assume)
    assert set(codes(error)) == {"target-blocker"}
    for flag in ("--assume=small-integers", "--assume=ordered-comparisons", "--input-range"):
        assert flag in str(error.value)


@pytest.mark.parametrize(
    "body",
    [
        "d = Div(a, b)  c = Greater(b, zero)  y = Where(c, d, zero)",
        "d = Div(a, b)  c = Equal(b, zero)  y = Where(c, a, d)",
        "d = Log(b)  c = Greater(b, zero)  y = Where(c, d, a)",
        "d = Sqrt(b)  c = Less(b, zero)  y = Where(c, a, d)",
    ],
)
def test_a_guard_still_discards_nan(compile_for, body):
    source = model(f"g (float[4] a, float[4] b) => (float[4] y) <float zero = {{0}}> {{ {body} }}")
    with pytest.raises(onnxc.OnnxcError, match="--assume=ordered-comparisons"):
        compile_for(source, 'types = ["f32"]')
    result = compile_for(source, 'types = ["f32"]', input_ranges={"a": (-9, 9), "b": (-9, 9)})
    assert dtypes(result) == {"float32"}
    assert_same(source, result, {"a": np.float32([0, 1, -2, 3]), "b": np.float32([0, 0, -1, 4])})


def test_a_nan_that_may_be_discarded_blocks_a_choice(compile_for):
    source = model("""g (float[4] a) => (float[4] y) <float zero = {0}> {
        r = Sqrt(a)  d = Neg(r)  c = Greater(a, zero)  y = Where(c, d, zero) }""")
    with pytest.raises(onnxc.OnnxcError, match="--assume=ordered-comparisons"):
        compile_for(source, 'types = ["f32"]', input_ranges={"a": (-9, 9)})


def test_a_hashed_id_is_still_told_from_padding(compile_for):
    source = model("""g (int64[4] ids) => (float[4] y) <int64 pad = {1}> {
        c = Equal(ids, pad)  y = Cast <to = 1> (c) }""")
    assert_same(source, compile_for(source, 'types = ["f32"]'), {"ids": np.int64([1, 2**32 + 1, -1, 2**62])})
    with pytest.raises(onnxc.OnnxcError, match="--assume=small-integers"):
        compile_for(source, 'types = ["f32", "i32"]')


@pytest.mark.parametrize("flag", ["--input-range=ids:0,99", "--assume=small-integers"])
def test_check_takes_the_flags_that_it_names(write, onnxc_command, flag):
    write("m.onnx", model("g (int64[2,4] ids) => (int64[2,4] y) { y = Add(ids, ids) }"))
    assert "may not hold" in onnxc_command("check", "m.onnx", "--target=mnn")[1]
    assert "may not hold" not in onnxc_command("check", "m.onnx", "--target=mnn", flag)[1]


PHASE = """g (int64[4] step) => (float[4] y) <double rate = {0.5759586531581288}> {
    f = Cast <to = 11> (step)  d = Mul(f, rate)  h = Sin(d)  y = Cast <to = 1> (h) }"""


@pytest.mark.parametrize("word", [{"assume": "single-precision"}, {"allow_lossy": True}])
def test_doubles_become_floats_only_on_the_users_word(compile_for, word):
    with pytest.raises(onnxc.OnnxcError, match="--assume=single-precision"):
        compile_for(model(PHASE), 'types = ["f32", "i64"]')
    assert dtypes(compile_for(model(PHASE), 'types = ["f32", "i64"]', **word)) == {"float32", "int64"}


def test_doubles_that_are_rounded_at_once_need_no_word(compile_for):
    source = model("g (double[2,3] x) => (float[3,2] y) { t = Transpose(x)  f = Cast <to = 1> (t)  y = Relu(f) }")
    assert_same(source, compile_for(source, 'types = ["f32"]'), {"x": normal(2, 3, dtype="d")})


def test_a_sum_in_doubles_is_not_merely_rounded(compile_for):
    source = model("g (float[9] x) => (float[1] y) { w = Cast <to = 11> (x)  s = ReduceSum(w)  y = Cast <to = 1> (s) }")
    with pytest.raises(onnxc.OnnxcError, match="--assume=single-precision"):
        compile_for(source, 'types = ["f32"]')


def test_a_test_for_nan_is_not_assumed_away(compile_for):
    source = model("g (float[2] x) => (float[2] y) { n = IsNaN(x) y = Cast <to = 1> (n) }")
    with pytest.raises(onnxc.OnnxcError, match="IsNaN"):
        compile_for(source, 'types = ["f32"]')


def test_a_cast_that_truncates_still_does(compile_for):
    source = model("""g (float[4] x) => (float[4] y) <int64 two = {2}> {
        whole = Cast <to = 7> (x)  twice = Mul(whole, two)  y = Cast <to = 1> (twice) }""")
    for types, left in (('["f32"]', {"float32"}), ('["f32", "i32"]', {"float32", "int32"})):
        result = compile_for(source, f"types = {types}", input_ranges={"x": (-99, 99)})
        assert dtypes(result) == left
        assert_same(source, result, {"x": np.float32([-1.7, -0.2, 0.9, 3.5])})


def test_an_integer_that_wraps_is_refused(compile_for):
    source = model("g (uint8[2] a, uint8[2] b) => (uint8[2] y) { y = Add(a, b) }")
    with pytest.raises(onnxc.OnnxcError, match="no u8"):
        compile_for(source, 'types = ["f32", "i32"]')


@pytest.mark.parametrize("op", ["Min", "Max", "Add"])
def test_a_constant_that_does_not_fit_is_refused(compile_for, op):
    source = model(f"g (int64[2] a) => (int64[2] y) <int64 big = {{5000000000}}> {{ y = {op}(a, big) }}")
    with pytest.raises(onnxc.OnnxcError, match="no i64"):
        compile_for(source, 'types = ["f32", "i32"]', assume="small-integers")


def test_indices_are_narrowed_and_what_onnx_fixes_stays(compile_for):
    source = model("""g (double[5,3] table, int64[2] ids) => (double[2,3] y, int64[2] best) {
        rows = Gather(table, ids)  y = Sqrt(rows)  best = ArgMax <axis = 1, keepdims = 0> (y) }""")
    result = compile_for(source, 'types = ["f32", "i32"]', assume="single-precision")
    assert op_types(result) == ["Gather", "Sqrt", "ArgMax", "Cast"]
    assert_same(source, result, {"table": abs(normal(5, 3, dtype="d")), "ids": np.int64([4, -5])})


WINDOWS = """g (float[n,4,4,6] x) => (float[n,16,6] y)
    <int64[6] split = {-1,2,2,2,2,6}, int64[3] flat = {-1,16,6}, float[2,1,2,1] bias = {1,2,3,4}> {
    tiles = Reshape(x, split)
    moved = Transpose <perm = [0,3,1,4,2,5]> (tiles)
    shifted = Add(moved, bias)
    weights = Softmax <axis = 2> (shifted)
    active = Sigmoid(weights)
    y = Reshape(active, flat) }"""


def test_a_largest_rank(compile_for):
    source = model(WINDOWS)
    result = compile_for(source, "max_rank = 4")
    assert max(len(tensor.shape.dim) for tensor in tensors(result)) <= 4
    assert_same(source, result, {"x": normal(3, 4, 4, 6)})


@pytest.mark.parametrize("seed", range(12))
def test_any_transpose_at_rank_four(compile_for, seed):
    rng = np.random.default_rng(seed)
    dims = rng.integers(1, 4, rng.integers(5, 8)).tolist()
    size, listing = int(np.prod(dims)), ",".join(map(str, dims))
    source = model(f"""g (float[{size}] x) => (float[{size}] y)
        <int64[{len(dims)}] s = {{{listing}}}, int64[1] f = {{-1}}> {{
        a = Reshape(x, s)  b = Transpose <perm = {rng.permutation(len(dims)).tolist()}> (a)  y = Reshape(b, f) }}""")
    result = compile_for(source, "max_rank = 4")
    assert max(len(tensor.shape.dim) for tensor in tensors(result)) <= 4
    assert_same(source, result, {"x": normal(size)})


def test_an_input_of_too_high_a_rank_is_refused(compile_for):
    with pytest.raises(onnxc.OnnxcError, match="rank above 4"):
        compile_for(model("g (float[2,2,2,2,2] x) => (float[2,2,2,2,2] y) { y = Relu(x) }"), "max_rank = 4")


@pytest.mark.parametrize("batch", ["2", "n"])
def test_explicit_broadcasts(compile_for, batch):
    source = model(f"g (float[{batch},1,3] a, float[4,1] b) => (float[{batch},4,3] y) {{ y = Sub(a, b) }}")
    result = compile_for(source, "explicit_broadcasts = true")
    assert op_types(result).count("Expand") == 2
    assert_same(source, result, {"a": normal(2, 1, 3), "b": normal(4, 1)})
