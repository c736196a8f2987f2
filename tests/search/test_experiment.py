"""Choices that are tried in segments must show the error that the whole model does."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from onnxc.ir import DType
from onnxc.passes.precision.baseline import Baseline
from onnxc.passes.precision.float16.convert_fp16 import ConvertFp16
from onnxc.passes.precision.float16.scheme import Retyping
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.options import Options
from onnxc.pipeline.runners import runner_of
from onnxc.rewrite.casts import Units
from onnxc.runtime.backends.reference import Reference
from onnxc.schema import Registry
from onnxc.search import segments
from onnxc.search.experiment import Experiment, Verdict
from onnxc.serde import lift
from tests.support import model, normal

MODEL = """g (float[n,3] x, float[1] gain, bool flag) => (float[n,3] early, float[m,3] late)
    <float[1] gain = {0.7}, float[3] bias = {0.1, 0.2, 0.3}> {
    third = Constant <value = float {0.333}> ()
    early = Mul(x, gain)
    noise = RandomNormalLike(x)
    a = Add(early, noise)
    both = SequenceConstruct(a, early)
    joined = ConcatFromSequence <axis = 0> (both)
    b = If(flag) <then_branch = t () => (float[m,3] p) { p = Mul(joined, third) },
                  else_branch = e () => (float[m,3] q) { q = Add(joined, bias) }>
    late = Sub(b, bias)
}"""


def float16_experiment(text, *sets):
    registry = Registry()
    compilation = Compilation(lift(model(text), registry), registry, Options())
    units = Units(compilation.model.graph, DType.f32, DType.f16, compilation.infer().constants)
    baseline = Baseline.if_possible(compilation, compilation.model, ConvertFp16(inputs=sets))
    scheme, backend = Retyping(units, registry), partial(runner_of, compilation)
    free = [unit for unit in units if not unit.obstacle]
    return Experiment(compilation.model, baseline.expected, scheme, backend, baseline.judge), free


@pytest.mark.parametrize("kept_bytes", [1 << 20, 0], ids=["values kept", "values computed again"])
def test_segments_give_the_error_of_the_whole(monkeypatch, kept_bytes):
    monkeypatch.setattr(segments, "_FEWEST_NODES", 1)
    monkeypatch.setattr(segments, "_MOST_KEPT_BYTES", kept_bytes)
    sets = {"x": normal(2, 3), "flag": np.array(True)}, {"x": normal(4, 3), "flag": np.array(False), "gain": normal(1)}
    experiment, free = float16_experiment(MODEL, *sets)
    assert len(experiment._segments.nodes) == 6
    for choices in (*([unit] for unit in free), free[1:4]):
        assert 0 < experiment.run(choices, 1, in_segments=True).error == experiment.run(choices, 1).error < 0.01


@pytest.mark.parametrize("in_segments", [False, True])
def test_another_backend_and_metric_serve_the_same_scheme(monkeypatch, in_segments):
    monkeypatch.setattr(segments, "_FEWEST_NODES", 1)
    text = "g (float[1] x) => (float[1] y) { a = Neg(x) b = Add(a, a) y = Abs(b) }"
    usual, free = float16_experiment(text, {"x": np.float32([2049])})  # which float16 holds as 2048
    other = replace(
        usual,
        backend=lambda copy: usual.backend(copy).on(Reference()),
        metric=lambda expected, actual, _: Verdict((expected.outputs[0]["y"] - actual.outputs[0]["y"]).item()),
    )
    assert other.run(free[1:2], 1, in_segments=in_segments).error == 2
