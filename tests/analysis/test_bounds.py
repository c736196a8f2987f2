import math

import numpy as np
import onnx
import pytest

from onnxc.analysis.bounds import Bounds, BoundsAnalysis, index_bounds
from onnxc.analysis.shapes.inference import Inference
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.support import model, run

REGISTRY = Registry()


def bounds_of_outputs(proto, **ranges):
    lifted = lift(proto, REGISTRY)
    inference = Inference(lifted, REGISTRY)
    inference.run()
    analysis = BoundsAnalysis(inference, ranges)
    return [analysis.of(value) for value in lifted.graph.outputs]


def bounds(body, result="float", **ranges):
    text = f"""g (float[n,4] x, int64[n,4] ids, bool[n,4] keep) => ({result} y)
        <float[3] table = {{-2, 0.5, 7}}, float tiny = {{1e-6}}, float zero = {{0}}, float one = {{1}},
         float lowest = {{-3.4028234663852886e38}}, int64 ten = {{10}}, int64[1] last = {{-1}}> {{ {body} }}"""
    proto = model(text)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return bounds_of_outputs(proto, **ranges)[0]


def test_an_input_may_hold_anything_unless_its_range_is_given():
    assert bounds("y = Relu(x)") == Bounds.between(0, math.inf, may_be_nan=True)
    assert bounds("y = Relu(x)", x=(-3, 5)) == Bounds.between(0, 5)


def test_a_lookup_is_within_its_table():
    assert bounds("y = Gather(table, ids)").is_within(-2, 7)


def test_a_mask_keeps_its_fills_apart():
    mask = bounds("m = Where(keep, zero, lowest)  y = Add(m, m)")
    assert [low for low, high in mask.intervals if low == high] == [-math.inf, -3.4028234663852886e38, 0]


@pytest.mark.parametrize(("epsilon", "is_finite"), [("tiny", True), ("zero", False)])
def test_a_norm_is_finite_only_with_an_epsilon(epsilon, is_finite):
    body = f"""h = Gather(table, ids)  s = Mul(h, h)  m = ReduceMean(s, last)  v = Add(m, {epsilon})  r = Sqrt(v)
        y = Div(h, r)"""
    assert bounds(body).is_finite == is_finite


def test_an_exponential_may_overflow():
    assert bounds("y = Exp(x)", x=(0, 10)).is_finite
    assert not bounds("y = Exp(x)", x=(0, 100)).is_finite


def test_a_guard_clears_nan():
    assert not bounds("p = Sigmoid(x)  c = IsNaN(p)  y = Where(c, zero, p)").may_be_nan


def test_integers_that_may_wrap_fill_their_type():
    assert bounds("y = Mod(ids, ten)", "int64") == Bounds.between(0, 9)
    assert bounds("y = Mul(ids, ten)", "int64", ids=(0, 2**58)) == Bounds.between(0, 10 * 2**58)
    assert bounds("y = Mul(ids, ten)", "int64", ids=(0, 2**62)) == Bounds.between(-(2**63), 2**63 - 1)


@pytest.mark.parametrize(
    ("test", "low", "high"),
    [("Greater(x, one)", 0, math.inf), ("Less(x, one)", -math.inf, 1), ("GreaterOrEqual(one, x)", -math.inf, 1)],
)
def test_what_passes_a_comparison_is_no_nan(test, low, high):
    found = bounds(f"c = {test}  y = Where(c, x, zero)")
    assert (found.low, found.high, found.may_be_nan) == (low, high, False)
    assert bounds(f"c = {test}  y = Where(c, zero, x)").may_be_nan


def test_positions_are_within_their_tensor():
    assert bounds("k = Neg(last)  best, y = TopK(table, k)", "int64").is_within(0, 3)


def test_a_loop_counts_up_to_its_limit():
    body = "b (int64 i, bool go) => (bool on, int64 each) { on = Identity(go)  each = Identity(i) }"
    assert bounds(f'y = Loop <body = {body}> (ten, "")', "int64") == Bounds.between(0, 9)


