import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxc.ir import ArrayTensor
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import lift, read_model
from tests.support import model, normal, run

X = {"x": np.array([300, 2], np.float16)}


def runner(proto):
    registry = Registry()
    return Runner(lift(proto, registry), registry)


def test_overflow_that_onnxruntime_hides_shows():
    proto = model("g (float16[2] x) => (float16[2] y) { s = Mul(x, x) y = Div(s, x) }")
    assert run(proto, X)[0].tolist() == [300, 2]
    y = runner(proto).run(X)["y"]
    assert y.dtype == np.float16 and y.tolist() == [np.inf, 2]
    assert runner(proto).as_written().run(X)["y"].tolist() == [300, 2]


@pytest.mark.parametrize(
    "body",
    [
        """c = Constant<value = bool {1}>()
           y = If(c) <then_branch = t () => (float16[2] a) { s = Mul(x, x) a = Div(s, x) },
                      else_branch = e () => (float16[2] b) { b = Neg(x) }>""",
        """n = Constant<value_int = 1>()
           y = Loop(n, , x) <body = b (int64 i, bool c, float16[2] v) => (bool d, float16[2] w)
                             { d = Identity(c) s = Mul(v, v) w = Div(s, v) }>""",
        """s = Mul(x, x) q = SequenceConstruct(s, x) i = Constant<value_int = 0>() t = SequenceAt(q, i)
           y = Div(t, x)""",
    ],
)
def test_rounding_reaches_subgraphs_and_sequences(body):
    assert runner(model(f"g (float16[2] x) => (float16[2] y) {{ {body} }}")).run(X)["y"].tolist() == [np.inf, 2]


def test_each_call_of_a_function_is_rounded_to_its_own_type():
    proto = model(
        """g (float16[2] x) => (float16[2] y, float[2] z) { y = local.F(x) w = Cast<to = 1>(x) z = local.F(w) }
        <domain: "local", opset_import: ["" : 18]> F (a) => (b) { s = Mul(a, a) b = Div(s, a) }""",
        local=1,
    )
    outputs = runner(proto).run(X)
    assert (outputs["y"].tolist(), outputs["z"].tolist()) == ([np.inf, 2], [300, 2])


@pytest.mark.parametrize(("name", "dtype"), [("float16", np.float16), ("bfloat16", ml_dtypes.bfloat16)])
@pytest.mark.parametrize("seed", range(4))
def test_a_random_chain_equals_numpy_bit_for_bit(name, dtype, seed):
    ops = {"Add": np.add, "Mul": np.multiply, "Sub": np.subtract, "Div": np.divide}
    chain = np.random.default_rng(seed).choice(list(ops), 8)
    lines = " ".join(f"v{i + 1} = {op}(v{i}, w)" for i, op in enumerate(chain))
    proto = model(f"g ({name}[4096] v0) => ({name}[4096] v8) {{ {lines} }}")
    x, w = normal(4096, dtype=dtype), (30 * normal(4096, seed=1)).astype(dtype)
    proto.graph.initializer.append(numpy_helper.from_array(w, "w"))
    expected = x
    with np.errstate(all="ignore"):
        for op in chain:
            expected = ops[op](expected, w)
    np.testing.assert_array_equal(runner(proto).run({"v0": x})["v8"].astype("f"), expected.astype("f"))


def test_a_cast_through_float16_rounds():
    proto = model("g (float[2] x) => (float[2] y) { h = Cast<to = 10>(x) y = Cast<to = 1>(h) }")
    assert runner(proto).run({"x": np.array([1e-9, 2049], "f")})["y"].tolist() == [0, 2048]


def test_weights_are_read_from_their_file_or_spilled_and_the_model_may_change_afterwards(tmp_path):
    proto = model("g (float[64] x) => (float[64] y) { y = MatMul(x, w) }")
    w, x = normal(64, 64), normal(64)
    proto.graph.initializer.append(numpy_helper.from_array(w, "w"))
    onnx.save(proto, tmp_path / "m.onnx")
    registry = Registry()
    lifted = read_model(tmp_path / "m.onnx", registry)
    before = Runner(lifted, registry)
    next(iter(lifted.graph.initializers)).tensor = ArrayTensor(2 * w)
    after = Runner(lifted, registry)
    assert before.snapshot.proto.ByteSize() < 1000 and after.snapshot.proto.ByteSize() < 1000
    np.testing.assert_allclose(before.run({"x": x})["y"], x @ w, atol=1e-4)
    np.testing.assert_allclose(after.run({"x": x})["y"], 2 * x @ w, atol=1e-4)


def test_random_ops_draw_the_same_numbers_in_every_run():
    proto = model("g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }")
    first, feeds = runner(proto), {"x": normal(9)}
    draws = [first.run(feeds)["y"], first.run(feeds)["y"], runner(proto).run(feeds)["y"]]
    assert draws[0].std() > 0.1 and all(np.array_equal(draw, draws[0]) for draw in draws)


def test_inner_values_can_be_read():
    proto = model("g (float16[2] x) => (float16[2] y) { s = Mul(x, x) y = Div(s, x) }")
    assert runner(proto).values(X, ["s"])["s"].tolist() == [np.inf, 4]


def test_a_model_that_cannot_load_is_a_run_error():
    with pytest.raises(RunError, match="Unheard"):
        runner(model("g (float[2] x) => (float[2] y) { y = my.Unheard(x) }", my=1)).run({"x": normal(2)})
