"""A stretch that is tried in stages must show the error that the whole model does."""

import numpy as np
import pytest

from onnxc.ir import DType
from onnxc.passes.fp16 import stages
from onnxc.passes.fp16.convert_fp16 import ConvertFp16
from onnxc.passes.fp16.trials import Trials
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.options import Options
from onnxc.rewrite.casts import Units
from onnxc.schema import Registry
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


@pytest.mark.parametrize("kept_bytes", [1 << 20, 0], ids=["values kept", "values computed again"])
def test_stages_give_the_error_of_the_whole(monkeypatch, kept_bytes):
    monkeypatch.setattr(stages, "_FEWEST_NODES", 1)
    monkeypatch.setattr(stages, "_MOST_KEPT_BYTES", kept_bytes)
    registry = Registry()
    compilation = Compilation(lift(model(MODEL), registry), registry, Options())
    units = Units(compilation.model.graph, DType.f32, DType.f16, compilation.infer().constants)
    sets = {"x": normal(2, 3), "flag": np.array(True)}, {"x": normal(4, 3), "flag": np.array(False), "gain": normal(1)}
    trials = Trials.if_possible(compilation, compilation.model, ConvertFp16(inputs=sets))
    assert len(trials._stages.runs) == 6
    free = [unit for unit in units if not unit.obstacle]
    for stretch in (*({unit} for unit in free), set(free[1:4])):
        assert 0 < trials.error_of_stretch(units, stretch, 1) == trials.error_with(units, stretch, 1) < 0.01
