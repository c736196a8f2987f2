# A constant factor goes into the weights before it.
from "../linear.pat" import linear, product
from onnxc.patterns.simplify.absorb.channel_weights import rounded, scaled, vector

define is_per_column(times, y) {
  => rank(times) <= rank(y) and (size(times) == 1 or shape(times)[-1:] == [size(times)] == shape(y)[-1:])
}

rewrite fold_layer_scale {
  match y = linear(x, w, b) | product(x, w)
  match Mul(y, const times)
  require is_per_column(times, y)
  prefer is_private(w, b) else "the weights are shared"
  let factors = vector(elements(times), dim(w, 1))
  let plain = MatMul(x, scaled(w, factors, 1))
  => plain if b == none else Add(plain, rounded(vector(b, dim(w, 1)) * factors, w))
  check x: f32[2,3,4], w: f32[4,5], b: f32[5], times: f32[5] | f32[1,1,5] | 0.5
}

rewrite fold_scale_into_rms_norm {
  match y = RMSNormalization(x, const gamma, axis=-1, **rest)
  match Mul(y, const times)
  require is_per_column(times, y) and shape(gamma) == shape(y)[-1:]
  prefer is_private(gamma)
  => RMSNormalization(x, scaled(gamma, vector(elements(times), len(gamma)), 0), **rest)
  check x: f32[2,3,4], gamma: f32[4], times: f32[4] | 0.5, epsilon: 1e-2, opset: 23
}
