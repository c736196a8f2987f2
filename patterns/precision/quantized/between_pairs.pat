# For a toolchain that computes in integers only where one op stands between a DequantizeLinear and a QuantizeLinear.
from onnxc.patterns.common.element_types import whole_numbers
from onnxc.patterns.precision.quantized.levels import is_ordinary

private define round_trip(x, scale, zero) {
  => DequantizeLinear(QuantizeLinear(x, scale, zero), scale, zero)
}

rewrite bias_inside_the_product {
  match x = shared DequantizeLinear(steps, const x_scale, const x_zero, axis=_)
  match w = shared DequantizeLinear(const levels, const w_scale, w_zero?, axis=_)
  match b = DequantizeLinear(const bias, const b_scale, axis=_)
  match y = QuantizeLinear(Add(MatMul(x, w), b), const scale, const zero, axis=_)
  require dtype(x) == f32 and rank(x_scale) == 0 and rank(scale) == 0 and is_static(shape(x)) and size(y) > 0
    and size(x) > 0
  require rank(w) == 2 and shape(b) == [dim(w, 1)] and is_ordinary(x_scale, scale)
  # A Gemm adds in another order, which must move no result by more than a level.
  require item(x_scale) * max([abs(s) for s in elements(w_scale)]) <= item(scale) and approximates(1 / 255)
  when rank(x) == 2 => QuantizeLinear(Gemm(x, w, b), scale, zero)
  => QuantizeLinear(Reshape(round_trip(Gemm(round_trip(Reshape(x, [-1, dim(w, 0)]), x_scale, x_zero), w, b), scale,
    zero), shape(y)), scale, zero)
  check steps: u8[3,4] | u8[2,3,4], x_scale: 0.013, x_zero: u8(120), levels: i8[4,2], bias: within(i32[2], -90, 90),
    w_scale: 0.0117, b_scale: 0.0173, scale: 0.0371, zero: u8(100), measured: true
}

illegal bias_behind_the_product {
  match Add(MatMul(x, w), DequantizeLinear(const bias, **_))
  => refuse("no integer kernel takes this bias")
  check x: f32[2,2], w: f32[2,2], bias: i32[2], x_scale: 0.5
}

illegal clamp_before_the_pair {
  match QuantizeLinear(Relu(x) | Clip(x, low?, high?), const scale, const zero, axis=_)
  let least, most = whole_numbers(dtype(zero))
  let cuts_below = (least - item(zero) + 0.4) * item(scale) < (0 if low == none else item(low))
  let cuts_above = high != none and (most - item(zero) - 0.4) * item(scale) > item(high)
  when maybe(cuts_below or cuts_above) => refuse("quantizing does not clamp as this op does")
  check x: f32[2], low: 0.0, high: 6.0, scale: 0.013, zero: u8(3)
  allow x: f32[2], low: 0.0, high: 6.0, scale: 0.013, zero: u8(0)
}
