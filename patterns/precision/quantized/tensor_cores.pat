# The layers that TensorRT is reported to run no faster in int8.
illegal integer_convolution_of_few_channels {
  match Conv(shared DequantizeLinear(x, **_), w, group=1, **_)
  when min(shape(w)[:2]) < 16 => refuse("tensor cores take channels in sixteens")
  check x: u8[1,3,2,2], x_scale: 0.5, w: f32[16,3,1,1]
  allow x: u8[1,16,2,2], x_scale: 0.5, w: f32[16,16,1,1]
}

illegal integer_product_with_a_vector {
  match MatMul(shared DequantizeLinear(x, **_), w)
  when dim(w, -1) == 1 or size(x) == dim(x, -1) => refuse("tensor cores do not multiply vectors")
  check x: u8[1,4], x_scale: 0.5, w: f32[4,4]
  allow x: u8[2,4], x_scale: 0.5, w: f32[4,4]
}
