"""The mechanism that places casts."""

from itertools import combinations

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import DType
from onnxc.rewrite.casts import Units, fewest_casts, retype
from onnxc.rewrite.rewriter import Rewriter
from onnxc.serde import lift, lower
from onnxc.target import Target
from tests.passes.precision.support import F16, F32, WORKSPACE, result_types
from tests.support import assert_computes, model, normal, op_types, run


def random_graph(random, size):
    lines, names = [], ["a", "b"]
    for index in range(size):
        left, right = random.choice(names, 2)
        lines.append(f"v{index} = Add({left}, {right})" if random.random() < 0.7 else f"v{index} = Tanh({left})")
        names.append(f"v{index}")
    return model(f"g (float[3] a, float[3] b) => (float[3] {names[-1]}, float[3] v2) {{ {' '.join(lines)} }}")


def casts_needed(proto, narrow):
    """Counted on the proto: one for each value whose producer and readers do not all agree."""
    sides = {name: {False} for name in ("a", "b", *(output.name for output in proto.graph.output))}
    for index, node in enumerate(proto.graph.node):
        for name in (*node.input, *node.output):
            sides.setdefault(name, set()).add(index in narrow)
    return sum(len(both) - 1 for both in sides.values())


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_no_choice_needs_fewer_casts(seed, eager):
    random = np.random.default_rng(seed)
    proto = random_graph(random, 12)
    order = random.permutation(12).tolist()
    forced, free = set(order[:3]), order[4:]
    choices = [forced | set(some) for count in range(len(free) + 1) for some in combinations(free, count)]
    fewest = min(casts_needed(proto, choice) for choice in choices)

    lifted = lift(proto, WORKSPACE.registry)
    inference = Inference(lifted, WORKSPACE.registry)
    inference.run()
    units = Units(lifted.graph, DType.f32, DType.f16, inference.constants)
    each = list(units)
    moving = fewest_casts(units, {each[i] for i in forced}, {each[i] for i in free}, eager=eager)
    if not eager:
        assert len(moving) == min(len(choice) for choice in choices if casts_needed(proto, choice) == fewest)
    retype(units, moving, Rewriter(lifted), Target(inference, lifted.opsets))

    result, feeds = lower(lifted), {"a": normal(3), "b": normal(3, seed=1)}
    assert op_types(result).count("Cast") == fewest
    assert_computes(result, feeds, run(proto, feeds), 0.02)


def with_rule(proto, tmp_path, op, dtype):
    (tmp_path / "mine.pat").write_text(f"repair mine {{\n match {op}(x)\n => computed_in({dtype})\n}}")
    result = onnxc.optimize(proto, ["apply-patterns"], patterns=[tmp_path / "mine.pat"])
    onnx.checker.check_model(result, full_check=True)
    return result


def test_regions_of_a_users_rule_join_across_a_transpose(tmp_path):
    proto = model("g (float16[2,2] x) => (float16[2,2] y) { a = Exp(x) t = Transpose(a) b = Exp(t) y = Neg(b) }")
    result = with_rule(proto, tmp_path, "Exp", "f32")
    assert op_types(result) == ["Cast", "Exp", "Transpose", "Exp", "Cast", "Neg"]
    assert result_types(result, "Transpose") == [F32]


@pytest.mark.parametrize(("dtype", "code"), [("f64", onnx.TensorProto.DOUBLE), ("f16", F16)])
def test_a_users_rule_may_name_any_float_type(tmp_path, dtype, code):
    result = with_rule(model("g (float[3] x) => (float[3] y) { y = Tanh(x) }"), tmp_path, "Tanh", dtype)
    assert result_types(result, "Tanh") == [code]
    assert_computes(result, {"x": normal(3)}, [np.tanh(normal(3))], 1e-3)


def test_a_users_rule_applies_inside_a_function(tmp_path):
    text = """g (float16[3] x) => (float16[3] y) { y = local.f(x) }
        <domain: "local", opset_import: ["" : 18]> f (a) => (b) { b = Exp(a) }"""
    (function,) = with_rule(model(text, local=1), tmp_path, "Exp", "f32").functions
    assert ([node.op_type for node in function.node], list(function.output)) == (["Cast", "Exp", "Cast"], ["b"])
