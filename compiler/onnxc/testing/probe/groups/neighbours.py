"""A producer with its consumer. Toolchains fuse the two, or hand the value on in a layout of their own."""

from __future__ import annotations

from onnxc.testing.probe.groups.catalog import group
from onnxc.testing.probe.groups.sketch import Sketch

_CHANNELS = 8


def _conv(sketch: Sketch, rank: int = 4) -> str:
    """Each of its result's spatial axes has 4 places."""
    return sketch.op("Conv", sketch.fed(1, 3, *[5] * (rank - 2)), sketch.weight(_CHANNELS, 3, *[2] * (rank - 2)))


@group(
    "the_bias_of_a_product",
    "Add(shared MatMul(a, const b), const c)",
    "rank(a)",
    "rank(c)",
    "size(c) == dim(b, -1)",
    a=((3, 4), (1, 3, 4), (2, 3, 4)),
    c=((5,), (1, 5), (1, 1, 5), (3, 5), (1, 3, 5), (3, 1), ()),
)
def _bias(sketch: Sketch, a: tuple[int, ...], c: tuple[int, ...]) -> str:
    return sketch.root("Add", sketch.op("MatMul", sketch.fed(*a), sketch.weight(4, 5)), sketch.weight(*c))


_ALONG_CHANNELS = "size(c) == 1 or (rank(c) >= rank(x) - 1 and size(c) == dim(c, 1 - rank(x)))"
_OPERANDS = ((_CHANNELS, 1, 1), (1, _CHANNELS, 1, 1), (4,), (4, 4), (1, 1, 1, 4), (1, _CHANNELS, 4, 4), (1,))


def _folded(name: str, key: str) -> None:
    @group(f"{name}_behind_a_conv", f"{key}(shared Conv(x, **_), const c)", _ALONG_CHANNELS, c=_OPERANDS)
    def make(sketch: Sketch, c: tuple[int, ...]) -> str:
        return sketch.root(key, _conv(sketch), sketch.weight(*c))


_folded("a_bias", "Add")
_folded("a_scale", "Mul")


# A Conv's layout passes through many ops, so the next patterns leave the Conv out.
@group("a_prelu_behind_a_conv", "PRelu(x, const c)", _ALONG_CHANNELS, c=_OPERANDS)
def _prelu(sketch: Sketch, c: tuple[int, ...]) -> str:
    return sketch.root("PRelu", _conv(sketch), sketch.weight(*c))


def _norm(name: str, key: str, **settings: int) -> None:
    @group(f"{name}_behind_a_conv", f"{key}(x, **_)", "rank(x)", rank=(3, 4, 5))
    def make(sketch: Sketch, rank: int) -> str:
        return sketch.root(key, _conv(sketch, rank), sketch.weight(_CHANNELS), sketch.weight(_CHANNELS), **settings)


_norm("an_instance_norm", "InstanceNormalization")
_norm("a_group_norm", "GroupNormalization", num_groups=2)


@group(
    "a_reshape_behind_a_conv",
    "Reshape(x, const sizes, allowzero=0)\n  require rank(x) > 2",
    "elements(sizes)[1:2] == [0]",
    "-1 in elements(sizes)",
    "len(sizes)",
    sizes=([1, 8, 16], [0, 0, 16], [1, 8, 2, 8], [0, 8, 2, 8], [0, 0, 2, 8], [0, 0, 2, 2, 4], [1, -1, 2, 8], [1, -1]),
)
def _reshape(sketch: Sketch, sizes: list[int]) -> str:
    return sketch.root("Reshape", _conv(sketch), shape=sizes)


def _padded(name: str, key: str) -> None:
    @group(f"{name}_behind_a_pad", f"{key}(shared Pad(x, mode=mode, **_), **_)", "mode", mode=("constant", "reflect"))
    def make(sketch: Sketch, mode: str) -> str:
        x = sketch.op("Pad", sketch.fed(1, 3, 4, 5, high=-1), pads=[0, 0, 1, 1] * 2, mode=mode)
        weights = [sketch.weight(4, 3, 2, 2)] if key == "Conv" else []
        return sketch.root(key, x, *weights, kernel_shape=[2, 2], strides=[1, 1])


_padded("a_conv", "Conv")
_padded("a_max_pool", "MaxPool")
_padded("an_average_pool", "AveragePool")


@group(
    "a_gelu",
    "Mul(shared Mul(x, shared Add(shared Erf(scaled), 1.0)), 0.5)",
    "rank(x)",
    shape=((1, 48), (1, 6, 8)),
)
def _gelu(sketch: Sketch, shape: tuple[int, ...]) -> str:
    """A Tanh is nearly right, so the result is magnified, as some layers would do."""
    x = sketch.fed(*shape, high=-2)
    gate = sketch.op("Add", sketch.op("Erf", sketch.op("Div", x, sketch.constant(2**0.5))), sketch.constant(1))
    y = sketch.root("Mul", sketch.op("Mul", x, gate), sketch.constant(0.5))
    return sketch.op("Mul", sketch.op("Relu", sketch.op("Neg", y)), sketch.constant(64))


def _root_of_mean_square(sketch: Sketch, x: str, keepdims: int) -> str:
    power = sketch.op("ReduceMean", sketch.op("Pow", x, sketch.constant(2)), axes=[-1], keepdims=keepdims)
    return sketch.op("Sqrt", sketch.op("Add", power, sketch.constant(1e-5)))


@group(
    "centring_by_a_mean",
    "Sub(x, shared ReduceMean(x, keepdims=keepdims, **_))\n  require is_float(x)",
    "keepdims == 0",
    keepdims=(1, 0),
    later_keepdims=(1, 0),
)
def _centred(sketch: Sketch, keepdims: int, later_keepdims: int) -> str:
    """Without `keepdims` this is no LayerNormalization, though it looks like one."""
    x = sketch.fed(4, 4)
    centred = sketch.root("Sub", x, sketch.op("ReduceMean", x, axes=[-1], keepdims=keepdims))
    unit = sketch.op("Div", centred, _root_of_mean_square(sketch, centred, keepdims or later_keepdims))
    return sketch.op("Add", sketch.op("Mul", unit, sketch.weight(4)), sketch.weight(4))


@group(
    "dividing_by_a_deviation",
    "Div(x, shared Sqrt(shared Add(shared ReduceMean(squares, keepdims=keepdims, **_), epsilon)))",
    "keepdims == 0",
    keepdims=(1, 0),
    is_centred=(True, False),
)
def _scaled(sketch: Sketch, keepdims: int, is_centred: bool) -> str:
    x = sketch.fed(4, 4)
    x = sketch.op("Sub", x, sketch.op("ReduceMean", x, axes=[-1], keepdims=1)) if is_centred else x
    y = sketch.op("Mul", sketch.root("Div", x, _root_of_mean_square(sketch, x, keepdims)), sketch.weight(4))
    return sketch.op("Add", y, sketch.weight(4)) if is_centred else y
