"""The names that a file has without importing them."""

import pytest

import onnxc
from tests.support import model, op_types

RELU = "g (float[2] x) => (float[2] y) { y = Relu(x) }"


def applied(write, rules, opset=18):
    return op_types(onnxc.optimize(model(RELU, opset), ["apply-patterns"], patterns=[write("rules.pat", rules)]))


@pytest.mark.parametrize(
    ("key", "opset", "has"),
    [("Gelu", 20, True), ("Gelu", 19, False), ("com.microsoft.BiasGelu", 13, True), ("com.example.None", 18, False)],
)
def test_has_op_takes_any_domain(write, key, opset, has):
    rules = f'rewrite r {{\n match Relu(x)\n require has_op("{key}")\n => Max(x, 0.0)\n}}'
    assert applied(write, rules, opset) == ["Max" if has else "Relu"]


@pytest.mark.parametrize(
    "own", ["define widened(x) {\n => Abs(x)\n}", "from mine import widened"], ids=["definition", "import"]
)
def test_a_files_own_name_wins(write, own):
    write("mine.py", "from onnxc.extend import builds\nwidened = builds(lambda build, x: build.op('Abs', x))")
    assert applied(write, f"{own}\nrewrite r {{\n match Relu(x)\n => widened(x)\n}}") == ["Abs"]


def test_a_variable_may_have_a_prelude_name(write):
    assert applied(write, "rewrite r {\n match Relu(take)\n let iota = Neg(take)\n => Abs(iota)\n}") == ["Neg", "Abs"]
