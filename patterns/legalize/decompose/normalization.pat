# Variances are means of centred squares. The schemas' own E[x²] - E[x]² cancels when the mean is large.
from onnxc.patterns.common.variadic import folded
from "onnxc/legalize/versions/shape_math.pat" import dims, extent
from "onnxc/legalize/versions/batch_normalization.pat" import per_channel
from onnxc.patterns.repair.operand_shapes import is_given

define mean_square(x, axes) {
  => ReduceMean(Mul(x, x), axes=axes)
}

# The normalized data, the mean and the standard deviation.
define moments(x, axes, epsilon) {
  let mean = ReduceMean(x, axes=axes)
  let centred = Sub(x, mean)
  let deviation = Sqrt(Add(mean_square(centred, axes), epsilon))
  => Div(centred, deviation), mean, deviation
}

define stashed(x, stash) {
  when dtype(stash) == f64 => as_type(x, f64)
  => widened(x)
}

# Where the rank is not known, the axes from `axis` on can only be named by merging them.
define rows(x, axis) {
  when axis < 0 or known(rank(x)) => x, range(axis, 0 if axis < 0 else rank(x))
  => Flatten(x, axis=axis), [1]
}

define unrowed(y, x, axis) {
  when axis < 0 or known(rank(x)) => y
  => Reshape(y, Shape(x), allowzero=1)
}

adapt layer_norm {
  match y, mean, inverse = LayerNormalization(x, scale, bias?, axis=axis, epsilon=epsilon, stash_type=stash)
  require axis < 0 or known(rank(x)) or not (used(mean) or used(inverse))
    else "Mean or InvStdDev is used, and the rank is not known"
  let data, axes = rows(stashed(x, stash), axis)
  let normal, centre, deviation = moments(data, axes, epsilon)
  let scaled = Mul(rounded_like(unrowed(normal, x, axis), x), scale)
  => scaled if bias == none else Add(scaled, bias),
    as_type(centre, dtype(stash)), as_type(Reciprocal(deviation), dtype(stash))
  check x: f32[2,3,4] | within(f32[2,3,4], 1000, 1100), scale: f32[3,4], bias: none | f32[3,4], axis: 1 | -2,
    epsilon: 0.1, stash: 1, target: 9
  check x: unranked(f32[2,3,4]) | unranked(f32[2,0,4]), scale: f32[4], axis: 2 | -1, epsilon: 1e-5, stash: 1,
    mean: none, inverse: none, target: 11
  check x: within(f16[2,8], -900, 900), scale: f16[8], axis: -1, epsilon: 1e-5, stash: 1, target: 16
}

adapt rms_norm {
  match RMSNormalization(x, scale, axis=axis, epsilon=epsilon, stash_type=stash)
  let data, axes = rows(stashed(x, stash), axis)
  let normal = Div(data, Sqrt(Add(mean_square(data, axes), epsilon)))
  => Mul(rounded_like(unrowed(normal, x, axis), scale), scale)
  check x: f32[2,3,4] | unranked(f32[2,3,4]), scale: f32[3,4], axis: 1 | -2, epsilon: 0.1, stash: 1, target: 11
  check x: within(f16[2,8], -900, 900), scale: f16[8], axis: -1, epsilon: 1e-5, stash: 1, target: 21
}

define group_normalized(x, groups, epsilon) {
  let size = prod(shape(x)[1:]) // groups
  let grouped = Reshape(x, [0, groups, size if known(size) and is_static(size) else -1])
  let normal, _, _ = moments(grouped, [2], epsilon)
  when dtype(x) == f64 => Reshape(normal, dims(x))
  => Reshape(InstanceNormalization(grouped, [1.0] * groups, [0.0] * groups, epsilon=epsilon), dims(x))
}

adapt group_norm {
  match GroupNormalization@21(x, scale, bias, num_groups=groups, epsilon=epsilon, stash_type=stash)
  let normal = rounded_like(group_normalized(stashed(x, stash), groups, epsilon), x)
  let flat = Reshape(normal, [0,0,-1])
  when known(rank(x)) => Add(Mul(normal, per_channel(x, scale)), per_channel(x, bias))
  => Reshape(Add(Mul(flat, Unsqueeze(scale, axes=[1])), Unsqueeze(bias, axes=[1])), Shape(x))
  check x: unranked(f32[2,4,3]), scale: f32[4], bias: f32[4], groups: 2, epsilon: 0.1, stash: 1, target: 13
  check x: f32["n",4,3,2] | f32[3,4], scale: f32[4], bias: f32[4], groups: 2, epsilon: 0.1, stash: 1 | 11, target: 11
}

