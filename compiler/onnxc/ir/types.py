"""The types of values. All are immutable, and None stands for a part that is not known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from onnxc.ir.dims import Shape
from onnxc.ir.dtypes import DType


@dataclass(frozen=True, slots=True)
class TensorType:
    dtype: DType | None
    shape: Shape | None = None

    def __str__(self) -> str:
        dims = "..." if self.shape is None else ",".join(map(_show, self.shape))
        return f"{_show(self.dtype)}[{dims}]"


@dataclass(frozen=True, slots=True)
class SparseType:
    dense: TensorType

    def __str__(self) -> str:
        return f"sparse<{self.dense}>"


@dataclass(frozen=True, slots=True)
class SequenceType:
    element: Type | None

    def __str__(self) -> str:
        return f"seq<{_show(self.element)}>"


@dataclass(frozen=True, slots=True)
class OptionalType:
    element: Type | None

    def __str__(self) -> str:
        return f"optional<{_show(self.element)}>"


@dataclass(frozen=True, slots=True)
class MapType:
    key: DType | None
    value: Type | None

    def __str__(self) -> str:
        return f"map<{_show(self.key)},{_show(self.value)}>"


@dataclass(frozen=True, slots=True)
class OpaqueType:
    domain: str
    name: str

    def __str__(self) -> str:
        return f"opaque<{self.domain},{self.name}>"


Type: TypeAlias = TensorType | SparseType | SequenceType | OptionalType | MapType | OpaqueType

_TENSOR_KINDS = {dtype: f"tensor({dtype.onnx_name})" for dtype in DType}
_TENSOR_DTYPES = {kind: dtype for dtype, kind in _TENSOR_KINDS.items()}


def kind_of(type_: Type | None) -> str | None:
    """The type less its shapes, spelt as schemas do: "seq(tensor(float))". None if a part is unknown."""
    match type_:
        case TensorType(dtype) if dtype:
            return _TENSOR_KINDS[dtype]
        case SparseType(dense) if inner := kind_of(dense):
            return f"sparse_{inner}"
        case SequenceType(element) if inner := kind_of(element):
            return f"seq({inner})"
        case OptionalType(element) if inner := kind_of(element):
            return f"optional({inner})"
        case MapType(key, value) if key and (inner := kind_of(value)):
            return f"map({key.onnx_name}, {inner})"
    return None


def tensor_kind(dtype: DType) -> str:
    return _TENSOR_KINDS[dtype]


def dtype_of_kind(kind: str) -> DType | None:
    return _TENSOR_DTYPES.get(kind)


def _show(part: object) -> str:
    return "?" if part is None else str(part)


def dtype_within(type_: Type | None) -> DType | None:
    """The element type of a tensor, or of those in a sequence or an optional."""
    while isinstance(type_, SequenceType | OptionalType):
        type_ = type_.element
    return type_.dtype if isinstance(type_, TensorType) else None
