# onnxruntime's ops that take levels and give levels. Its optimizer would find some of them, but not in every model.
from onnxc.patterns.precision.quantized.levels import cannot_saturate, is_ordinary

pattern activation(steps, scale, zero) {
  match shared DequantizeLinear(steps, const scale, const zero, axis=_)
  require dtype(steps) == u8 and dtype(scale) == f32 and rank(scale) == 0 and rank(zero) == 0
}

pattern weight(steps, scale, zero, axis) {
  match shared DequantizeLinear(const steps, const scale, const zero, axis=axis)
  require dtype(steps) == i8 and dtype(scale) == f32 and rank(scale) == 1 and is_filled(zero, 0)
}

rewrite keep_levels {
  match QuantizeLinear(activation(steps, scale, zero), const other, const other_zero, axis=_)
  require rank(other) == 0 and dtype(other_zero) == u8 and item(other) == item(scale) and item(other_zero) == item(zero)
  require is_ordinary(scale)
  => steps
  check steps: u8[2,3], scale: 0.013, zero: u8(120), other: 0.013 | 0.014, other_zero: u8(120) | u8(121)
}

rewrite clamp_by_quantizing {
  match QuantizeLinear(Relu(x) | Clip(x, const low, const high?), const scale, const zero, axis=_)
  require dtype(x) == f32 and dtype(zero) == u8 and rank(scale) == 0 and item(scale) > 0
  require -item(zero) * item(scale) >= (0 if low == none else item(low))
  require high == none or (254.9 - item(zero)) * item(scale) <= item(high)
  => QuantizeLinear(x, scale, zero)
  check x: f32[2,3], low: 0.0 | -1.0, high: none | 6.0 | 1.0, scale: 0.013, zero: u8(0) | u8(70)
}

# An integer kernel may round a tie the other way. It multiplies and divides scales first, which must not overflow.
private pattern requantized(real, scale, zero) {
  match QuantizeLinear(real, const scale, const zero, axis=_)
  require dtype(zero) == u8 and rank(scale) == 0 and rank(zero) == 0 and is_ordinary(scale) and approximates(1 / 255)
}

rewrite integer_convolution {
  match sums = Conv(activation(x, x_scale, x_zero), weight(w, w_scale, w_zero, 0),
    DequantizeLinear(const b, const b_scale, axis=0) | none, **rest)
  match requantized(sums, scale, zero)
  require is_ordinary(x_scale, w_scale) and cannot_saturate(w, 0)
  require b == none or (dtype(b) == i32 and is_within(b, -(2**30), 2**30) and shape(b_scale) == shape(w_scale))
  require b == none or near([s / t for s, t in elements(b_scale), elements(w_scale)], item(x_scale), 1e-6)
  => QLinearConv(x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, b, **rest)
  check x: u8[1,2,5,4], x_scale: 0.5, x_zero: u8(120), w: within(i8[2,2,2,2], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), b: i32([70, -300]), b_scale: [0.25, 0.125], scale: 37.3, zero: u8(100),
    pads: none | [1,0,2,1], strides: [1,1] | [2,1], measured: true
  check x: u8[2,2,7], x_scale: 0.5, x_zero: u8(120), w: within(i8[2,1,3], -60, 60), w_scale: [0.5, 0.25],
    w_zero: i8([0, 0]), b: i32([70, -300]), b_scale: [0.25, 0.125], scale: 37.3, zero: u8(100), group: 2,
    dilations: [2], measured: true
}

# The kernel takes the zero points off last, so it loses digits where an input's scale dwarfs the result's.
rewrite integer_sum {
  match requantized(Add(activation(a, a_scale, a_zero), activation(b, b_scale, b_zero)), scale, zero)
  require is_ordinary(a_scale, b_scale) and max(item(a_scale), item(b_scale)) < 2**12 * item(scale)
  => com.microsoft.QLinearAdd(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero)
  check a: u8[2,3], a_scale: 0.0131, a_zero: u8(3), b: u8[3] | u8[2,1] | u8[], b_scale: 0.2173, b_zero: u8(2),
    scale: 0.377, zero: u8(5), measured: true
}

# The kernel fails unless the ratio of the scales, divided by the number of pixels, lies between 2^-32 and 256.
rewrite integer_mean {
  match requantized(GlobalAveragePool(activation(x, x_scale, x_zero)), scale, zero)
  require rank(x) > 2 and 2**-8 < item(x_scale) / item(scale) < 2**8 - 1 and nonempty(shape(x)[2:])
  => com.microsoft.QLinearGlobalAveragePool(x, x_scale, x_zero, scale, zero)
  check x: u8[2,3,5,3] | u8[1,2,6] | u8[0,2,3,3], x_scale: 0.0131, x_zero: u8(128), scale: 0.0097, zero: u8(120),
    measured: true
}

rewrite integer_maximum {
  match QuantizeLinear(MaxPool(activation(x, scale, zero), **rest), const other, const other_zero, axis=_)
  require is_ordinary(scale) and rank(other) == 0
  => QuantizeLinear(DequantizeLinear(MaxPool(x, **rest), scale, zero), other, other_zero)
  check x: u8[1,2,4,4], scale: 0.013, zero: u8(120), other: 0.013, other_zero: u8(120), kernel_shape: [2,2],
    pads: none | [1,1,1,1], opset: 22
}
