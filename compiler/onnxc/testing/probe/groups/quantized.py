"""Quantized pairs, which toolchains fuse with the nodes between and around them."""

from __future__ import annotations

from onnxc.ir import DType
from onnxc.testing.probe.groups.catalog import group
from onnxc.testing.probe.groups.sketch import Sketch

_STEP = 3 / 64
"""Of activations. No eighth lies half-way between two steps, so the rounding of ties plays no part."""
_WEIGHT_STEP = 1 / 32
_SUM_STEP = 101 * _STEP * _WEIGHT_STEP
"""An odd multiple of the products' step, for the same reason."""
_BYTES = (DType.u8, DType.i8)


def _settings(sketch: Sketch, dtype: DType, step: float = _STEP) -> tuple[str, str]:
    return sketch.constant(step), sketch.constant(100 if dtype is DType.u8 else -3, dtype)


def _pair(sketch: Sketch, x: str, dtype: DType, step: float = _STEP) -> str:
    settings = _settings(sketch, dtype, step)
    return sketch.op("DequantizeLinear", sketch.op("QuantizeLinear", x, *settings), *settings)


def _sum_pair(sketch: Sketch, sums: str, dtype: DType) -> str:
    """A toolchain that computes in float16 rounds some sums to the next step."""
    sketch.slack = _SUM_STEP
    return _pair(sketch, sums, dtype, _SUM_STEP)


def _weights(sketch: Sketch, *shape: int) -> str:
    steps = sketch.weight(*shape, dtype=DType.i8, low=-10, high=10)
    return sketch.op("DequantizeLinear", steps, sketch.constant(_WEIGHT_STEP), sketch.constant(0, DType.i8))


@group(
    "a_quantized_pair",
    "steps = shared QuantizeLinear(x, **_)\n  match DequantizeLinear(steps, **_)",
    "dtype(steps)",
    dtype=_BYTES,
    reader=("Conv", "MatMul", "Relu"),
)
def _pair_before(sketch: Sketch, dtype: DType, reader: str) -> str:
    settings = _settings(sketch, dtype)
    y = sketch.root("DequantizeLinear", sketch.op("QuantizeLinear", sketch.fed(1, 3, 4, 5), *settings), *settings)
    shapes: dict[str, list[tuple[int, ...]]] = {"Conv": [(4, 3, 3, 3)], "MatMul": [(5, 2)], "Relu": []}
    return sketch.op(reader, y, *(sketch.weight(*shape) for shape in shapes[reader]))


def _inside_a_pair(name: str, key: str, **settings: object) -> None:
    @group(
        f"{name}_inside_a_quantized_pair",
        f"x = shared QuantizeLinear(_, **_)\n  match {key}(x, **_)",
        "dtype(x)",
        dtype=_BYTES,
    )
    def make(sketch: Sketch, dtype: DType) -> str:
        pair = _settings(sketch, dtype)
        moved = sketch.root(key, sketch.op("QuantizeLinear", sketch.fed(1, 3, 4, 5), *pair), **settings)
        return sketch.op("DequantizeLinear", moved, *pair)


_inside_a_pair("a_max_pool", "MaxPool", kernel_shape=[3, 3], pads=[1] * 4, strides=[1, 1])
_inside_a_pair("a_transpose", "Transpose", perm=[0, 2, 3, 1])


_X, _W = (f"shared DequantizeLinear({name}, const {name}_scale, **_)" for name in "xw")
_B = "shared DequantizeLinear(b, const b_scale, b_zero?, **_)"
_PLAIN_SCALES = (
    "\n  require is_const(b) and dtype(b) == i32 and rank(b) == 1 and dtype(b_scale) == f32"
    "\n  require size(x_scale) == 1 and size(w_scale) in [1, size(b)]"
)
_HAS_ITS_OWN_SCALE = "any(abs(item(x_scale) * array(elements(w_scale)) - array(b_scale)) > 1e-6 * abs(array(b_scale)))"
"""Integer kernels add the bias to the products as it is."""


def _bias(sketch: Sketch, factor: int, has_zero: bool) -> str:
    steps = sketch.weight(4, dtype=DType.i32, low=-50, high=50)
    zero = [sketch.constant(0, DType.i32)] if has_zero else []
    return sketch.op("DequantizeLinear", steps, sketch.constant(factor * _STEP * _WEIGHT_STEP), *zero)


@group(
    "a_quantized_conv",
    f"Conv({_X}, {_W}, {_B}, **_){_PLAIN_SCALES}",
    "dtype(x)",
    _HAS_ITS_OWN_SCALE,
    "b_zero == none",
    dtype=_BYTES,
    factor=(1, 16),
    has_zero=(True, False),
)
def _conv(sketch: Sketch, dtype: DType, factor: int, has_zero: bool) -> str:
    x, w = _pair(sketch, sketch.fed(1, 3, 5, 5), dtype), _weights(sketch, 4, 3, 3, 3)
    return _sum_pair(sketch, sketch.root("Conv", x, w, _bias(sketch, factor, has_zero)), dtype)


@group(
    "a_quantized_gemm",
    f"Gemm({_X}, {_W}, {_B}, transB=transB, **_){_PLAIN_SCALES}",
    "dtype(x)",
    "transB == 0",
    _HAS_ITS_OWN_SCALE,
    "b_zero == none",
    dtype=_BYTES,
    factor=(1, 16),
    has_zero=(True, False),
    is_transposed=(True, False),
)
def _gemm(sketch: Sketch, dtype: DType, factor: int, has_zero: bool, is_transposed: bool) -> str:
    x, w = _pair(sketch, sketch.fed(1, 4), dtype), _weights(sketch, 4, 4)
    y = sketch.root("Gemm", x, w, _bias(sketch, factor, has_zero), transB=int(is_transposed))
    return _sum_pair(sketch, y, dtype)


@group(
    "the_bias_of_a_quantized_product",
    f"Add(shared MatMul({_X}, {_W}), {_B}){_PLAIN_SCALES}",
    "dtype(x)",
    _HAS_ITS_OWN_SCALE,
    "b_zero == none",
    dtype=_BYTES,
    factor=(1, 16),
    has_zero=(True, False),
)
def _product(sketch: Sketch, dtype: DType, factor: int, has_zero: bool) -> str:
    product = sketch.op("MatMul", _pair(sketch, sketch.fed(1, 4), dtype), _weights(sketch, 4, 4))
    return _sum_pair(sketch, sketch.root("Add", product, _bias(sketch, factor, has_zero)), dtype)


def _moved_weights(name: str, key: str, **settings: object) -> None:
    @group(
        f"{name}_of_quantized_weights",
        f"{key}(shared DequantizeLinear(const w, scale, zero?, **_), **_)\n  require dtype(w) == i8",
        "zero == none",
        has_zero=(True, False),
    )
    def make(sketch: Sketch, has_zero: bool) -> str:
        steps, zero = sketch.weight(4, 3, dtype=DType.i8), [sketch.constant(0, DType.i8)] if has_zero else []
        w = sketch.op("DequantizeLinear", steps, sketch.constant(_WEIGHT_STEP), *zero)
        return sketch.op("MatMul", sketch.fed(1, 3), sketch.root(key, w, **settings))


_moved_weights("a_reshape", "Reshape", shape=[3, 4])
_moved_weights("a_transpose", "Transpose", perm=[1, 0])
