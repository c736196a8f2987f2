# What the CPU kernels of this release and all older ones reject or compute wrongly.

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare

illegal onnxruntime_broadcast_norm_scale for N in LayerNormalization | RMSNormalization | SimplifiedLayerNormalization {
  match N(x, *weights, axis=axis, **_)
  when any([size(each) == 1 for each in weights if each != none]) => refuse("a norm's scale must have several elements")
  when any([size(each) != prod(shape(x)[axis:]) for each in weights if each != none])
    => refuse("a norm's scale cannot broadcast")
  check x: f32[2,3], weights: [f32[1]], axis: -1
  check x: f32[2,3], weights: [f32[3]], axis: 0
  allow x: f32[2,3], weights: [f32[3]], axis: -1
}

illegal onnxruntime_two_bits {
  match com.microsoft.MatMulNBits(a, bits=2, **_)
  => refuse("MatMulNBits does not take 2 bits")
  check a: f32[1,16], B: const u8[1,1,4], scales: const f32[1], K: 16, N: 1, block_size: 16
}

illegal onnxruntime_window_without_the_query {
  match com.microsoft.GroupQueryAttention(q, local_window_size=window, **_)
  when window >= 0 => refuse("GroupQueryAttention's window holds one key more than local_window_size")
  check q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3,
    seqlens_k: i32([1]), total_sequence_length: i32(2), window: 1
  allow q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3,
    seqlens_k: i32([1]), total_sequence_length: i32(2), window: -1
}

illegal onnxruntime_reduction_over_no_axis for R in Reduce {
  match R(x, axes=axes?, noop_with_empty_axes=1, **_)
  when not axes => refuse("a reduction over no axis fails, or skips its Abs or square")
  check x: f32[2,3], axes: none
  allow x: f32[2,3], axes: [0]
}

illegal onnxruntime_tiled_scalar {
  match Tile(x, repeats)
  when rank(x) == 0 => refuse("Tile takes no scalar")
  check x: f32[], repeats: i64([])
  allow x: f32[2], repeats: [2]
}
