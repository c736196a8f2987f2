"""Integers that stay inside the graph. A toolchain converts those at its outputs, which hides how it holds them."""

from __future__ import annotations

from onnxc.ir import DType
from onnxc.testing.probe.groups.catalog import group
from onnxc.testing.probe.groups.sketch import Sketch

_SOURCES = {
    "a_cast": "shared Cast(x, **_)",
    "an_arg_max": "shared ArgMax(x, **_)",
}
_ARITHMETIC = {"a_sum": "Add", "a_product": "Mul", "a_quotient": "Div", "a_remainder": "Mod", "a_comparison": "Equal"}


def _integers(sketch: Sketch, source: str, dtype: DType = DType.i64) -> str:
    """An image of numbers from 0 to 4."""
    if source == "an_arg_max":
        # The fractions break ties.
        scores = sketch.op("Add", sketch.fed(1, 3, 4, 5), sketch.constant([step / 64 for step in range(5)]))
        return sketch.op("ArgMax", scores, axis=3)
    return sketch.op("Cast", sketch.op("Floor", sketch.fed(1, 3, 4, 1, low=0, high=4.5)), to=int(dtype))


def _as_floats(sketch: Sketch, x: str) -> str:
    return sketch.op("Cast", x, to=int(DType.f32))


def _arithmetic(name: str, key: str, source: str) -> None:
    @group(
        f"{name}_behind_{source}",
        f"n = {_SOURCES[source]}\n  match {key}(n, const c)\n  require is_int(n)",
        "dtype(n)",
        dtype=(DType.i64, DType.i32) if source == "a_cast" else (DType.i64,),
    )
    def make(sketch: Sketch, dtype: DType) -> str:
        return _as_floats(sketch, sketch.root(key, _integers(sketch, source, dtype), sketch.constant([2], dtype)))


def _lookup(source: str) -> None:
    @group(
        f"a_lookup_behind_{source}",
        f"Gather(table, {_SOURCES[source]}, **_)",
        "is_const(table)",
        is_stored=(True, False),
    )
    def make(sketch: Sketch, is_stored: bool) -> str:
        return sketch.root("Gather", (sketch.weight if is_stored else sketch.fed)(5, 2), _integers(sketch, source))


for _source in _SOURCES:
    for _name, _key in _ARITHMETIC.items():
        _arithmetic(_name, _key, _source)
    _lookup(_source)


def _on_bytes(name: str, key: str, **settings: object) -> None:
    @group(f"{name}_of_bytes", f"{key}(x, **_)\n  require dtype(x) in [u8, i8]", "dtype(x)", dtype=(DType.u8, DType.i8))
    def make(sketch: Sketch, dtype: DType) -> str:
        low = 0 if dtype is DType.u8 else -128
        x = sketch.op("Cast", sketch.op("Floor", sketch.fed(1, 3, 4, 5, low=low, high=low + 255)), to=int(dtype))
        return _as_floats(sketch, sketch.root(key, x, **settings))


_on_bytes("a_max_pool", "MaxPool", kernel_shape=[2, 2], strides=[1, 1])
_on_bytes("a_transpose", "Transpose", perm=[0, 2, 3, 1])
_on_bytes("a_reshape", "Reshape", shape=[3, 20])
_on_bytes("a_pad", "Pad", pads=[0, 0, 1, 1] * 2)
_on_bytes("a_slice", "Slice", starts=[1], ends=[3], axes=[3])
_on_bytes("a_gather", "Gather", indices=[2, 0], axis=3)
_on_bytes("a_maximum", "ReduceMax", axes=[3])
