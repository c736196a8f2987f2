"""Turns Python data into attributes and constants, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxc.ir import Array, ArrayTensor, Attribute, AttrKind, DType, Graph, SparseTensor, Tensor, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.rewrite.rule import Declined
from onnxc.rewrite.unknown_sizes import UnknownSize, without_formulas


def to_python(array: Array) -> Any:
    """A scalar or a list up to rank 1; the array itself above."""
    if array.ndim > 1:
        return array
    dtype = DType.from_numpy(array.dtype)
    if array.dtype.kind == "V" or dtype is DType.f8e5m2:  # ml_dtypes
        array = array.astype(np.float64 if dtype in FLOATS else np.int64)
    return array.tolist()


def natural_dtype(data: Any) -> DType:
    array = np.asarray(data)
    if isinstance(data, np.ndarray | np.generic):
        return DType.from_numpy(array.dtype)
    kinds = {"b": DType.bool, "f": DType.f32, "U": DType.string}
    return kinds.get(array.dtype.kind, DType.i64) if array.size else DType.i64


def to_array(data: Any, dtype: DType | None = None) -> Array:
    """Floats round to the type. What would change beyond that is declined."""
    if isinstance(data, Tensor | SparseTensor):
        data = data.numpy()
    try:
        source = np.asarray(data)
    except ValueError:
        raise Declined("a parameter is not a tensor", detail=f"{data} is not a tensor") from None
    if source.dtype == object and not all(isinstance(item, str) for item in source.flat):
        raise UnknownSize("{} is not known at compile time", data)
    dtype = dtype or natural_dtype(data)
    if (source.dtype.kind in "OU") != (dtype is DType.string) and source.size:
        raise Declined(f"{data!r} is no {dtype}")
    if source.dtype == dtype.numpy:
        return source
    with np.errstate(all="ignore"):
        array = source.astype(dtype.numpy)
        if dtype in INTEGERS and not np.array_equal(array, source):
            raise Declined(f"{data} does not fit {dtype}")
    return array


def is_exact_in_float32(data: Any) -> bool:
    with np.errstate(over="ignore"):
        return data.dtype != np.float64 or np.array_equal(data.astype(np.float32), data, equal_nan=True)


def constant(data: Any, dtype: DType | None = None) -> Value:
    """A value that becomes an initializer when a plan that uses it is committed."""
    if isinstance(data, Tensor) and dtype in (None, data.dtype):
        return Value(tensor=data)
    return Value(tensor=ArrayTensor(to_array(data, dtype)))


def to_attribute(kind: AttrKind, data: Any) -> Attribute:
    if kind is AttrKind.TENSOR:
        return Attribute(kind, data if isinstance(data, Tensor) else ArrayTensor(to_array(data)))
    dtype = _SCALAR_TYPES.get(kind.element or kind)
    if dtype is None:
        if kind is AttrKind.GRAPH and not isinstance(data, Graph):
            raise Declined(f"{data} is no graph")
        return Attribute(kind, data)
    items = to_array(data, dtype).reshape(-1).tolist()
    if kind.element:
        return Attribute(kind, items)
    if len(items) != 1:
        raise Declined(f"{without_formulas(data)} is not a single {kind}")
    return Attribute(kind, items[0])


_SCALAR_TYPES = {AttrKind.INT: DType.i64, AttrKind.FLOAT: DType.f32, AttrKind.STRING: DType.string}
