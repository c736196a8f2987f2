# Runtimes fuse a group like these into one integer kernel, but not once casts stand inside it.

pattern dequantized(x) {
  match DequantizeLinear(x, scale, **_)
  require dtype(scale) == f32
}

repair fp16_quantized_product for Op in MatMul | Gemm {
  match y = Op(dequantized(x), dequantized(w), **_)
  match QuantizeLinear(y | Relu(y), y_scale, **_)
  => computed_in(f32)
  check x: i8[2,3], w: i8[3,2], scale: 0.5, y_scale: 0.5
}

repair fp16_quantized_convolution for Op in Conv | ConvTranspose {
  match y = Op(dequantized(x), dequantized(w), **_)
  match QuantizeLinear(y | Relu(y), y_scale, **_)
  => computed_in(f32)
  check x: i8[1,2,3], w: i8[2,2,1], scale: 0.5, y_scale: 0.5
}
