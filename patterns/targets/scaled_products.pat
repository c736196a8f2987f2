# For a toolchain that computes in float16, where the sums of a quantized layer overflow.
from "onnxc/legalize/decompose/quantization.pat" import minus, per_row

# Each factor is divided by 256 first, which rounds nothing, and the scale makes up for that.
define fractions(steps, zero) {
  => Mul(minus(steps, zero, f32), 1 / 256)
}

rewrite scale_before_multiplying {
  match sums = MatMulInteger(a, const b, a_zero?, const b_zero?)
  match Mul(Cast(sums, to=f32), shared Mul(a_scale, const b_scale))
  require is_within(b_scale, -1, 1)
  => Mul(MatMul(fractions(a, per_row(a_zero)), fractions(b, b_zero)), Mul(a_scale, Mul(b_scale, 65536)))
  check a: u8[2,3], b: i8[3,4], a_zero: none | u8[], b_zero: none | i8(0), a_scale: within(f32[], 0.01, 0.1),
    b_scale: 0.02 | [0.01, 0.02, 0.03, 0.04]
}

rewrite scale_before_convolving {
  match sums = ConvInteger(x, const w, x_zero?, const w_zero?, **rest)
  match Mul(Cast(sums, to=f32), shared Mul(x_scale, const w_scale))
  require is_within(w_scale, -1, 1) and (w_zero == none or size(w_zero) == 1)
  => Mul(Conv(fractions(x, x_zero), fractions(w, w_zero), **rest), Mul(x_scale, Mul(w_scale, 65536)))
  check x: u8[1,2,4], w: u8[3,2,2], x_zero: none | u8[], w_zero: u8(3), x_scale: within(f32[], 0.01, 0.1),
    w_scale: 0.02, pads: [1,1]
}

define is_plain(scale, zero) {
  => is_within(scale, 2**-30, 2**30) and rank(scale) < 2 and shape(scale) == shape(zero)
}

adapt product_between_pairs {
  match QLinearMatMul(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero)
  require is_int(a) and is_int(b) and dtype(a_scale) == f32 and size(a_scale) == size(y_scale) == 1
  require is_plain(a_scale, a_zero) and is_plain(b_scale, b_zero) and is_plain(y_scale, y_zero)
  let product = MatMul(DequantizeLinear(a, a_scale, a_zero), DequantizeLinear(b, b_scale, b_zero, axis=rank(b) - 1))
  => QuantizeLinear(product, y_scale, y_zero)
  check a: within(u8[2,3], 0, 255), a_scale: 0.013, a_zero: u8(120), b: within(u8[3,4], 0, 255), b_scale: 0.021,
    b_zero: u8(130), y_scale: 0.037, y_zero: u8(100)
}

adapt convolution_between_pairs {
  match QLinearConv(x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, bias?, **rest)
  require is_plain(x_scale, x_zero) and is_plain(w_scale, w_zero) and is_plain(y_scale, y_zero)
  let added = none if bias == none else Mul(Cast(bias, to=f32), Mul(x_scale, w_scale))
  let sums = Conv(DequantizeLinear(x, x_scale, x_zero), DequantizeLinear(w, w_scale, w_zero, axis=0), added, **rest)
  => QuantizeLinear(sums, y_scale, y_zero)
  check x: within(u8[1,2,4,4], 0, 255), x_scale: 0.013, x_zero: u8(120), w: within(u8[3,2,2,2], 0, 255),
    w_scale: 0.021, w_zero: u8(130), y_scale: 0.073, y_zero: u8(100), bias: none | i32[3]
  check x: within(u8[1,2,4], 0, 255), x_scale: 0.013, x_zero: u8(120), w: within(u8[3,2,2], 0, 255),
    w_scale: [0.011, 0.023, 0.031], w_zero: u8([130, 130, 130]), y_scale: 0.073, y_zero: u8(100), bias: i32[3]
}
