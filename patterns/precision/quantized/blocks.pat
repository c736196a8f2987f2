# onnxruntime's ops for weights that have a scale for each block.
from onnxc.patterns.precision.quantized.levels import by_column, packed_blocks, packed_rows

private pattern blocks(steps, scale, zero, axis, block) {
  match shared DequantizeLinear(const steps, const scale, const zero, axis=axis, block_size=block)
  require dtype(steps) in [u4, u8] and rank(steps) == 2 and block in [16, 32, 64, 128, 256] and size(steps) > 0
}

private define bits_of(steps) {
  => 4 if dtype(steps) == u4 else 8
}

# A table is packed as the lookup's is, so that a tied one is stored once. At level 4 the kernel quantizes its input.
rewrite product_by_blocks {
  match MatMul(x, blocks(w, scale, zero, 0, block) | Transpose(blocks(table, scale, zero, 1, block)))
  let steps = w or table
  let columns = 1 if table == none else 0
  let packed = Reshape(packed_rows(table, 0, block), [dim(table, 0), -1, block * bits_of(table) // 8]) if table
    else packed_blocks(w, block)
  require rank(x) > 1
  => com.microsoft.MatMulNBits(x, packed, by_column(scale) if columns else scale, packed_rows(zero, columns),
    K=dim(steps, 1 - columns), N=dim(steps, columns), bits=bits_of(steps), block_size=block,
    accuracy_level=4 if approximates(0.02) else 0)
  check x: f32[2,48], w: u8[48,3], table: u8[3,48], scale: f32[3,3], zero: u8[3,3], block: 16, measured: false | true
  check x: f32[2,1,70] | f32[0,70], w: u4[70,3], table: u4[3,70], scale: f32[3,3], zero: u4[3,3], block: 32,
    measured: false | true
}

rewrite lookup_by_blocks {
  match Gather(blocks(table, scale, zero, 1, block), ids)
  require dim(table, 1) % block == 0
  => com.microsoft.GatherBlockQuantized(packed_rows(table, 0), ids, scale, packed_rows(zero, 0), bits=bits_of(table),
    block_size=block, gather_axis=0, quantize_axis=1)
  check table: u8[3,32], scale: f32[3,2], zero: u8[3,2], block: 16, ids: within(i64[2,3], -3, 2)
  check table: u4[2,48], scale: f32[2,3], zero: u4[2,3], block: 16, ids: within(i32[4], -2, 1) | i64[0] | input(1)
}

# For ragged blocks, and for kernels that take no bytes. A tied table is then stored twice.
rewrite lookup_by_blocks_of_nibbles {
  match Gather(blocks(table, scale, zero, 1, block), ids)
  require dtype(table) == u4
  => com.microsoft.GatherBlockQuantized(table, ids, scale, zero, block_size=block, gather_axis=0, quantize_axis=1)
  check table: u4[2,32] | u4[2,24], scale: f32[2,2], zero: u4[2,2], block: 16, ids: within(i64[4], -2, 1)
}

illegal blocks_expanded_on_each_run {
  match DequantizeLinear(x, block_size=block, **_)
  when block > 0 => refuse("no kernel takes these blocks")
  check x: u8[4,2], x_scale: f32[4,1], block: 2
  allow x: u8[4,2], x_scale: f32[2], block: 0
}
