from "../normalization.pat" import mean_square
from "activations.pat" import plus
from onnxc.patterns.common.indices import extent

define layer_normalized(x, gamma, beta, epsilon) {
  => LayerNormalization(x, rounded_like(gamma, x), none if beta == none else rounded_like(beta, x), epsilon=epsilon)
}

define inverse_deviation(centred, axes, epsilon) {
  => as_type(Reciprocal(Sqrt(Add(mean_square(centred, axes), epsilon))), f32)
}

adapt skip_layer_norm {
  match com.microsoft.SkipLayerNormalization(x, skip, gamma, beta?, bias?, epsilon=epsilon)
  let total = plus(plus(widened(x), skip), bias)
  let mean = ReduceMean(total, axes=[-1])
  => rounded_like(layer_normalized(total, gamma, beta, epsilon), x), as_type(mean, f32),
    inverse_deviation(Sub(total, mean), [-1], epsilon), rounded_like(total, x)
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[3,4], gamma: f32[4], beta: none | f32[4], bias: none | f32[4],
    epsilon: 0.1, outputs: 1 | 4
  check x: f16[3,4], skip: f16[3,4], gamma: f16[4], beta: f16[4], epsilon: 1e-5, opset: 13
}

adapt skip_rms_norm {
  match _, mean, _, _ = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma, bias?, epsilon=epsilon)
  require not used(mean) else "its mean is read, which has no defined value"
  let total = plus(plus(widened(x), skip), bias)
  => rounded_like(RMSNormalization(total, rounded_like(gamma, total), epsilon=epsilon), x), none,
    inverse_deviation(total, [-1], epsilon), rounded_like(total, x)
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[1,3,4], gamma: f32[4], bias: none | f32[4], epsilon: 0.1, mean: none,
    opset: 17 | 23
}

# onnxruntime registers this op in the default domain.
adapt simplified_layer_norm {
  match _, inverse = SimplifiedLayerNormalization(x, scale, axis=axis, epsilon=epsilon, stash_type=stash)
  let axes = range(axis, 0 if axis < 0 else rank(x))
  => RMSNormalization(x, scale, axis=axis, epsilon=epsilon, stash_type=stash),
    as_type(inverse_deviation(widened(x), axes, epsilon), dtype(stash)) if used(inverse) else none
  check x: input([[1.0, 7.0]]), scale: [1.0, 2.0], axis: 1 | -1, epsilon: 0.0, stash: 1, opset: 17 | 23,
    expect: [[[0.2, 2.8]], [[0.2]]]
}

adapt embed_layer_norm {
  match com.microsoft.EmbedLayerNormalization(ids, segment_ids?, words, positions, segments?, gamma, beta, mask?,
    position_ids?, epsilon=epsilon, mask_index_type=_)
  require (segments == none) == (segment_ids == none) else "it has only one of the segments and their ids"
  let placed = plus(widened(Gather(words, ids)),
    Gather(positions, iota(extent(ids, 1)) if position_ids == none else position_ids))
  let total = placed if segment_ids == none else plus(placed, Gather(segments, segment_ids))
  let lengths = ReduceSum(Mul(ids, 0) if mask == none else Cast(Equal(mask, 1), to=i32), axes=[1], keepdims=0)
  => rounded_like(layer_normalized(total, gamma, beta, epsilon), words), lengths, rounded_like(total, words)
  check ids: within(i32[2,3], 0, 8), words: f32[9,4], positions: f32[5,4], gamma: f32[4], beta: f32[4], epsilon: 0.1,
    mask: none | within(i32[2,3], 0, 1), position_ids: none | within(i32[1,3], 0, 4), outputs: 3
  check ids: within(i32[2,3], 0, 8), segment_ids: within(i32[2,3], 0, 1), words: f32[9,4], positions: f32[5,4],
    segments: f32[2,4], gamma: f32[4], beta: f32[4], epsilon: 1e-5, outputs: 2, opset: 11
}

adapt microsoft_group_norm {
  match com.microsoft.GroupNorm(x, gamma, beta, activation=activation, channels_last=last, epsilon=epsilon,
    groups=groups)
  let planes = widened(Transpose(x, perm=[0,3,1,2]) if last else x)
  let normal = GroupNormalization@21(planes, rounded_like(gamma, planes), rounded_like(beta, planes),
    num_groups=groups, epsilon=epsilon)
  let y = rounded_like(Swish(normal) if activation else normal, x)
  => Transpose(y, perm=[0,2,3,1]) if last else y
  check x: input([[[[1.0, 0.0], [3.0, 8.0]]]]), gamma: [2.0, 3.0], beta: [0.0, 1.0], activation: 0, last: 1,
    epsilon: 0.0, groups: 2, expect: [[[[-2, -2], [2, 4]]]]
  check x: input([[[[1.0]], [[3.0]]]]), gamma: [1.0, 1.0], beta: [1.0, 0.0], activation: 1, last: 0,
    epsilon: 0.0, groups: 1, expect: [[[[0]], [[0.731059]]]]
}
