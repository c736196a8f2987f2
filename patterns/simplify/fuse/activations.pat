# A written-out activation in f64 is left as it is: its constants need only be near those of the op.

# A constant that is this number to float32's or float16's precision, or to the digits that people write.
define is_about(c, number, x) {
  => is_one_number(c, x) and near(c, number, 1e-3 if dtype(x) == f16 else 2e-5)
}

pattern halved(x) {
  match Mul(x, 0.5) | Div(x, 2.0)
}

pattern one_plus_erf(x) {
  match Add(Erf(Div(x, const root) | Mul(x, const inverse)), 1.0)
  require is_about(root or inverse, sqrt(2 if root else 0.5), x)
}

# x + 0.044715 x^3, in the ways that frameworks write it.
pattern cubic(x) {
  match square = Mul(x, x) | Pow(x, 2.0)
  match cube = Mul(Pow(x, 3.0) | Mul(x, square), const c) | Mul(x, Mul(x, Mul(x, const c)) | Mul(square, const c))
  match Add(x, cube)
  require is_about(c, 0.044715, x)
}

pattern one_plus_tanh(x) {
  match Add(Tanh(Mul(cubic(x), const factor)), 1.0)
  require is_about(factor, 0.7978845608, x)
}

rewrite fuse_gelu {
  match gate = one_plus_erf(x)
  match halved(Mul(x, gate)) | Mul(halved(x), gate) | Mul(x, halved(gate))
  require has_op("Gelu") and dtype(x) != f64 else "the target has no Gelu, or it would be less exact"
  => Gelu(x)
  check x: f32[8], root: 1.4142135, inverse: 0.70710678
}

rewrite fuse_tanh_gelu {
  match gate = one_plus_tanh(x)
  match Mul(Mul(x, gate), 0.5) | Mul(Mul(x, 0.5), gate) | Mul(x, Mul(gate, 0.5))
  require has_op("Gelu") and dtype(x) != f64 else "the target has no Gelu, or it would be less exact"
  => Gelu(x, approximate="tanh")
  check x: f32[8], c: 0.044715, factor: 0.7978845608
}

pattern ramp(x) {
  match Clip(Add(x, 3.0), min=0.0, max=6.0)
  require is_float(x) and dtype(x) != f64
}

pattern sixth(x) {
  match Div(x, 6.0) | Mul(x, const factor)
  require factor == none or is_about(factor, 1 / 6, x)
}

rewrite fuse_hard_sigmoid {
  match sixth(ramp(x))
  => HardSigmoid(x, alpha=1 / 6, beta=0.5)
  check x: within(f32[16], -5, 5), factor: 0.16666667
}

rewrite fuse_hard_gate {
  match sixth(Mul(x, ramp(x))) | Mul(sixth(x), ramp(x))
  => Mul(x, HardSigmoid(x, alpha=1 / 6, beta=0.5))
  check x: within(f32[16], -5, 5), factor: 0.16666667
}

rewrite fuse_hard_swish {
  match Mul(x, HardSigmoid(x, alpha=alpha, beta=0.5))
  require has_op("HardSwish") and near(alpha, 1 / 6, 2e-5) else "the opset has no HardSwish, or the slope is not 1/6"
  => HardSwish(x)
  check x: within(f32[16], -5, 5), alpha: 0.16666667 | 0.2
}

# Only with the maximum taken off: without that, the original overflows where Softmax does not.
rewrite fuse_softmax {
  match e = Exp(Sub(x, ReduceMax(x, axes=const axes, keepdims=1, noop_with_empty_axes=_)))
  match Div(e, ReduceSum(e, axes=const summed, keepdims=1, noop_with_empty_axes=_))
  require dtype(x) in [f32, f64] and size(axes) == 1 and size(summed) == 1 else "it is not over one axis"
  let axis = item(axes) % rank(x)
  require axis == item(summed) % rank(x) else "the axes differ"
  when opset() >= 13 => Softmax(x, axis=axis)
  when opset() >= 11 and axis == rank(x) - 1 => Softmax@11(x, axis=axis)
  check x: f32[2,3,4], axes: [-1] | [1], summed: [1] | [2], opset: 11 | 18
}
