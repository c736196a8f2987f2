import json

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
        return onnxc.compile_file(path, path, passes, **options), onnx.load(path)

    return compile_


def feed(batch):
    return {"q": normal(batch, 2, 3, 4), "k": normal(batch, 2, 4, 5), "v": normal(batch, 2, 5, 4)}


def test_the_report_and_one_note_give_what_was_used(compiled):
    report, result = compiled(GUARDED, werror=True)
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
        ("none", False, False),
        ("none,nonempty", True, False),
        (["nonempty", "none"], True, False),
        ("right-padded", True, True),
    ],
)
def test_a_list_adds_to_the_defaults_unless_it_says_none(compiled, assume, plain, guarded):
    assert ["Attention" in op_types(compiled(proto, assume=assume)[1]) for proto in (PLAIN, GUARDED)] == [
        plain,
        guarded,
    ]


def test_with_none_an_empty_batch_and_cleared_nan_survive(compiled):
    report, result = compiled(GUARDED, assume="none")
    assert report.assumptions == {} and report.diagnostics == []
    assert run(result, feed(0))[0].shape == (0, 2, 3, 4)
    np.testing.assert_array_equal(run(result, feed(1) | {"q": np.full((1, 2, 3, 4), np.nan, "f")})[0], 0)


def test_fixed_dims_need_no_assumption(compiled):
    report, result = compiled(PLAIN, "infer-shapes,simplify", dims={"b": 2})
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
    report, result = compiled(proto, "apply-patterns", patterns=[rules])
    assert ("Neg" not in op_types(result), list(report.assumptions)) == (holds, ["nonempty"] * holds)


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
    write("onnxc.toml", '[pipelines.safe]\nassume = ["none"]')
    said = [
        onnxc_command("opt", "m.onnx", "-o", "o.onnx", *flags) for flags in ([], ["--assume=none"], ["--pipeline=safe"])
    ]
    assert [(status, "note[assumed]" in errors) for status, _, errors in said] == [(0, True), (0, False), (0, False)]
