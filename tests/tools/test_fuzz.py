"""A slice of the random models. `python -m tools.fuzz` runs any number."""

import onnx
import pytest

import onnxc
from tools.fuzz.generator import generate
from tools.fuzz.reducer import reduce
from tools.fuzz.trial import Outcome, Pipeline, judge, pipelines, run


@pytest.fixture(scope="module")
def context():
    with onnxc.Context() as context:
        yield context


@pytest.mark.parametrize("seed", range(132))
def test_no_pass_miscompiles(seed, context):
    sample = generate(seed)
    onnx.checker.check_model(sample.model, full_check=True)
    expected = run(sample)
    for pipeline in pipelines(seed, sample.model):
        outcome, detail = judge(context, sample, expected, pipeline)
        assert not outcome.is_fault, f"{pipeline}: {outcome}: {detail}"


def test_a_seed_gives_one_model():
    assert generate(7).model == generate(7).model != generate(8).model


def test_a_wrong_rule_is_caught_and_reduced(tmp_path):
    (tmp_path / "wrong.pat").write_text("rewrite wrong { match Neg(x) => Identity(x) check x: f32[2] }")
    pipeline = Pipeline(["repair", "apply-patterns"])
    with onnxc.Context(patterns=[tmp_path]) as context:
        samples = (generate(seed) for seed in range(200))
        caught = next(s for s in samples if judge(context, s, run(s), pipeline).outcome is Outcome.WRONG)
        small, shorter = reduce(context, caught, pipeline, Outcome.WRONG)
    assert shorter.passes == ["apply-patterns"]
    assert [node.op_type for node in small.model.graph.node] == ["Neg"]
