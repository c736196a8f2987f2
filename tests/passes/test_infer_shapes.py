import onnx
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, run


def inferred(text, tmp_path, **options):
    """The dims that the result records, and the notes."""
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model(text, com_example=1), source)
    report = onnxc.compile_file(
        source, target, passes=["set-shapes"] * ("pins" in options) + ["infer-shapes"], **options
    )
    onnx.checker.check_model(result := onnx.load(target), full_check=True)
    infos = (*result.graph.input, *result.graph.value_info, *result.graph.output)
    dims = {i.name: [d.dim_param or d.dim_value for d in i.type.tensor_type.shape.dim] for i in infos}
    return dims, [note for note in report.diagnostics if note.code.startswith("shape-")]


def test_stale_shapes_are_replaced_and_the_model_still_runs():
    proto = model("g (float[n,2] x) => (float[1,4] y) <float[1,2] a> { a = Neg(x) y = Concat <axis = 1> (a, a) }")
    result = onnxc.optimize(proto, passes=["infer-shapes"])
    x = normal(3, 2)
    assert_computes(result, {"x": x}, [-x[:, [0, 1, 0, 1]]])
    assert result.graph.value_info[0].type.tensor_type.shape.dim[0].dim_param == "n"
    assert onnxc.optimize(result, passes=["infer-shapes"]) == result


def test_dims_are_pinned_also_within_compound_and_nameless_dims(tmp_path):
    text = """g (float[past,?] k, float[seq,?] x, float["past + seq"] mask) => (float[?,?] y) {
        y = Concat <axis = 0> (k, x) }"""
    dims, _ = inferred(text, tmp_path, pins={"past": 3, "seq": 1, "x_dim1": 8})
    assert dims == {"k": [3, 0], "x": [1, 8], "mask": [4], "y": [4, 8]}


def test_the_size_of_a_dim_in_test_runs_is_not_written_to_the_model():
    proto = model("g (float[n] x) => (float[n] y) { y = Neg(x) }")
    results = [onnxc.optimize(proto, dims={"n": 3}, verify=verify) for verify in (False, True)]
    assert results == [onnxc.optimize(proto)] * 2


@pytest.mark.parametrize(
    "options",
    [{"pins": {"n": 10**20}}, {"pins": f"n={2**63}"}, {"dims": f"n={10**20}"}, {"input_shapes": f"x:{10**20}"}],
)
def test_a_size_beyond_int64_is_refused(options):
    with pytest.raises(onnxc.OnnxcError, match="too large"):
        onnxc.optimize(model("g (float[n] x) => (float[n] y) { y = Neg(x) }"), **options)


def test_pinning_an_unknown_dim_is_refused(tmp_path):
    with pytest.raises(onnxc.OnnxcError, match="did you mean 'batch'") as error:
        inferred("g (float[batch] x) => (float[?] y) { y = Neg(x) }", tmp_path, pins={"bach": 1})
    assert codes(error) == ["unknown-dim"]


def test_pinning_can_expose_a_contradiction(tmp_path):
    with pytest.raises(onnxc.OnnxcError, match=r"shape-mismatch.*\[3\] and \[4\]"):
        inferred("g (float[n] x, float[4] z) => (float[?] y) { y = Add(x, z) }", tmp_path, pins={"n": 3})


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("NonZero(x)", "depends on the data"),
        ("Reshape(x, t)", "the elements of 't'"),
        ("com.example.F(x)", "has no shape rule"),
    ],
)
def test_it_says_where_it_first_lost_track(tmp_path, call, reason):
    text = f"g (int64[n,2] x, int64[2] t) => (int64[rows,columns] y) {{ a = Neg(x) b = {call} y = Neg(b) }}"
    dims, (note,) = inferred(text, tmp_path)
    assert note.code == "shape-unknown" and "%b" in note.path
    assert "2 of 3 values" in note.message and reason in note.message
    assert dims["y"][1] == "columns"


def test_it_continues_from_the_recorded_shape_of_a_custom_op(tmp_path):
    text = "g (float[n] x) => (float[?,?] y) <float[n,5] a> { a = com.example.F(x) y = Transpose(a) }"
    dims, notes = inferred(text, tmp_path)
    assert dims["y"] == [5, "n"] and [note.code for note in notes] == ["shape-trusted"]


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_an_output_that_reuses_a_name_gets_its_true_dim(precision):
    text = """g (float[n,4] x) => (float[n,4] y, int64[1,n] found) <float[n,4] twice, int64[1] last = {1}> {
        same = Identity(x) a = Tanh(same) b = Sigmoid(a) twice = Concat<axis=0>(b, b) c = Tanh(twice) y = Sigmoid(c)
        flat = ReduceSum<keepdims=0>(x, last) found = NonZero(flat) }"""
    result = onnxc.optimize(model(text), precision=precision)
    infos = (*result.graph.output, *result.graph.value_info)
    names = {info.name: [dim.dim_param for dim in info.type.tensor_type.shape.dim] for info in infos}
    assert (names["y"], names["found"]) == (["2*n", ""], ["", "n"])
    assert names.get("twice", ["2*n"])[0] == "2*n"
    assert run(result, {"x": normal(3, 4)})[0].shape == (6, 4)
