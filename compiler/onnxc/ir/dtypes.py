"""Element types."""

from __future__ import annotations

import builtins
from enum import IntEnum
from typing import Any

import ml_dtypes
import numpy as np


class DType(IntEnum):
    """Numbered as in TensorProto, and named as in .pat files and printed IR."""

    onnx_name: str
    bits: int
    numpy: np.dtype[Any]

    def __new__(cls, code: int, onnx_name: str = "", bits: int = 0, scalar: Any = None) -> DType:
        member = int.__new__(cls, code)
        member._value_ = code
        member.onnx_name, member.bits, member.numpy = onnx_name, bits, np.dtype(scalar)
        return member

    f32 = 1, "float", 32, np.float32
    u8 = 2, "uint8", 8, np.uint8
    i8 = 3, "int8", 8, np.int8
    u16 = 4, "uint16", 16, np.uint16
    i16 = 5, "int16", 16, np.int16
    i32 = 6, "int32", 32, np.int32
    i64 = 7, "int64", 64, np.int64
    string = 8, "string", 0, object
    bool = 9, "bool", 8, np.bool_
    f16 = 10, "float16", 16, np.float16
    f64 = 11, "double", 64, np.float64
    u32 = 12, "uint32", 32, np.uint32
    u64 = 13, "uint64", 64, np.uint64
    c64 = 14, "complex64", 64, np.complex64
    c128 = 15, "complex128", 128, np.complex128
    bf16 = 16, "bfloat16", 16, ml_dtypes.bfloat16
    f8e4m3fn = 17, "float8e4m3fn", 8, ml_dtypes.float8_e4m3fn
    f8e4m3fnuz = 18, "float8e4m3fnuz", 8, ml_dtypes.float8_e4m3fnuz
    f8e5m2 = 19, "float8e5m2", 8, ml_dtypes.float8_e5m2
    f8e5m2fnuz = 20, "float8e5m2fnuz", 8, ml_dtypes.float8_e5m2fnuz
    u4 = 21, "uint4", 4, ml_dtypes.uint4
    i4 = 22, "int4", 4, ml_dtypes.int4
    f4e2m1 = 23, "float4e2m1", 4, ml_dtypes.float4_e2m1fn
    f8e8m0 = 24, "float8e8m0", 8, ml_dtypes.float8_e8m0fnu
    u2 = 25, "uint2", 2, ml_dtypes.uint2
    i2 = 26, "int2", 2, ml_dtypes.int2
    f6e2m3 = 27, "float6e2m3", 6, ml_dtypes.float6_e2m3fn
    f6e3m2 = 28, "float6e3m2", 6, ml_dtypes.float6_e3m2fn

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__

    def __format__(self, spec: str) -> str:
        return format(self.name, spec)

    @property
    def is_float(self) -> builtins.bool:
        return self in FLOATS

    @property
    def is_int(self) -> builtins.bool:
        return self in INTEGERS

    @property
    def is_signed(self) -> builtins.bool:
        """Whether it is a signed integer."""
        return self in SIGNED

    @property
    def whole_numbers(self) -> tuple[int, int]:
        """The ends of the run of integers that the type holds without a gap."""
        if self.is_float:
            most = 1 << _SIGNIFICANT_BITS.get(self, 0)
            return -most, most
        least = -(1 << (self.bits - 1)) if self.is_signed else 0
        return least, least + (1 << self.bits) - 1

    @staticmethod
    def from_code(code: int) -> DType | None:
        """None for "undefined" and for types newer than this table."""
        return _BY_CODE.get(code)

    @staticmethod
    def from_numpy(dtype: np.dtype[Any]) -> DType:
        return DType.string if dtype.kind in "US" else _BY_NUMPY[dtype]


_BY_CODE = {int(dtype): dtype for dtype in DType}
_BY_NUMPY = {dtype.numpy: dtype for dtype in DType}
_SIGNIFICANT_BITS = {DType.bf16: 8, DType.f16: 11, DType.f32: 24, DType.f64: 53}

FLOATS = frozenset(dtype for dtype in DType if "float" in dtype.onnx_name) | {DType.f64}
SIGNED = frozenset(dtype for dtype in DType if dtype.onnx_name.startswith("int"))
UNSIGNED = frozenset(dtype for dtype in DType if dtype.onnx_name.startswith("uint"))
INTEGERS = SIGNED | UNSIGNED
