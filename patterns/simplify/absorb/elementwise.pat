from onnxc.patterns.helpers.channels import is_per_channel, rounded, vector
from onnxc.patterns.helpers.operands import is_moderate, is_only_output, is_private
from onnxc.patterns.helpers.movement import from_front

# Two constants whose product takes no more room than they do.
define combine_well(x, a, b) {
  => not is_const(x) and (size(a) == 1 or size(b) == 1 or shape(a) == shape(b)) and is_private(a, b)
}

# Integer division truncates, so it joins with nothing. Float16 rounds too coarsely to regroup.
rewrite merge_scales {
  match Mul(Mul(x, const a) | Div(x, const over), const b)
  require combine_well(x, a or over, b) else "the joint constant would grow the file"
  when is_int(x) and a => Mul(x, Mul(a, b))
  when dtype(x) in [f32, f64] and is_moderate(a or over, b) => Mul(x, Mul(a, b) if a else Div(b, over))
  check x: f32[2,3] | i64[2,3], a: [3,2,5] | 2, over: 2, b: 4 | [[2],[3]]
}

# Floats are joined only where they have one sign: x + c - c is how some models round.
rewrite merge_offsets {
  match Add(Add(x, const a), const b)
  require combine_well(x, a, b) else "the joint constant would grow the file"
  require is_int(x) or (dtype(x) in [f32, f64] and is_moderate(a, b) and min(elements(array(a) * array(b))) > 0)
    else "the constants may cancel"
  => Add(x, Add(a, b))
  check x: f32[2,3] | i64[2,3], a: [3,2,5] | -2, b: 4
}

rewrite fold_into_norm for N in BatchNormalization | BatchNormalization@9 {
  match y = N(x, const gamma, const beta, mean, variance, epsilon=eps, momentum=momentum)
  match Mul(y, const times) | Add(y, const plus)
  let n = len(gamma)
  require is_only_output(y) else "it is in training mode"
  require is_per_channel(times or plus, rank(x), n) else "it is not one number for each channel"
  require is_private(gamma, beta) else "the weights are shared"
  let factors = vector(times or 1, n)
  => N(x, rounded(vector(gamma, n) * factors, gamma), rounded(vector(beta, n) * factors + vector(plus, n), beta),
    mean, variance, epsilon=eps, momentum=momentum)
  check x: f32[2,3,3], gamma: f32[3], beta: f32[3], mean: f32[3], variance: within(f32[3], 0.5, 2), eps: 0.01,
    momentum: 0.9, times: f32[3,1] | f32[3], plus: f32[1,3,1], opset: 13 | 15
}

# Runtimes keep their blocked channel layout across a GlobalAveragePool, but not across a ReduceMean.
rewrite pool_whole_image {
  match ReduceMean(x, axes=const axes, keepdims=1, noop_with_empty_axes=_)
  require dtype(x) == f32 and rank(x) == 4 and x and from_front(axes, 4) == [2, 3] else "it is not over an image"
  => GlobalAveragePool(x)
  check x: f32[2,3,4,5], axes: [-1,-2] | [2,3] | [1,2]
}
