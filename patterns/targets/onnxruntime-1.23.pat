# What the CPU kernels of this release and all older ones reject or compute wrongly.

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare

illegal onnxruntime_broadcast_norm_scale for N in LayerNormalization | RMSNormalization | SimplifiedLayerNormalization {
  match N(x, *weights, axis=axis, **_)
  when any([size(each) == 1 for each in weights if each != none]) => refuse("a norm's scale must have several elements")
  when any([size(each) != prod(shape(x)[axis:]) for each in weights if each != none])
    => refuse("a norm's scale cannot broadcast")
}

illegal onnxruntime_two_bits {
  match com.microsoft.MatMulNBits(a, bits=2, **_)
  => refuse("MatMulNBits does not take 2 bits")
}

illegal onnxruntime_window_without_the_query {
  match com.microsoft.GroupQueryAttention(q, local_window_size=window, **_)
  when window >= 0 => refuse("GroupQueryAttention's window holds one key more than local_window_size")
}

illegal onnxruntime_reduction_over_no_axis for R in Reduce {
  match R(x, axes=axes?, noop_with_empty_axes=1, **_)
  when not axes => refuse("a reduction over no axis fails, or skips its Abs or square")
}

illegal onnxruntime_tiled_scalar {
  match Tile(x, repeats)
  when rank(x) == 0 => refuse("Tile takes no scalar")
}
