"""Decodes the GGUF formats whose blocks hold 32 elements, at run time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onnxc.extend import DType, Emitter, Term, emits

from .bits import as_float

_BLOCK = 32


class _Format(NamedTuple):
    header: int
    """The bytes before the elements. They begin with the scale."""
    bits: int
    levels: tuple[int, ...]
    """What each code stands for."""
    has_offset: bool = False


_SIGNED_BYTES = (*range(128), *range(-128, 0))
_HALVES_OF_FLOAT4 = (0, 1, 2, 3, 4, 6, 8, 12)
_FORMATS = {
    "gguf:q4_0": _Format(2, 4, tuple(range(-8, 8))),
    "gguf:q4_1": _Format(4, 4, tuple(range(16)), has_offset=True),
    "gguf:q5_0": _Format(2, 5, tuple(range(-16, 16))),
    "gguf:q5_1": _Format(4, 5, tuple(range(32)), has_offset=True),
    "gguf:q8_0": _Format(2, 8, _SIGNED_BYTES),
    "gguf:q8_1": _Format(4, 8, _SIGNED_BYTES),
    "gguf:iq4_nl": _Format(2, 4, (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)),
    "gguf:mxfp4": _Format(1, 4, (*_HALVES_OF_FLOAT4, *(-level for level in _HALVES_OF_FLOAT4))),
}


def has_short_blocks(name: str) -> bool:
    return name in _FORMATS


@emits
def decoded_blocks(emit: Emitter, x: Term, name: str, shape: list[int]) -> Term:
    header, bits, levels, has_offset = _FORMATS[name]
    size = header + bits * _BLOCK // 8
    blocks = x.cast(DType.i32).reshape([int(np.prod(shape)) // _BLOCK, size])

    def field(start: int, stop: int) -> Term:
        return blocks.take(np.arange(start, stop), 1)

    def half(start: int) -> Term:
        word = field(start, start + 1) + field(start + 1, start + 2) * 256
        return as_float(word.cast(DType.i64), DType.f16).cast(DType.f32)

    if bits == 8:
        codes = field(header, size)
    else:
        pairs = field(size - _BLOCK // 2, size)
        codes = emit.concat([pairs % 16, pairs / 16], 1)
    if bits == 5:
        places = np.arange(_BLOCK)
        codes += blocks.take(header + places // 8, 1) / (1 << places % 8) % 2 * 16
    powers = emit.term(np.ldexp(1.0, np.arange(256) - 128), DType.f32)
    scale = powers.take(field(0, 1)) if header == 1 else half(0)
    values = emit.term(list(levels), DType.f32).take(codes) * scale
    return (values + half(2) if has_offset else values).reshape(shape)
