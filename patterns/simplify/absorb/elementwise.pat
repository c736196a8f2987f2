from onnxc.patterns.simplify.absorb.channel_weights import is_per_channel, rounded, scaled, vector
from onnxc.patterns.common.operands import is_moderate, is_power_of_two
from onnxc.patterns.simplify.reduce.data_movement import from_front

# Two constants whose product takes no more room than they do.
define combine_well(x, a, b) {
  => not is_const(x) and (size(a) == 1 or size(b) == 1 or shape(a) == shape(b)) and is_private(a, b)
}

# Floats are regrouped only where that is exact, since a Floor or a Cast may follow. Integer division truncates, so
# it joins with nothing.
rewrite merge_scales {
  match Mul(Mul(x, const a) | Div(x, const over), const b)
  prefer combine_well(x, a or over, b) else "the joint constant would grow the file"
  let is_safe = dtype(x) in [f32, f64] and is_moderate(a or over, b)
  when a and (is_int(x) or (is_safe and (is_power_of_two(a) or is_power_of_two(b)))) => Mul(x, Mul(a, b))
  when over and is_safe and is_power_of_two(b) => Div(x, Div(over, b))
  check x: f32[2,3] | i64[2,3], a: [3,2,5] | 2, over: 3, b: 4 | [[2],[3]]
}

rewrite merge_offsets {
  match Add(Add(x, const a), const b)
  require is_int(x) else "floats would round otherwise"
  prefer combine_well(x, a, b) else "the joint constant would grow the file"
  => Add(x, Add(a, b))
  check x: f32[2,3] | i64[2,3], a: [3,2,5] | -2, b: 4
}

rewrite fold_into_norm for N in BatchNormalization | BatchNormalization@9 {
  match y = N(x, const gamma, const beta, mean, variance, epsilon=eps, momentum=momentum)
  match Mul(y, const times) | Add(y, const plus)
  let n = len(gamma)
  require is_only_output(y) else "it is in training mode"
  require is_per_channel(times or plus, rank(x), n) else "it is not one number for each channel"
  prefer is_private(gamma, beta) else "the weights are shared"
  let factors = vector(times or 1, n)
  => N(x, scaled(gamma, factors, 0), rounded(vector(beta, n) * factors + vector(plus, n), beta),
    mean, variance, epsilon=eps, momentum=momentum)
  check x: f32[2,3,3], gamma: f32[3], beta: f32[3], mean: f32[3], variance: within(f32[3], 0.5, 2), eps: 0.01,
    momentum: 0.9, times: f32[3,1] | f32[3], plus: f32[1,3,1], opset: 13 | 15
}

# Runtimes keep their blocked channel layout across a GlobalAveragePool, but not across a ReduceMean.
rewrite pool_whole_image {
  match ReduceMean(x, axes=const axes, keepdims=1, noop_with_empty_axes=_)
  require dtype(x) == f32 and rank(x) == 4 and from_front(axes, 4) == [2, 3] else "it is not over an image"
  require nonempty(shape(x)[1:]) else "onnxruntime's GlobalAveragePool refuses an empty image"
  => GlobalAveragePool(x)
  check x: f32[2,3,4,5], axes: [-1,-2] | [2,3] | [1,2]
}
