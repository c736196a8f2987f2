import numpy as np

from onnxc.passes.inline_functions import InlineFunctions
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.options import Options
from onnxc.pipeline.runners import runner_of
from onnxc.schema import Registry
from onnxc.serde import lift, lower
from tests.support import model

MODEL = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
    t = Add(x, w)
    y = local.Leak <slope = 0.5> (t)
}
<domain: "local", opset_import: ["" : 18]>
Leak <slope> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }"""


def compilation():
    registry = Registry()
    return Compilation(lift(model(MODEL, opset=18, local=1), registry), registry, Options())


def test_editing_a_fork_leaves_the_original_as_it_was():
    original = compilation()
    before = lower(original.model)
    InlineFunctions().run(fork := original.fork())
    assert [node.op.key for node in fork.model.walk()] == ["Add", "LeakyRelu"]
    assert runner_of(fork).run({"x": np.float32([-5, 1])})["y"].tolist() == [-2, 3]
    assert lower(original.model) == before
    assert original.rewriter.changes == []


def test_a_fork_keeps_the_goals_unless_it_has_other_options():
    original = compilation()
    original.ahead = [Goal({"": 13})]
    assert original.fork().opsets_ahead == {"": 13}
    assert original.fork(options=Options()).opsets_ahead == {}