@pytest.mark.parametrize("seed", range(40))
def test_a_run_that_ends_has_its_indices_within_their_bounds(seed):
    rng = np.random.default_rng(seed)
    steps = ["Add({}, k)", "Add(k, {})", "Concat <axis = 0> ({0}, {0})", "Transpose({})", "Expand({}, one)"]
    steps += ["Slice({}, zero, one)", "Mod({}, k)", "Abs({})", "Expand({}, one)", "Min({}, k)"]
    lines = [f"v{n + 1} = {rng.choice(steps).format(f'v{n}')}" for n in range(2)]
    proto = model(f"""g (int64[2] v0) => (float[n] y)
        <float[3] table = {{1, 2, 3}}, int64 k = {{{rng.choice([-2, 1, 4])}}}, int64[1] zero = {{0}},
         int64[1] one = {{1}}> {{ {"  ".join(lines)}  y = Gather(table, v2) }}""")
    lifted = lift(proto, REGISTRY)
    inference = Inference(lifted, REGISTRY)
    inference.run()
    claim = index_bounds(lifted.graph, BoundsAnalysis(inference)).get(lifted.graph.inputs[0])
    if claim is None:
        assert any(op in line for line in lines for op in ("Slice", "Mod", "Abs", "Min"))
        return
    inside = int(claim.low)
    run(proto, {"v0": np.int64([inside, claim.high])})
    for outside in (claim.low - 1, claim.high + 1):
        with pytest.raises(Exception, match="out of data bounds"):
            run(proto, {"v0": np.int64([inside, outside])})


UNARY = {
    "float": "Abs Ceil Exp Floor Log Neg Reciprocal Relu Round Sigmoid Sign Softmax Softplus Sqrt Tanh",
    "int64": "Abs Neg Sign",
}
BINARY = {"float": "Add Div MatMul Max Min Mod<fmod=1> Mul Sub", "int64": "Add MatMul Max Min Mul Sub"}
OTHER = ["ReduceSum({})", "ReduceMax({})", "CumSum({}, axis)", "Trilu({})", "Div({}, k)", "Clip({}, k)", "Pow({}, two)"]


@pytest.mark.parametrize("seed", range(60))
def test_every_element_of_a_run_is_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    kind = ["float", "float", "int64"][seed % 3]
    names, lines = ["x", "k"], []
    for step in range(12):
        a, b = rng.choice(names, 2)
        forms = [f"{op}({a})" for op in UNARY[kind].split()] + [f"{op}({a}, {b})" for op in BINARY[kind].split() * 2]
        forms += [form.format(a) for form in OTHER] + [f"Mod({a}, k)"] * (kind == "int64")
        lines.append(f"t{step} = {rng.choice(forms)}  v{step} = Expand(t{step}, square)")
        names.append(f"v{step}")
    text = f"""g ({kind}[3,3] x) => ({", ".join(f"{kind}[3,3] {name}" for name in names[2:])})
        <{kind} k = {{{rng.choice([-3, 2])}}}, {kind} two = {{2}}, int64 axis = {{1}}, int64[2] square = {{3,3}}>
        {{ wide = Expand(k, square)  {" ".join(lines).replace("(k", "(wide")} }}"""
    proto = model(text)
    for node in proto.graph.node:
        if node.op_type == "MatMul" and node.input[1] == "k":
            node.input[1] = "wide"
    onnx.checker.check_model(proto)
    low, high = sorted(rng.integers(-4, 5, 2).tolist())
    claims = bounds_of_outputs(proto, x=(low, high))
    data = np.array([low, high, min(max(0, low), high), *rng.uniform(low, high, 6)]).reshape(3, 3)
    for claim, result in zip(claims, run(proto, {"x": data.astype("f" if kind == "float" else kind)})):
        if np.abs(result[np.isfinite(result)]).max(initial=0) > 1e12:
            break  # what follows may overflow
        for number in result.ravel().tolist():
            slack = 1e-5 * abs(number) + 1e-6 if kind == "float" and math.isfinite(number) else 0
            is_inside = any(lo - slack <= number <= hi + slack for lo, hi in claim.intervals)
            assert claim.may_be_nan if math.isnan(number) else is_inside, (lines, claim, number)
