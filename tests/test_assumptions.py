import json
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.extend import rule
from tests.support import codes, model, normal, op_types, run

ATTENTION = """g (float[b,2,3,4] q, float[b,2,4,5] k, float[b,2,5,4] v) => (float[b,2,3,4] y) <float zero = {{0}}> {{
    s = MatMul(q, k) p = Softmax(s) {} y = MatMul(w, v) }}"""
PLAIN = model(ATTENTION.format("w = Identity(p)"), 23, 11)
GUARDED = model(ATTENTION.format("n = IsNaN(p) w = Where(n, zero, p)"), 23, 11)
NEG = model("g (float[n] x) => (float[n] y) { y = Neg(x) }")


@pytest.fixture
def compiled(write):
    def compile_(proto, passes="simplify", **options):
        path = write("model.onnx", proto)
        return onnxc.compile_file(path, path, passes, disabled_rules="fragile_attention", **options), onnx.load(path)

    return compile_


def feed(batch):
    return {"q": normal(batch, 2, 3, 4), "k": normal(batch, 2, 4, 5), "v": normal(batch, 2, 5, 4)}


def test_the_report_and_one_note_give_what_was_used(compiled):
    report, result = compiled(GUARDED, werror=True, assume="nonempty,finite-scores,right-padded")
    assert "Attention" in op_types(result)
    assert report.assumptions == {"finite-scores": ["g/%w (Where@16)"], "nonempty": ["g/%y (MatMul@13)"]}
    (note,) = [each for each in report.diagnostics if each.code == "assumed"]
    assert "(nonempty, 1 place)" in note.message and "finite-scores" in note.message
    assert onnxc.Report.from_json(report.to_json()) == report


def test_a_report_without_assumptions_opens():
    document = json.loads(onnxc.Report().to_json())
    del document["assumptions"]
    assert onnxc.Report.from_json(json.dumps(document)).assumptions == {}


@pytest.mark.parametrize(
    ("assume", "plain", "guarded"),
    [
        ((), False, False),
        ("nonempty", True, False),
        (["nonempty", "none"], True, False),
        ("nonempty,finite-scores", True, True),
    ],
)
def test_only_what_is_listed_is_assumed(compiled, assume, plain, guarded):
    fused = ["Attention" in op_types(compiled(proto, assume=assume)[1]) for proto in (PLAIN, GUARDED)]
    assert fused == [plain, guarded]


def test_no_built_in_target_assumes_anything():
    files = Path(__file__).parents[1].glob("dialects/targets/**/*.toml")
    assert [file.name for file in files if "assume" in tomllib.loads(file.read_text())] == []


def test_by_default_an_empty_batch_and_cleared_nan_survive_and_a_note_names_the_flag(compiled):
    report, result = compiled(GUARDED)
    (note,) = report.diagnostics
    assert report.assumptions == {} and note.remedy.startswith("give --assume=nonempty,finite-scores if")
    assert run(result, feed(0))[0].shape == (0, 2, 3, 4)
    np.testing.assert_array_equal(run(result, feed(1) | {"q": np.full((1, 2, 3, 4), np.nan, "f")})[0], 0)


def test_fixed_dims_need_no_assumption(compiled):
    report, result = compiled(PLAIN, "set-shapes,simplify", pins={"b": 2})
    assert "Attention" in op_types(result) and report.assumptions == {}


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        ("t = Concat<axis=0>(past, x)", True),
        ("t = Concat<axis=0>(x, x)", False),
        ("u = Concat<axis=0>(past, x) t = Abs(past)", False),
        ("u = Concat<axis=0>(past, x) t = Abs(x)", True),
        ("t = Slice(x, one, far)", False),
        ("u = NonZero(x) v = Squeeze(u, zero) t = Gather(x, v)", False),
    ],
)
def test_nonempty_speaks_only_of_inputs_that_are_no_cache(compiled, write, body, holds):
    proto = model(f"""g (float[p] past, float[n] x) => (float[?] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] far = {{99}}> {{ {body} y = Neg(t) }}""")
    rules = write("r.pat", "rewrite r { match Neg(x) require nonempty(x) => Mul(x, -1.0) check x: f32[2] }")
    report, result = compiled(proto, "apply-patterns", patterns=[rules], assume="nonempty")
    assert ("Neg" not in op_types(result), list(report.assumptions)) == (holds, ["nonempty"] * holds)


