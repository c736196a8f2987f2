# What the CPU kernels of this release and all older ones reject or compute wrongly.

family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare

# Without the rank there is no other form.
define may_be_empty(x) {
  => known(rank(x)) and maybe(any([n == 0 for n in shape(x)]))
}

illegal onnxruntime_reduction_of_nothing for R in Reduce {
  match R(x, axes=const axes, **_)
  when len(axes) > 0 and min(axes) < 0 and may_be_empty(x) =>
    refuse("a reduction of an empty tensor ignores negative axes")
  check x: f32["n",3], axes: [-1]
  allow x: f32[2,3], axes: [-1]
}

illegal onnxruntime_arg_of_nothing for R in ArgMax | ArgMin {
  match R(x, axis=axis, **_)
  when axis < 0 and may_be_empty(x) => refuse("a reduction of an empty tensor ignores negative axes")
  check x: f32["n",3], axis: -1
  allow x: f32[2,3], axis: -1
}

illegal onnxruntime_large_blocks {
  match com.microsoft.MatMulNBits(a, block_size=block, **_)
  when block > 256 => refuse("MatMulNBits fails or gives zeros with blocks above 256")
  check a: f32[1,16], B: const u8[1,1,256], scales: const f32[1], K: 16, N: 1, block: 512
  allow a: f32[1,16], B: const u8[1,1,8], scales: const f32[1], K: 16, N: 1, block: 16
}
