"""Casting around an op gives the results of the narrow type, or is not done."""

import numpy as np
import pytest

import onnxc
from onnxc.ir import DType
from onnxc.rewrite.casts.widening import holds
from tests.support import assert_computes, model, op_types, run

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.uint32]


def adapted(proto, opset, **options):
    return onnxc.optimize(proto, passes=["adapt-opset"], opset=opset, **options)


def binary(op, dtype, result=None):
    name = np.dtype(dtype).name
    return model(f"g ({name}[n] a, {name}[n] b) => ({result or name}[n] y) {{ y = {op}(a, b) }}", 14)


def extremes(dtype, seed):
    limits = np.iinfo(dtype)
    drawn = np.random.default_rng(seed).integers(limits.min, limits.max, 60, dtype, endpoint=True)
    return np.concatenate([drawn, np.array([limits.min, limits.max], dtype)])


@pytest.mark.parametrize("dtype", INTEGERS[:4])
@pytest.mark.parametrize(("op", "function"), [("Add", np.add), ("Sub", np.subtract), ("Mul", np.multiply)])
def test_arithmetic_wraps_as_the_narrow_type_does(op, function, dtype):
    a, b = extremes(dtype, 0), extremes(dtype, 1)
    assert_computes(adapted(binary(op, dtype), 13), {"a": a, "b": b}, [function(a, b)], 0)


@pytest.mark.parametrize("dtype", [*INTEGERS, np.int32, np.int64])
def test_a_maximum_keeps_every_digit(dtype):
    a = extremes(dtype, 0)
    b = a ^ dtype(1)
    (got,) = run(adapted(binary("Max", dtype), 11), {"a": a, "b": b})
    np.testing.assert_array_equal(got, np.maximum(a, b))


def test_int32_is_compared_in_doubles():
    a, b = np.int32([2**24 + 1, 2**31 - 1]), np.int32([2**24, 2**31 - 2])
    assert_computes(adapted(binary("Greater", np.int32, "bool"), 8), {"a": a, "b": b}, [[True, True]])


def test_a_type_that_a_later_version_drops_is_cast_too():
    result = adapted(model("g (int32[2] x) => (int32[1] y) { y = ReduceLogSum(x) }", 18), 28)
    assert_computes(result, {"x": np.int32([100, 49])}, [[5]])


def test_operands_that_an_older_version_wants_in_one_type_are_unified():
    source = model(
        """g (float16[1,2] x, float[2] s, float[2] b, float[2] m, float[2] v) => (float16[1,2] y) {
          y = BatchNormalization <epsilon = 0.0> (x, s, b, m, v) }""",
        15,
    )
    two = np.float32([1, 1])
    feeds = {"x": np.float16([[3, 5]]), "s": 1e5 * two, "b": 0 * two, "m": two, "v": 1e10 * two}
    assert_computes(adapted(source, 13), feeds, [[[2, 4]]], 1e-3)


def test_a_constant_operand_is_converted_and_not_cast():
    result = adapted(model("g (int8[2] x) => (int8[2] y) <int8 c = {100}> { y = Add(x, c) }", 14), 13)
    assert op_types(result) == ["Cast", "Add", "Cast"]
    assert_computes(result, {"x": np.int8([1, 100])}, [[101, -56]])


@pytest.mark.parametrize("narrow", [DType.i8, DType.u16, DType.i32, DType.u32, DType.i64, DType.u64])
@pytest.mark.parametrize("wide", [DType.i32, DType.u32, DType.i64, DType.f32, DType.f64])
def test_holds_agrees_with_a_round_trip(wide, narrow):
    values = extremes(narrow.numpy.type, 0)
    assert holds(wide, narrow) == all(int(new) == int(old) for new, old in zip(values.astype(wide.numpy), values))


def test_integers_stay_out_of_doubles_where_a_decomposition_can_see_to_it():
    assert op_types(adapted(binary("Max", np.int32), 11)) == ["Greater", "Where"]
