# What the CPU kernels of this release and all older ones reject or compute wrongly.
from "onnxruntime-1.32.pat" import dequantized, has_its_own_scale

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

# The rest are faults of the optimizer that 1.15 and 1.26 have, and 1.32 has not. No release in between was tried.
illegal onnxruntime_conv_bias_scale {
  match Conv(dequantized(a, a_scale), dequantized(w, w_scale), dequantized(b, b_scale), **_)
  when has_its_own_scale(b, b_scale, a_scale, w_scale) => refuse("a quantized Conv ignores the scale of its bias")
  check a: u8[1,1,2], a_scale: 0.5, w: i8[2,1,1], w_scale: 0.5, b: i32([3,4]), b_scale: 0.5
  allow a: u8[1,1,2], a_scale: 0.5, w: i8[2,1,1], w_scale: 0.5, b: i32([3,4]), b_scale: 0.25
}

illegal onnxruntime_lost_sign for R in Reshape | Transpose | Squeeze | Unsqueeze | Slice | MaxPool {
  match R(shared DequantizeLinear(steps, scale, none, **_), **_)
  when dtype(steps) in [i8, i16] and size(scale) == 1 =>
    refuse("behind a DequantizeLinear without a zero point, ", R, " is quantized again as unsigned")
  check steps: i8[1,2,2], scale: 0.5, shape: [4], axes: [0], starts: [0], ends: [1], kernel_shape: [2]
}
