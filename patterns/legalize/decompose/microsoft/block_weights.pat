# Weights of a few bits, with a scale for each block. They are expanded to floats, which every toolchain reads.
from "activations.pat" import plus
from onnxc.patterns.legalize.decompose.microsoft.quantized import block_matrix, block_table, with_zero_row

adapt matmul_nbits {
  match com.microsoft.MatMulNBits(a, b, scales, zeros?, groups?, bias?, K=rows, N=columns, bits=bits,
    block_size=block, accuracy_level=_)
  require bits in [2, 4, 8] else "its weights do not have 2, 4 or 8 bits"
  => plus(MatMul(a, block_matrix(b, scales, zeros, groups, rows, columns, bits, block)), bias)
  check a: f32[2,2,40], b: const within(u8[3,3,8], 0, 255), scales: const f32[9] | const f32[3,3],
    zeros: none | const within(u8[3,2], 0, 255) | const f32[3,3], bias: none | f32[3], rows: 40, columns: 3, bits: 4,
    block: 16
  check a: f32[2,32], b: const within(u8[3,2,8], 0, 255), scales: const f32[6], groups: const within(i32[32], 0, 1),
    rows: 32, columns: 3, bits: 4, block: 16
  check a: f32[2,32], b: const within(u8[3,2,16], 0, 255), scales: const within(f32[3,2], 0, 0.1),
    zeros: none | const u8[3,2], rows: 32, columns: 3, bits: 8, block: 16
  check a: f32[2,32], b: const within(u8[3,2,4], 0, 255), scales: const f32[3,2],
    zeros: none | const within(u8[3,1], 0, 255), rows: 32, columns: 3, bits: 2, block: 16
}

adapt gather_block_quantized {
  match com.microsoft.GatherBlockQuantized(data, indices, scales, zeros?, bits=bits, block_size=block,
    gather_axis=axis, quantize_axis=block_axis)
  require is_int(data) else "its table holds narrow floats"
  let count = dim(data, axis)
  # An index out of range gives zeros, so the table ends in a row of them.
  let table = with_zero_row(block_table(data, scales, zeros, bits, block, block_axis), axis)
  let from_front = Where(Less(indices, 0), Add(indices, count), indices)
  => Gather(table, Where(Or(Less(from_front, 0), Greater(from_front, count)), count, from_front), axis=axis)
  check data: const within(u8[5,24], 0, 255), indices: within(i64[2,3], -5, 4) | input([-6, 5, 9]),
    scales: const f32[5,3], zeros: none | const within(u8[5,2], 0, 255), bits: 4, block: 16, axis: 0, block_axis: 1 | -1
  check data: const i4[20,3], indices: within(i32[4], 0, 2), scales: const f32[2,3], zeros: none | const i4[2,3],
    bits: 4, block: 16, axis: 0 | 1, block_axis: 0
}
