import pytest

import onnxc
from onnxc.pipeline.edit_verification import EditCheck
from onnxc.pipeline.interface_edits import BatchEdit, InterfaceEdit
from onnxc.runtime.inputs.sets import InputSets
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.support import codes, model, normal

CHAOS = """g (float[{n},8] x) => (float[{n},16] y) <float a = {{3001.7}}, float b = {{7.3}}, float k = {{{k}}}> {{
    p = Mul(x, {0}) q = Mul(p, {1}) wave = Sin(q) calm = Mul(x, k) y = Concat<axis = 1>(wave, calm) }}"""
EDITS = [InterfaceEdit(), InterfaceEdit(batch=BatchEdit(old=40, new=None, inputs={"x": (0, 1)}, outputs={"y": (0, 1)}))]


def doubts(edit, k):
    registry = Registry()
    texts = CHAOS.format("a", "b", n=40, k=1.0), CHAOS.format("b", "a", n="n", k=k)
    check = EditCheck(edit, *(Runner(lift(model(text), registry), registry) for text in texts), (), None)
    check.through(InputSets([{"x": normal(40, 8)}]))
    return [found.code for found in check.doubts]


@pytest.mark.parametrize("edit", EDITS)
def test_the_old_models_noise_excuses_another_rounding(edit):
    assert doubts(edit, 1.0) == ["too-noisy"]


@pytest.mark.parametrize("edit", EDITS)
def test_noise_does_not_excuse_an_error_beside_it(edit):
    with pytest.raises(onnxc.OnnxcError) as error:
        doubts(edit, 1.02)
    assert codes(error) == ["mismatch"]
