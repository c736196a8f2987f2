import onnx
import pytest

import onnxc
from onnxc.runtime.backends.base import RunError
from onnxc.schema import Registry
from onnxc.testing.probe.draw import Traits
from onnxc.testing.probe.groups import GROUPS
from onnxc.testing.probe.groups.sketch import Sketch
from onnxc.testing.probe.groups.survey import features_of, survey_group
from onnxc.testing.probe.judge import Journal, Judge
from onnxc.testing.probe.probe import Measurement
from onnxc.testing.probe.writer import conditions_text, group_conditions
from tests import support

REGISTRY = Registry()


@pytest.mark.parametrize("name", GROUPS)
def test_every_case_is_valid_and_matches_the_pattern_of_its_group(name):
    group, rows = GROUPS[name], []
    features = features_of(group, REGISTRY)
    for case in group.cases:
        sketch = Sketch(Traits(21, 10), REGISTRY)
        sample = sketch.sample([group.make(sketch, **case)])
        onnx.checker.check_model(sample.case.model, full_check=True)
        rows.append(features.values(features.site(sample.case.model)))
    assert not any(value is None for row in rows for value in row)


class Faulty:
    """It fuses a MatMul with a bias of three axes wrongly, and has no PRelu."""

    def run(self, model, feeds):
        ops, results = support.op_types(model), support.run(model, feeds)
        if "PRelu" in ops:
            raise RunError("no such layer")
        is_fused = ops == ["MatMul", "Add"] and any(len(weight.dims) == 3 for weight in model.graph.initializer)
        return [result + is_fused for result in results]


def surveyed(name, folder):
    return survey_group(GROUPS[name], Traits(18, 8), Judge(Faulty(), Journal(folder / "runs", {}), 1e-3), REGISTRY)


def test_a_group_is_not_blamed_for_a_node_that_fails_alone(tmp_path):
    assert surveyed("a_prelu_behind_a_conv", tmp_path).limits == []


def test_a_fault_of_a_group_becomes_a_rule_by_which_it_is_avoided(tmp_path):
    finding = surveyed("the_bias_of_a_product", tmp_path)
    assert finding.limits == [("rank(c) > 2", "wrong")]
    rules = group_conditions(Measurement(Traits(18, 8), 8, False, False, [], [finding], 0), REGISTRY)
    (tmp_path / "npu.pat").write_text(conditions_text({}, rules))
    (tmp_path / "npu.toml").write_text('format = 1\nrules = ["npu.pat"]')
    source = support.model("""g (float[1,2,2] x) => (float[1,2,2] y)
      <float[2,2] w = {1, 2, 3, 4}, float[1,1,2] b = {5, 6}> { p = MatMul(x, w)  y = Add(p, b) }""")
    result, feeds = onnxc.optimize(source, target=tmp_path / "npu.toml"), {"x": support.normal(1, 2, 2)}
    assert Faulty().run(result, feeds)[0] == pytest.approx(support.run(source, feeds)[0])
