"""A slice of the random models, and the faults that the fuzzer must notice. `python -m tools.fuzz` runs any number."""

from functools import partialmethod

import numpy as np
import onnx
import pytest

import onnxc
from tests.support import model, normal
from tools.fuzz import edits
from tools.fuzz.generator import generate
from tools.fuzz.oracle import Oracle, Session
from tools.fuzz.pipelines import Pipeline, pipelines
from tools.fuzz.reducer import reduce
from tools.fuzz.sample import Ledger, Run, Sample
from tools.fuzz.traced import trace
from tools.fuzz.trial import Verdict, judge
from tools.fuzz.undefined import breaks_the_standard
from tools.fuzz.workers import results_of


def test_no_pass_miscompiles():
    results = dict(results_of(range(80), 1, None))
    assert [(seed, *trial) for seed, trials in results.items() for trial in trials if trial[1].is_fault] == []
    assert len(results) == 80 and sum(map(bool, results.values())) >= 78


def test_a_seed_gives_one_model_and_its_pipelines():
    assert generate(7).model == generate(7).model != generate(8).model
    assert str(pipelines(7, generate(7))) == str(pipelines(7, generate(7)))


def test_a_wrong_rule_is_caught_and_reduced(write):
    rules = write("wrong.pat", "rewrite wrong { match Neg(x) => Identity(x) check x: f32[2] }")
    pipeline = Pipeline(["repair", "apply-patterns"])
    with onnxc.Context(patterns=[rules]) as context:
        samples = (s for s in map(generate, range(200)) if any(node.op_type == "Neg" for node in s.model.graph.node))
        trials = ((sample, judge(context, Oracle(sample), pipeline)) for sample in samples)
        caught, fault = next(trial for trial in trials if trial[1].verdict is Verdict.WRONG)
        small, shorter = reduce(context, caught, pipeline, fault)
    assert shorter.passes == ["apply-patterns"]
    assert [node.op_type for node in small.model.graph.node] == ["Neg"]


@pytest.fixture
def verdict(write):
    """Of one rule on one model, whose values are all float32."""

    def judged(text, rule, feed, breaks=(), opset=18, steady=(), **options):
        proto = model(text, opset, 11)
        names = [*feed, *(name for node in proto.graph.node for name in node.output)]
        ledger = Ledger(dict.fromkeys(names, onnx.TensorProto.FLOAT), steady=set(steady))
        sample = Sample(proto, [Run("special", feed, frozenset(breaks))], ledger)
        with onnxc.Context(patterns=[write("r.pat", f"rewrite r {{ {rule} check x: f32[2] }}")]) as context:
            return judge(context, Oracle(sample), Pipeline(["apply-patterns"], options)).verdict

    return judged


@pytest.mark.parametrize("opset", [18, 22])
def test_a_large_element_hides_no_error_and_cancellation_is_no_error(verdict, opset):
    text = "g (float[2] x, float[2] m) => (float[2] y) { s = Add(x, m) y = Sub(s, m) }"
    feed = {"x": np.float32([0.3, 1e-3]), "m": np.float32([1e6, 0])}
    assert verdict(text, "match Sub(Add(x, m), m) => x", feed, opset=opset) is Verdict.AGREES
    assert verdict(text, "match Sub(Add(x, m), m) => Mul(x, 1.001)", feed, opset=opset) is Verdict.WRONG


def test_a_result_that_does_not_load_is_a_fault(verdict):
    text, feed = "g (float[2] x) => (float[2] y) { y = Neg(x) }", {"x": normal(2)}
    assert verdict(text, "match Neg(x) => Cast(Mul(Cast(x, to=bf16), -1.0), to=f32)", feed) is Verdict.INVALID


@pytest.mark.parametrize(
    ("guard", "result", "expected"),
    [
        ("require nonempty(x)", "GlobalAveragePool(x)", Verdict.EXCUSED),
        ("", "GlobalAveragePool(x)", Verdict.INVALID),
        ("require nonempty(x)", "ReduceMax(x, axes=[2])", Verdict.WRONG),
    ],
)
def test_an_empty_input_is_excused_only_if_assumed_reported_and_loud(verdict, guard, result, expected):
    text = "g (float[1,2,n] x) => (float[1,2,1] y) <int64[1] a = {2}> { y = ReduceMean(x, a) }"
    rule = f"match ReduceMean(x, axes=[2]) {guard} => {result}"
    assert verdict(text, rule, {"x": normal(1, 2, 0)}, ["nonempty"], assume=["nonempty"]) is expected


def test_an_assumption_that_the_pipeline_did_not_make_excuses_nothing(verdict, monkeypatch):
    compile_file = onnxc.Context.compile_file
    monkeypatch.setattr(onnxc.Context, "compile_file", partialmethod(compile_file, assume=["nonempty"]))
    text = "g (float[1,2,n] x) => (float[1,2,1] y) <int64[1] a = {2}> { y = ReduceMean(x, a) }"
    rule = "match ReduceMean(x, axes=[2]) require nonempty(x) => GlobalAveragePool(x)"
    assert verdict(text, rule, {"x": normal(1, 2, 0)}, ["nonempty"]) is Verdict.INVALID