define for_each_channel(values, x, groups) {
  => Reshape(Tile(Unsqueeze(values, axes=[1]), Concat([1], Div(extent(x, 1), groups), axis=0)), [-1])
}

adapt group_norm_up {
  match GroupNormalization@18(x, scale, bias, num_groups=groups, epsilon=epsilon)
  => GroupNormalization@21(x, for_each_channel(scale, x, groups), for_each_channel(bias, x, groups),
    num_groups=groups, epsilon=epsilon, stash_type=f64 if dtype(x) == f64 else none)
  check x: input([[[1.0], [3.0], [0.0], [8.0]]]), scale: [2.0, 3.0] | input([2.0, 3.0]), bias: [0.0, 1.0], groups: 2,
    epsilon: 0.0, expect: [[[-2], [2], [-2], [4]]]
}

adapt instance_norm {
  match InstanceNormalization(x, scale, bias, epsilon=epsilon)
  require rank(x) > 2 else "it has no spatial axis"
  let normal, _, _ = moments(widened(x), range(2, rank(x)), epsilon)
  => Add(Mul(rounded_like(normal, x), per_channel(x, scale)), per_channel(x, bias))
  check x: f32[2,3,4] | f32["n",3,2,2], scale: f32[3], bias: f32[3], epsilon: 0.1
}

adapt batch_norm for B in BatchNormalization@7 | BatchNormalization@9 | BatchNormalization@14 | BatchNormalization@15 {
  match *ys = B(x, scale, bias, mean, variance, epsilon=epsilon, momentum=_)
  require len(ys) == 1 else "it is training"
  let wide = widened(x)
  let gain = Div(rounded_like(scale, wide), Sqrt(Add(rounded_like(variance, wide), epsilon)))
  let centred = Sub(wide, per_channel(x, rounded_like(mean, wide)))
  => rounded_like(Add(Mul(centred, per_channel(x, gain)), per_channel(x, rounded_like(bias, wide))), x)
  check x: f32[2,3,4] | f32[2,3], scale: f32[3], bias: f32[3], mean: f32[3], variance: within(f32[3], 1, 2),
    epsilon: 0.1, ys: 1
}

define standardized(x, axes, epsilon) {
  let wide = widened(x)
  let centred = Sub(wide, ReduceMean(wide, axes=axes or none))
  => rounded_like(Div(centred, Add(Sqrt(mean_square(centred, axes or none)), epsilon)), x)
}

# onnx.checker cannot expand the body unless the axes are given.
adapt mean_variance_norm_axes {
  match MeanVarianceNormalization@13(x, **rest)
  require not is_given(rest, "axes")
  => MeanVarianceNormalization@13(x, axes=[0,2,3])
  check x: f32[2,3,4,2]
}

adapt mean_variance_norm_up {
  match MeanVarianceNormalization@13(x, axes=axes)
  => MeanVarianceNormalization@29(x, axes=axes)
  check x: f32[2,3,4,2], axes: [0,2,3] | [1]
}

adapt mean_variance_norm {
  match MeanVarianceNormalization(x, axes=axes)
  => standardized(x, axes, 1e-9)
  check x: f32[2,3,4,2], axes: [0,2,3] | [1], target: 8
}

adapt mean_variance_norm_with_epsilon {
  match MeanVarianceNormalization@29(x, axes=axes, epsilon=epsilon)
  => standardized(x, axes, epsilon)
  check x: f32[2,3,4,2], axes: [0,2,3] | [-1], epsilon: 0.1, target: 13
}

adapt lrn {
  match LRN(x, size=size, alpha=alpha, beta=beta, bias=bias)
  let wide = widened(x)
  let padded = Pad(Mul(wide, wide), [(size - 1) // 2, size // 2], axes=[1])
  # A pool would refuse an empty image.
  let sums = folded("Add", [Slice(padded, [i], [i + 1 - size or 2**31 - 1], [1]) for i in range(size)])
  => rounded_like(Div(wide, Pow(Add(Mul(sums, alpha / size), bias), beta)), x)
  check x: f32[2,5,3,2] | f32[1,2,1,0], size: 1 | 3, alpha: 0.5, beta: 0.75, bias: 2.0
}

adapt lp_norm {
  match LpNormalization(x, axis=axis, p=p)
  let wide = widened(x)
  let norm = ReduceL1(wide, axes=[axis]) if p == 1 else ReduceL2(wide, axes=[axis])
  # A vector of zeros stays as it is.
  => rounded_like(Div(wide, Add(norm, rounded_like(Equal(norm, 0.0), norm))), x)
  check x: f32[3,4] | input([[0.0, 0.0], [3.0, 0.0]]), axis: 0 | -1, p: 1 | 2
}
