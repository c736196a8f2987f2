# For a toolchain that computes in float16, where the sums of a dynamically quantized layer overflow. Each factor is
# divided by 256 first, which rounds nothing, and the scale makes up for that.
from "onnxc/legalize/decompose/quantization.pat" import minus, per_row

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
