"""Weights and operands of onnxruntime's quantized ops."""

from __future__ import annotations

import numpy as np

from onnxc.extend import Array, Declined, Emitter, Term, emits


@emits
def dequantized_triples(emit: Emitter, triples: list[Term]) -> list[Term]:
    """Each data, scale and zero point as one float tensor."""
    operands = zip(triples[::3], triples[1::3], triples[2::3])
    return [emit.op("DequantizeLinear", x, scale.scalar(), zero.scalar()) for x, scale, zero in operands]


@emits
def block_matrix(
    emit: Emitter, packed: Term, scales: Term, zeros: Term | None, groups: Term | None, *sizes: int
) -> Term:
    """The matrix that MatMulNBits multiplies by. `sizes` are its K, N, bits and block_size."""
    rows, columns, bits, block = sizes
    if not _data(packed).size:
        return emit.term(np.zeros((rows, columns)), scales.dtype)
    factors = _data(scales).reshape(columns, -1)
    if zeros is None:
        centres = np.full(factors.shape, 1 << (bits - 1))
    else:
        centres = _data(zeros).reshape(columns, -1)
        centres = _unpacked(centres, bits) if centres.dtype == np.uint8 else centres
    steps = _unpacked(_data(packed).reshape(columns, -1), bits)[:, :rows]
    blocks = np.arange(rows) // block if groups is None else _data(groups)[:rows]
    return emit.term(np.ascontiguousarray(_dequantized(steps, centres, factors, blocks, 1).T))


@emits
def block_table(emit: Emitter, table: Term, scales: Term, zeros: Term | None, bits: int, block: int, axis: int) -> Term:
    """The table that GatherBlockQuantized reads. Bytes hold several elements of its last axis."""
    steps, factors = _data(table), _data(scales)
    centres = np.zeros(factors.shape) if zeros is None else _data(zeros)
    if steps.dtype == np.uint8:
        steps = _unpacked(steps, bits)
        centres = centres + (1 << (bits - 1)) if zeros is None else _unpacked(centres, bits)
        centres = centres[..., : factors.shape[-1]]
    return emit.term(_dequantized(steps, centres, factors, np.arange(steps.shape[axis]) // block, axis))


@emits
def with_zero_row(emit: Emitter, table: Term, axis: int) -> Term:
    data = _data(table)
    return emit.term(np.concatenate([data, np.zeros_like(data.take([0], axis))], axis))


def _dequantized(steps: Array, centres: Array, factors: Array, blocks: Array, axis: int) -> Array:
    real = steps.astype(np.float32)
    real -= centres.astype(np.float32).take(blocks, axis)
    real *= factors.astype(np.float32).take(blocks, axis)
    return real.astype(factors.dtype, copy=False)


def _unpacked(packed: Array, bits: int) -> Array:
    """The low bits of a byte come first."""
    fields: Array = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & np.uint8((1 << bits) - 1)
    return fields.reshape(*packed.shape[:-1], -1)


def _data(weight: Term) -> Array:
    if (data := weight.data) is None:
        raise Declined("its weights are not constant")
    return data