@pytest.mark.parametrize(
    ("use", "is_proved"),
    [
        ("z = Reshape(x, heads)", True),
        ("z = Reshape(x, spelt)", False),
        ("z = Reshape(x, heads)  unread = Reshape(x, spelt)", True),
        ("unread = Reshape(x, heads)  z = Abs(x)", False),
        ("z = Gather(x, first)", True),
        ("z = Gather<axis=1>(x, first)", False),
        ("t = Transpose<perm=[1,2,0]>(x)  z = GlobalAveragePool(t)", True),
        ("z = GlobalAveragePool(x)", False),
        ("t = Transpose<perm=[1,2,0]>(x)  z = Conv<pads=[1,1]>(t, w)", True),
        ("t = Transpose<perm=[1,2,0]>(x)  z = Conv<pads=[2,2]>(t, w)", False),
        ("z = Attention<q_num_heads=2, kv_num_heads=2>(x, x, x)", True),
    ],
)
def test_a_dim_is_not_empty_if_the_model_would_fail(compiled, write, use, is_proved):
    text = f"""g (float[n,2,4] x) => (float[n,2,4] y, float z) <int64[3] heads = {{0,-1,2}}, int64[3] spelt = {{0,4,2}},
        int64 first = {{0}}, float[1,4,3] w = {{1,2,3,4,5,6,7,8,9,8,7,6}}> {{ y = Neg(x)  {use} }}"""
    proto = model(text, 23, 11)
    proto.graph.output[1].type.tensor_type.ClearField("shape")
    rules = write("r.pat", "rewrite r { match Neg(x) require nonempty(x) => Mul(x, -1.0) check x: f32[2] }")
    assert ("Neg" not in op_types(compiled(proto, "repair,apply-patterns", patterns=[rules])[1])) == is_proved
    if is_proved:
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            run(proto, {"x": normal(0, 2, 4)})


@pytest.mark.parametrize(
    ("projections", "is_dropped"),
    [
        ("q = MatMul(x, w)  k = MatMul(x, w)  v = MatMul(x, w)", True),
        ("all = MatMul(x, packed)  q, k, v = Split<axis=-1, num_outputs=3>(all)", True),
        ("q = MatMul(other, w)  k = MatMul(x, w)  v = MatMul(x, w)", False),
        ("e = Gather(w, ids)  q = MatMul(e, w)  k = MatMul(x, w)  v = MatMul(x, w)", True),
        ("t = MatMul(x, w)  q = Sqrt(t)  k = MatMul(x, w)  v = MatMul(x, w)", False),
        ("all = MatMul(long, w)  q, k, v = Split<axis=1, num_outputs=3>(all)", False),
    ],
)
def test_a_guard_goes_only_where_a_nan_would_reach_the_result_anyway(compiled, projections, is_dropped):
    proto = model(f"""g (float[1,3,4] x, float[1,3,4] other, float[1,9,4] long, int64[1,3] ids) => (float[1,3,4] y)
        <float zero = {{0}}> {{ {projections}  kt = Transpose<perm=[0,2,1]>(k)  s = MatMul(q, kt)  p = Softmax(s)
        bad = IsNaN(p)  clean = Where(bad, zero, p)  y = MatMul(clean, v) }}""")
    weights = {"w": normal(4, 4), "packed": normal(4, 12)}
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(data, name) for name, data in weights.items())
    _, result = compiled(proto)
    assert ("IsNaN" not in op_types(result)) == is_dropped
    clean = {"x": normal(1, 3, 4), "other": normal(1, 3, 4), "long": normal(1, 9, 4), "ids": np.array([[0, 1, 2]])}
    for name in ("x", "other", "long"):
        feeds = clean | {name: np.where(np.arange(4) == 1, np.nan, clean[name]).astype("f")}
        feeds[name][:, 1:] = clean[name][:, 1:]
        np.testing.assert_allclose(run(result, feeds)[0], run(proto, feeds)[0], atol=1e-5)


@pytest.mark.parametrize("kind", ["rewrite", "adapt"])
@pytest.mark.parametrize(("op", "commits"), [("Abs", True), ("Not", False)])
def test_only_a_plan_that_is_committed_counts(compiled, kind, op, commits):
    @rule("Neg", kind=kind)
    def assuming(node, build):
        return build.op(op, node.operands[0]) if build.assume("unmasked-rows") else None

    passes = "apply-patterns" if kind == "rewrite" else "decompose{without-ops=Neg}"
    assert compiled(NEG, passes, patterns=[assuming])[0].assumptions == {}
    report, result = compiled(NEG, passes, patterns=[assuming], assume="unmasked-rows")
    assert ("Abs" in op_types(result), list(report.assumptions)) == (commits, ["unmasked-rows"] * commits)


def test_an_unknown_name_gets_a_suggestion(write):
    with pytest.raises(onnxc.OnnxcError, match="did you mean 'nonempty'") as error:
        onnxc.optimize(NEG, assume="non-empty")
    assert codes(error) == ["bad-option"]
    rules = write("r.pat", 'rewrite r { match Neg(x) require assume("finite") => Abs(x) check x: f32[2] }')
    with pytest.raises(onnxc.OnnxcError, match="no assumption 'finite'"):
        onnxc.optimize(NEG, "apply-patterns", patterns=[rules])


def test_the_flag_and_the_pipeline_key(onnxc_command, write):
    write("m.onnx", PLAIN)
    write("onnxc.toml", '[pipelines.bold]\nassume = ["nonempty"]')
    said = [
        onnxc_command("opt", "m.onnx", "-o", "o.onnx", "--opset=23", *flags)
        for flags in ([], ["--assume=nonempty"], ["--pipeline=bold"])
    ]
    assert [(status, "note[assumed]" in errors) for status, _, errors in said] == [(0, False), (0, True), (0, True)]
