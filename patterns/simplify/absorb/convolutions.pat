from onnxc.patterns.simplify.absorb.channel_weights import is_per_channel, reordered, response, rounded, scaled,
  vector
from onnxc.patterns.common.neighbours import follows_a_product
from onnxc.patterns.common.operands import is_moderate
from "affine.pat" import batch_norm, norm_factors

family Convolution = Conv | ConvTranspose

# A ConvTranspose's weights have the output channels of each group on axis 1.
define outputs_of(op, w, group) {
  => dim(w, 0) if op == "Conv" else dim(w, 1) * group
}

define scale_outputs(op, w, factors, group) {
  when op == "Conv" => scaled(w, factors, 0)
  => scaled(w, factors, 1, group)
}

rewrite drop_zero_bias for C in Convolution {
  match C(x, w, const b, **rest)
  require is_filled(b, 0) else "the bias is not zero"
  => C(x, w, **rest)
  check x: f32[1,2,4], w: f32[2,2,3], b: [0, 0] | [0, 1]
}

rewrite fold_norm_into_conv for C in Convolution {
  match batch_norm(C(x, const w, const b?, group=group, **rest), gamma, beta, mean, variance, eps)
  prefer is_private(w) else "the weights are shared"
  let n = outputs_of(C, w, group)
  let factors = norm_factors(gamma, variance, eps, n)
  let bias = (vector(b, n) - vector(mean, n)) * factors + vector(beta, n)
  prefer b == none or is_private(b) or is_private(mean) or is_private(beta) else "a new bias would grow the file"
  => C(x, scale_outputs(C, w, factors, group), rounded(bias, w), group=group, **rest)
  check x: f32[1,4,5], w: f32[4,2,3], b: none | f32[4], group: 2, opset: 8 | 13 | 15,
    gamma: f32[4], beta: f32[4], mean: f32[4], variance: within(f32[4], 0.5, 2), eps: 0.01
}

rewrite fold_scale_into_conv for C in Convolution {
  match y = C(x, const w, const b?, group=group, **rest)
  match Mul(y, const times) | Div(y, const over)
  let n = outputs_of(C, w, group)
  require is_per_channel(times or over, rank(w), n) else "the scale is not one for each channel"
  prefer is_private(w, b) else "the weights are shared"
  let factors = vector(times, n) if times else 1 / vector(over, n)
  => C(x, scale_outputs(C, w, factors, group), b and rounded(vector(b, n) * factors, w), group=group, **rest)
  check x: f32[1,4,6], w: f32[4,2,3], b: none | f32[4], group: 2, times: f32[4,1] | f32[4] | f32[], over: 3.0
}

rewrite fold_bias_into_conv for C in Convolution {
  match y = C(x, w, const b?, group=group, **rest)
  match Add(y, const plus) | Sub(y, const minus)
  let n = outputs_of(C, w, group)
  require is_static(n) and is_per_channel(plus or minus, rank(w), n) else "the bias is not one for each channel"
  prefer (b and is_private(b)) or (size(plus or minus) == n and is_private(plus or minus)) or n <= 32
    else "a new bias would grow the file"
  => C(x, w, rounded(vector(b, n) + vector(plus, n) - vector(minus, n), w), group=group, **rest)
  check x: f32[1,4,6], w: f32[4,2,3], b: none | f32[4], group: 2, plus: f32[1,4,1] | f32[4], minus: 3.0
}

# A factor of one half is left. It ends a written-out Gelu, which runtimes fuse only if it is whole.
rewrite fold_input_scale_into_conv for C in Convolution {
  match C(Mul(x, const times), const w, b?, group=group, **rest)
  let n = dim(w, 1) * group if C == "Conv" else dim(w, 0)
  require rank(x) == rank(w) and (size(times) == 1 or dim(x, 1) == n) else "the scale widens the input"
  require is_per_channel(times, rank(w), n) else "the scale is not one for each channel"
  prefer not is_filled(times, 0.5) else "the half may be part of a Gelu"
  prefer is_private(w) else "the weights are shared"
  when C == "Conv" => C(x, scaled(w, vector(times, n), 1, group), b, group=group, **rest)
  => C(x, scaled(w, vector(times, n), 0), b, group=group, **rest)
  check x: f32[1,4,4] | f32[1,1,4], w: f32[4,2,3], b: f32[4], group: 2, times: f32[4,1] | f32[4] | f32[], pads: [1,2]
}

# Padding would be shifted too. A large offset would leave the result as a difference of large numbers.
rewrite fold_input_bias_into_conv {
  match Conv(Add(x, const plus), const w, const b, group=group, pads=pads?, auto_pad="NOTSET" | "VALID", **rest)
  let n = dim(w, 1) * group
  require not any(pads or []) else "the Conv pads"
  require rank(x) == rank(w) and (size(plus) == 1 or dim(x, 1) == n) else "the bias widens the input"
  require is_per_channel(plus, rank(w), n) else "the bias is not one for each channel"
  prefer is_private(b) else "the bias is shared"
  require dtype(w) in [f32, f64] and max(elements(abs(array(plus)))) <= 16 else "precision would be lost"
  => Conv(x, w, rounded(vector(b, dim(w, 0)) + response(w, vector(plus, n), group), w), group=group, **rest)
  check x: f32[1,4,4], w: f32[6,2,3], b: f32[6], group: 2, plus: f32[4,1] | f32[], pads: none | [1,0]
}

# An offset has to stay before a Conv that pads, but a scale can pass it.
rewrite fold_scale_past_offset_into_conv {
  match Conv(Add(Mul(x, const times), const plus), const w, b?, group=group, **rest)
  let n = dim(w, 1) * group
  require rank(x) == rank(w) and dim(x, 1) == n else "the scale may widen the input"
  require is_per_channel(times, rank(w), n) and is_per_channel(plus, rank(w), n)
    else "they are not one for each channel"
  require dtype(w) in [f32, f64] and is_moderate(times) else "precision would be lost"
  prefer is_private(w, plus, times) else "the weights are shared"
  prefer not follows_a_product(x) else "runtimes keep their channel layout across the pair, but not across an Add"
  => Conv(Add(x, Div(plus, times)), scaled(w, vector(times, n), 1, group), b, group=group, **rest)
  check x: f32[1,4,4], w: f32[4,2,3], b: none | f32[4], group: 2, times: within(f32[4,1], 0.5, 2) | 0.3,
    plus: f32[4,1] | f32[], pads: [1,2]
}

rewrite fold_channel_order_into_conv {
  match picked = Gather(x, const order, axis=1)
  match Conv(picked | Add(picked, const plus), const w, b?, group=1, **rest)
  let n = dim(w, 1)
  require rank(x) == rank(w) and rank(order) == 1 and dim(x, 1) == n and sorted(elements(order)) == range(n)
    else "it is not another order of the channels"
  require plus == none or is_per_channel(plus, rank(w), n) else "the offset is not one for each channel"
  prefer is_private(w, plus) else "the weights are shared"
  when plus == none => Conv(x, reordered(w, order, 1), b, **rest)
  when size(plus) == 1 => Conv(Add(x, plus), reordered(w, order, 1), b, **rest)
  => Conv(Add(x, reordered(plus, order, 1 - rank(w))), reordered(w, order, 1), b, **rest)
  check x: f32[1,3,4], order: [2,0,1] | [0,0,1], plus: f32[3,1] | f32[1,3,1] | f32[], w: f32[2,3,3], b: f32[2],
    pads: [1,2]
}
