import numpy as np

import onnxc
from tests import support


def compiled(write, graph, condition):
    write("npu.pat", f"illegal it {{ {condition} }}")
    return onnxc.optimize(support.model(graph), target=write("npu.toml", 'format = 1\nrules = ["npu.pat"]'))


def test_an_attribute_at_its_default_is_left_out(write):
    graph = "g (float[2,3] x) => (float[2,3] y) { y = Selu<alpha=2.0, gamma=1.05070102214813232421875>(x) }"
    result = compiled(write, graph, 'match y = Selu(x, **_) when spells_a_default(y) => refuse("no")')
    assert [attribute.name for node in result.graph.node for attribute in node.attribute] == ["alpha"]


NO_CONSTANT_OUTPUT = 'match y = Constant(**_) when is_output(y) => refuse("no")'


def test_a_constant_output_is_computed_from_an_input_whatever_that_holds(write):
    result = compiled(write, "g (float[2,3] x) => (int64[2] y) { y = Shape(x) }", NO_CONSTANT_OUTPUT)
    assert any("x" in node.input for node in result.graph.node)
    for filling in (np.nan, np.inf, 1):
        assert support.run(result, {"x": np.full((2, 3), filling, np.float32)})[0].tolist() == [2, 3]


def test_a_constant_output_that_float32_would_round_stays_exact(write):
    graph = "g (float[2] x) => (int64[1] y) { y = Constant<value=int64[1] {16777217}>() }"
    result = compiled(write, graph, NO_CONSTANT_OUTPUT)
    assert support.run(result, {"x": support.normal(2)})[0].tolist() == [16777217]