def test_a_nan_may_go_but_not_come(verdict):
    feed = {"x": np.float32([np.nan, 1])}
    text = "g (float[2] x) => (float[2] y) { y = Sub(x, x) }"
    assert verdict(text, "match Sub(x, x) => ConstantOfShape(Shape(x))", feed) is Verdict.AGREES
    text = "g (float[2] x) => (float[2] y) <float z = {0}> { c = IsNaN(x) y = Where(c, z, x) }"
    assert verdict(text, "match Where(IsNaN(x), _, x) => Identity(x)", feed) is Verdict.WRONG


@pytest.mark.parametrize("seed", range(30))
def test_a_network_traced_at_a_larger_batch_gives_each_sample_the_same(seed):
    single, batched = trace(seed, 1, 9), trace(seed, 3, 9)
    feed = batched.feeds[0]
    last = Session(single.model).run({name: data[2:] if data.ndim else data for name, data in feed.items()})
    for whole, part in zip(Session(batched.model).run(feed), last, strict=True):
        np.testing.assert_allclose(whole[2:], part, atol=1e-5)


def _edited(context, sample, options):
    return judge(context, Oracle(sample), Pipeline([], options)).verdict


def test_a_freed_dim_is_judged_by_the_network_traced_at_other_sizes():
    def traced(batch, length):
        """Its scale has the batch folded in, unless that is 1."""
        batch = batch or 1
        text = f"g (float[{batch},7] x) => (float[{batch},7] y) <float c = {{{2 * batch}}}> {{ y = Mul(x, c) }}"
        return Sample(model(text, 18, 10), [Run("tame", {"x": normal(batch, 7)})], Ledger(), traced)

    with onnxc.Context() as context:
        assert _edited(context, traced(1, 7), {"input_shapes": {"x": [1, 7]}}) is Verdict.AGREES
        assert _edited(context, traced(1, 7), {"input_shapes": {"x": ["batch", 7]}}) is Verdict.WRONG


@pytest.mark.parametrize(
    ("options", "done_instead"),
    [
        ({"fixed_inputs": {"k": np.float32([3])}}, {"fixed_inputs": {"k": np.float32([4])}}),
        ({"extract_to": ["t"]}, {"extract_to": ["y"]}),
        ({"channels_last": ["x"], "io_types": {"x": "f64"}}, {"io_types": {"x": "f64"}}),
        ({"channels_last": ["y"], "io_types": {"y": "f16"}}, {"channels_last": ["y"]}),
        ({"pins": {"n": 2}}, {"pins": {"n": 1}}),
    ],
)
def test_an_edit_is_judged_by_what_was_asked(options, done_instead, monkeypatch):
    proto = model("g (float[n,2,2] x, float[1] k) => (float[n,2,2] y) { t = Mul(x, k) y = Neg(t) }", 18, 10)
    runs = [Run("tame", {"x": normal(n, 2, 2), "k": np.float32([2])}) for n in (2, 3)]
    sample, compile_file = Sample(proto, runs, Ledger()), onnxc.Context.compile_file
    with onnxc.Context() as context:
        assert _edited(context, sample, options) is Verdict.AGREES
        monkeypatch.setattr(onnxc.Context, "compile_file", lambda *args, **_: compile_file(*args, **done_instead))
        assert _edited(context, sample, options).is_fault


def test_a_narrower_input_is_judged_only_on_what_it_can_hold():
    proto = model("g (int64[1] x) => (int64[1] y) { y = Neg(x) }", 18, 10)
    small = Run("special", {"x": np.int64([-1])})
    sample = Sample(proto, [small, small._replace(feed={"x": np.int64([2**40])})], Ledger())
    assert [truth.runs for truth in edits.truths(sample, {"io_types": {"x": "i32"}})] == [[small]]


@pytest.mark.parametrize(("fill", "expected"), [(-1e29, Verdict.AGREES), (-1e31, Verdict.WRONG)])
def test_attention_is_judged_with_cudas_masking_too(verdict, fill, expected):
    text = """g (float[1,1,2,2] x, float[2,2] m) => (float[1,1,2,2] y) {
        t = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, t) a = Add(s, m) p = Softmax(a) y = MatMul(p, x) }"""
    rule = "match MatMul(Softmax(Add(MatMul(x, Transpose(x, perm=_)), m)), x) => Attention(x, x, x, m, scale=1.0)"
    feed = {"x": normal(1, 1, 2, 2), "m": np.full((2, 2), fill, np.float32)}
    assert verdict(text, rule, feed, opset=23, steady=["m", "a"]) is expected


@pytest.mark.parametrize(("target", "expected"), [([0, -1], True), ([0, 3], False)])
def test_a_reshape_to_both_0_and_minus_1_is_forbidden(target, expected):
    proto = model("g (float[n,1] x, int64[2] s) => (float[?,?] y) { y = Reshape<allowzero=1>(x, s) }", 18, 10)
    assert breaks_the_standard(proto, {"x": normal(0, 1), "s": np.int64(target)}) is expected
