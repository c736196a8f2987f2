# Products, convolutions and pools in their plainest forms, or through a table of their windows.
from onnxc.patterns.legalize.workarounds.as_matrices import conv_by_table, max_pool_by_table, window_sums
from onnxc.patterns.legalize.whole_graph.ranks import shaped_as, with_shape
from "onnxc/legalize/versions/batch_normalization.pat" import per_channel, trained

define stacked(x, y) {
  let whole = shape(y)[:-2] + shape(x)[-2:]
  => with_shape(x if size(x) == prod(whole) else Expand(x, whole), [prod(whole[:-2])] + whole[-2:])
}

adapt matmul_with_one_batch_axis {
  match y = MatMul(a, b)
  require min(rank(a), rank(b)) > 1 and rank(y) > 2 and is_static(shape(a)) and is_static(shape(b))
  when prod(shape(b)[:-2]) == 1
    => shaped_as(MatMul(with_shape(a, [prod(shape(a)[:-1]), dim(a, -1)]), with_shape(b, shape(b)[-2:])), y)
  when rank(y) > 3 or shape(a)[:-2] != shape(b)[:-2] => shaped_as(MatMul(stacked(a, y), stacked(b, y)), y)
  check a: f32[2,1,3,4] | f32[3,4], b: f32[1,4,2] | f32[3,4,2]
}

adapt conv_with_its_bias_apart for C in Conv | ConvTranspose {
  match C(x, w, bias, **rest)
  let y = C(x, w, **rest)
  => Add(y, per_channel(y, bias))
  check x: f32[1,2,4,5], w: f32[2,2,2,3], bias: f32[2]
}

adapt conv_as_matmul {
  match y = Conv(x, w, none, group=groups, auto_pad="NOTSET", **rest)
  => conv_by_table(x, w, y, groups, rest)
  check x: f32[2,4,5,4], w: f32[6,2,2,3], groups: 2, strides: [2,1], dilations: none | [2,1], pads: none | [1,0,2,1]
}

adapt max_pool_of_gathered_windows {
  match *ys = MaxPool(x, kernel_shape=kernel, auto_pad="NOTSET", **rest)
  => *max_pool_by_table(x, ys, kernel, rest)
  check x: f32[2,2,5,6], kernel: [2,3], strides: [2,2], dilations: none | [2,1], pads: [1,0,0,2], ceil_mode: 0 | 1,
    storage_order: 0 | 1, ys: 2, opset: 22
}

adapt average_of_gathered_windows {
  match y = AveragePool(x, kernel_shape=kernel, auto_pad="NOTSET", **rest)
  => window_sums(x, y, kernel, rest, averaged=true)
  check x: f32[2,2,5,6], kernel: [2,3], strides: [2,2], dilations: none | [2,1], pads: [1,0,0,2], ceil_mode: 0 | 1,
    count_include_pad: 0 | 1, opset: 22
}

adapt lp_pool_of_gathered_windows {
  match y = LpPool(x, kernel_shape=kernel, p=p, auto_pad="NOTSET", **rest)
  => rounded_like(Pow(window_sums(Pow(Abs(widened(x)), p), y, kernel, rest, averaged=false), 1 / p), x)
  check x: f32[2,2,5,6], kernel: [2,3], strides: [2,2], pads: none | [1,0,0,2], p: 1 | 3, opset: 22
}

adapt batch_norm_in_training for B in BatchNormalization@14 | BatchNormalization@15 {
  match B(x, scale, bias, mean, variance, training_mode=1, epsilon=epsilon, momentum=momentum)
  => trained(x, scale, bias, mean, variance, epsilon, momentum)
  check x: f32[2,3,4], scale: f32[3], bias: f32[3], mean: f32[3], variance: within(f32[3], 1, 2), epsilon: 0.1,
    momentum: 0.7, outputs: 3
}
