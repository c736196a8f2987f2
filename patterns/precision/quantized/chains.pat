# onnxruntime's ops that take levels and give levels. Its optimizer would find some of them, but not in every model.
from onnxc.patterns.precision.quantized.levels import cannot_saturate

pattern activation(steps, scale, zero) {
  match shared DequantizeLinear(steps, const scale, const zero, axis=_)
  require dtype(steps) == u8 and dtype(scale) == f32 and rank(scale) == 0
}

pattern weight(steps, scale, zero, axis) {
  match shared DequantizeLinear(const steps, const scale, const zero, axis=axis)
  require dtype(steps) == i8 and dtype(scale) == f32 and rank(scale) == 1 and is_filled(zero, 0)
}

rewrite keep_levels {
  match QuantizeLinear(activation(steps, scale, zero), const other, const other_zero, axis=_)
  require rank(other) == 0 and dtype(other_zero) == u8 and item(other) == item(scale) and item(other_zero) == item(zero)
  require 2**-100 < item(scale) < 2**100
  => steps
  check steps: u8[2,3], scale: 0.013, zero: u8(120), other: 0.013, other_zero: u8(120)
}

rewrite clamp_by_quantizing {
  match QuantizeLinear(Relu(x) | Clip(x, const low, const high), const scale, const zero, axis=_)
  require dtype(x) == f32 and dtype(zero) == u8 and rank(scale) == 0 and item(scale) > 0
  require -item(zero) * item(scale) >= (0 if low == none else item(low))
  require high == none or (254.9 - item(zero)) * item(scale) <= item(high)
  => QuantizeLinear(x, scale, zero)
  check x: f32[2,3], low: 0.0, high: 6.0, scale: 0.013, zero: u8(0)
}

rewrite integer_convolution {
  match sums = Conv(activation(x, x_scale, x_zero), weight(w, w_scale, w_zero, 0),
    DequantizeLinear(const b, const b_scale, axis=0) | none, **rest)
  match QuantizeLinear(sums, const scale, const zero, axis=_)
  require dtype(zero) == u8 and rank(scale) == 0 and cannot_saturate(w, 0)
  require b == none or (dtype(b) == i32 and near(array(b_scale) / array(w_scale), item(x_scale), 1e-6))
  => QLinearConv(x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, b, **rest)
  check x: u8[1,2,3,3], x_scale: 0.5, x_zero: u8(120), w: within(i8[2,2,2,2], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), b: i32([70, -300]), b_scale: [0.25, 0.125], scale: 37.3, zero: u8(100)
}

rewrite integer_sum {
  match QuantizeLinear(Add(activation(a, a_scale, a_zero), activation(b, b_scale, b_zero)), const scale, const zero,
    axis=_)
  require dtype(zero) == u8 and rank(scale) == 0
  => com.microsoft.QLinearAdd(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero)
  check a: u8[2,3], a_scale: 0.0131, a_zero: u8(3), b: u8[3], b_scale: 0.2173, b_zero: u8(2), scale: 0.377, zero: u8(5)
}

rewrite integer_mean {
  match QuantizeLinear(GlobalAveragePool(activation(x, x_scale, x_zero)), const scale, const zero, axis=_)
  require dtype(zero) == u8 and rank(scale) == 0
  => com.microsoft.QLinearGlobalAveragePool(x, x_scale, x_zero, scale, zero)
  check x: u8[2,3,5,3], x_scale: 0.0131, x_zero: u8(128), scale: 0.0097, zero: u8(120)
}

rewrite integer_maximum {
  match QuantizeLinear(MaxPool(activation(x, scale, zero), **rest), const other, const other_zero, axis=_)
  require item(scale) > 0
  => QuantizeLinear(DequantizeLinear(MaxPool(x, **rest), scale, zero), other, other_zero)
  check x: u8[1,2,4,4], scale: 0.013, zero: u8(120), other: 0.013, other_zero: u8(120), kernel_shape: [2,2]
}
