import numpy as np
import pytest

import onnxc
from tests.support import assert_computes, codes, model, normal, op_types

HEADER = '<domain: "local", opset_import: ["" : 18, "local" : 1]{}>'
X = normal(2, 3)


def with_functions(body, *functions):
    graph = f"g (float[2,3] x, bool c) => (float[2,3] y) <float half = {{0.5}}> {{ {body} }}"
    return model("\n".join([graph, *(f if f[0] == "<" else HEADER.format("") + f for f in functions)]), 18, 10, local=1)


def assert_inlines_to(proto, expected):
    result = onnxc.optimize(proto, ["inline-functions"])
    assert not result.functions
    assert [entry.domain for entry in result.opset_import] == [""]
    assert_computes(result, {"x": X, "c": np.array(True)}, [expected])


def test_attribute_references_defaults_and_absent_ones():
    proto = with_functions(
        "a = local.Outer <k = 3.0> (x) b = local.Inner(x) d = local.Bare(x) y = Sum(a, b, d)",
        "Outer <k> (v) => (r) { r = local.Inner <slope: float = @k> (v) }",
        "Inner <slope: float = 2.0> (v) => (r) { r = LeakyRelu <alpha: float = @slope> (v) }",
        "Bare <slope> (v) => (r) { r = LeakyRelu <alpha: float = @slope> (v) }",
    )
    assert_inlines_to(proto, np.where(X > 0, 3 * X, (3 + 2 + 0.01) * X))


def test_overloads_and_omitted_inputs():
    proto = with_functions(
        'a = local.F:clip(x, "", half) b = local.F:clip(x) d = local.F:negate(x) y = Sum(a, b, d)',
        HEADER.format(', overload: "clip"') + "F (v, low, high) => (r) { [n] r = Clip(v, low, high) }",
        HEADER.format(', overload: "negate"') + "F (v) => (r) { [n] r = Neg(v) }",
    )
    assert_inlines_to(proto, np.minimum(X, 0.5))


def test_calls_in_branches_and_branches_in_functions():
    branch = """If(c) <then_branch = t () => (float[2,3] x1) {{ x1 = {} }},
                       else_branch = e () => (float[2,3] b) {{ b = Abs(x) }}>"""
    proto = with_functions(
        f"t = local.F(x, c) y = {branch.format('local.F(t, c)')}",
        f"F (x, c) => (t) {{ t = {branch.format('Add(x, x)')} }}",
    )
    assert_inlines_to(proto, 4 * X)


def test_inlined_nodes_keep_their_version_until_they_are_adapted():
    old = '<domain: "local", opset_import: ["" : 11]> F (v) => (r) { r = Softmax <axis = 0> (v) }'
    proto = with_functions("y = local.F(x)", old)
    with pytest.raises(onnxc.OnnxcError, match="Softmax@11") as error:
        onnxc.optimize(proto, ["inline-functions"])
    assert codes(error) == ["wrong-op-version"]
    result = onnxc.optimize(proto, ["inline-functions", "adapt-opset"])
    assert "F" not in op_types(result)
    assert_computes(result, {"x": X, "c": np.array(True)}, [np.exp(X) / np.exp(X).sum()])


def tower(height, calls):
    body = " ".join(f"v{i + 1} = local.F{{}}(v{i})" for i in range(calls))
    levels = [f"F{n} (v0) => (v{calls}) {{ {body.format(*[n + 1] * calls)} }}" for n in range(height)]
    return with_functions("y = local.F0(x)", *levels, f"F{height} (v) => (r) {{ r = Neg(v) }}")


@pytest.mark.parametrize(("proto", "cause"), [(tower(40, 2), "inlining would make"), (tower(500, 1), "function calls")])
def test_limits(proto, cause):
    with pytest.raises(onnxc.OnnxcError, match=cause):
        onnxc.optimize(proto, ["inline-functions"])


def test_calls_as_deep_as_the_limit_work():
    assert_inlines_to(tower(99, 1), -X)
