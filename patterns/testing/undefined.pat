# Nodes whose result the standard leaves open. `pat test` does not judge a rule on inputs that give its left side such
# a node. These rules see the data of each input, as if it were a constant.
from onnxc.patterns.legalize.decompose.bits import bits
from onnxc.patterns.common.pool_windows import has_empty_window
from onnxc.patterns.testing.input_conditions import can_join, fits, has_nan, largest_exact, least, peak, repeats,
  scatters_twice, total
from onnxc.patterns.testing.input_conditions import has_large_rivals, samples_an_edge

illegal undefined_order_of_nan for R in ArgMax | ArgMin | GlobalMaxPool | Hardmax | Hardmax@1 | Hardmax@11 | MaxPool
  | ReduceMax | ReduceMin | TopK | Unique {
  match R(x, **_)
  when is_float(x) and has_nan(x) => refuse("the standard gives NaN no place in an order")
  check x: [[[1.0,nan]]], kernel_shape: [2], K: [1]
  allow x: [[[1.0,2.0]]], kernel_shape: [2], K: [1]
}

illegal undefined_interpolation for R in Resize | Resize@10 | Resize@11 | Upsample | GridSample | GridSample@16
  | RoiAlign | RoiAlign@10 | DeformConv {
  match R(x, **_)
  when peak(x) == inf => refuse("the standard does not say whether a neighbour with no weight is read")
  check x: [[[[1.0,inf]]]], scales: [1.0,1.0,1.0,2.0], roi: f32([]), grid: f32[1,1,1,2], rois: [[0.0,0.0,1.0,1.0]],
    batch_indices: [0], W: f32[1,1,1,1], offset: f32[1,2,1,2]
}

illegal undefined_window for P in MaxPool | AveragePool | LpPool {
  match P(x, **rest)
  when has_empty_window(x, rest) => refuse("a window is wider than the input, or holds only padding")
  check x: f32[1,1,2], kernel_shape: [2], pads: [2,0]
  allow x: f32[1,1,2], kernel_shape: [2], pads: [1,1]
}

illegal undefined_cast {
  match Cast(x, to=to, **_)
  when is_float(x) and is_int(to) and not fits(x, dtype(to)) => refuse("the integer type does not hold the float")
  check x: [300.0] | [nan], to: u8
  allow x: [1.0], to: u8
}

illegal undefined_integer_sum for R in ReduceL1 | ReduceL2 | ReduceLogSum | ReduceMean | ReduceSum | ReduceSumSquare {
  match R(x, **_)
  let degree = 2 if R in ["ReduceL2", "ReduceSumSquare"] else 1
  when is_int(x) and total(x)**degree >= largest_exact(x) => refuse("a sum of integers may overflow")
  check x: i32([2**30,2**30,2**30])
  allow x: i32([1,2])
}

illegal undefined_wide_overflow for R in Add | Sub {
  match R(a, b)
  when dtype(a) == i64 and min(peak(a), peak(b)) > 0 and peak(a) + peak(b) >= 2**63 => refuse("i64 may overflow")
  check a: [2**62], b: [2**62]
  allow a: [2**61], b: [2**62]
}

illegal undefined_integer_product {
  match Gemm(a, b, c?, **_) | MatMul(a, b)
  when is_int(a) and total(a) * peak(b) + peak(c) > largest_exact(a) => refuse("a sum of integers may overflow")
  check a: i32([[2**30]]), b: i32([[3]])
  allow a: i32([[2]]), b: i32([[3]])
}

illegal undefined_integer_einsum {
  match Einsum(*xs, **_)
  when is_int(xs[0]) and prod([total(x) for x in xs]) > largest_exact(xs[0]) => refuse("a sum of integers may overflow")
  check xs: [i32([2**30]), i32([3])], equation: "i,i->i"
  allow xs: [i32([2]), i32([3])], equation: "i,i->i"
}

illegal undefined_running_axis for C in CumSum | CumProd {
  match C(x, axis, **_)
  when not -rank(x) <= item(axis) < rank(x) => refuse("the input lacks the axis")
  check x: f32[2], axis: 1, expect: none
  allow x: f32[2], axis: 0
}

illegal undefined_repeated_axis for R in ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean
  | ReduceMin | ReduceProd | ReduceSum | ReduceSumSquare | Squeeze | Slice | Pad | MeanVarianceNormalization {
  match R(x, axes=axes, **_)
  when repeats(axes, rank(x)) => refuse("an axis is named twice")
  check x: f32[1,2], axes: [0,-2], starts: [0,0], ends: [1,1], pads: [0,0,0,0], expect: none
}

illegal undefined_scatter {
  match ScatterElements(x, indices, updates, axis=axis, reduction=how) | ScatterND(x, indices, updates, reduction=how)
  let needed = shape(indices)[:-1] + shape(x)[dim(indices, -1):] if axis == none else shape(indices)
  when shape(updates) != needed => refuse("the updates do not fit the indices")
  when axis != none and not -rank(x) <= axis < rank(x) => refuse("the input lacks the axis")
  when axis != none and rank(indices) != rank(x) => refuse("the data and the indices differ in rank")
  when how == "none" and scatters_twice(x, indices, axis) => refuse("an element is written twice")
  when how in ["min", "max"] and has_nan(x, updates) => refuse("the standard gives NaN no place in an order")
  check x: const f32[2], indices: [[0]], updates: const f32[3], axis: 0, how: "none", expect: none
  check x: const f32[2], indices: [[0]], updates: const f32[1,1], axis: 1, how: "none", expect: none
  check x: const f32[2], indices: [[0]], updates: const f32[1,1], axis: 0, how: "none", expect: none
  check x: const f32[2,1], indices: [[0], [0]], updates: const f32[2,1], axis: 0, how: "none"
  check x: const f32[2,1], indices: [[0]], updates: [[nan]], axis: 0, how: "max"
}

illegal undefined_dropout_ratio for D in Dropout@7 | Dropout@10 | Dropout {
  match D(x, ratio=ratio, **_)
  when not 0 <= item(ratio) < 1 => refuse("the ratio is no probability")
  check x: f32[2], ratio: 1.0
  allow x: f32[2], ratio: 0.5
}

illegal undefined_random_dropout {
  match Dropout(x, ratio=ratio?, training_mode=training, **_)
  when item(training) and (ratio == none or item(ratio) > 0) => refuse("the result is random")
  check x: f32[2], ratio: 0.5, training: true
  allow x: f32[2], ratio: 0.0, training: true
}

illegal undefined_random_draw {
  match Bernoulli(p, **_)
  => refuse("the result is random")
  check p: [0.5]
}

illegal undefined_variance for N in BatchNormalization | BatchNormalization@7 | BatchNormalization@9 {
  match N(x, scale, bias, mean, variance, **_)
  when least(variance) < 0 => refuse("a variance is negative")
  check x: f32[2,1], scale: f32[1], bias: f32[1], mean: f32[1], variance: [-1.0]
  allow x: f32[2,1], scale: f32[1], bias: f32[1], mean: f32[1], variance: [1.0]
}

illegal undefined_epsilon for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, epsilon=epsilon, **_)
  when epsilon < 0 => refuse("a negative epsilon may cancel the variance")
  check x: f32[1,2,3], scale: f32[2], bias: f32[2], num_groups: 2, epsilon: -0.1
  allow x: f32[1,2,3], scale: f32[2], bias: f32[2], num_groups: 2, epsilon: 0.1
}

illegal undefined_batch_statistics {
  match BatchNormalization(x, scale, bias, mean, variance, training_mode=1, **_)
  when size(x) == 0 => refuse("an empty batch has no mean")
  check x: f32[0,1], scale: f32[1], bias: f32[1], mean: f32[1], variance: [1.0], outputs: 3
  allow x: f32[2,1], scale: f32[1], bias: f32[1], mean: f32[1], variance: [1.0], outputs: 3
}

illegal undefined_quantized_nan {
  match QuantizeLinear(x, scale, **_) | com.microsoft.QuantizeLinear(x, scale, **_) | DynamicQuantizeLinear(x)
  when has_nan(x) or (peak(x) == inf and scale == none) => refuse("no integer stands for NaN")
  when scale != none and (least(scale) <= 0 or peak(scale) == inf) => refuse("a scale is not a positive number")
  check x: [nan], scale: 0.5 | -0.5
  check x: [1.0,inf], scale: -0.5
}

illegal undefined_integer_power {
  match Pow(x, y)
  require is_int(x)
  when peak(x) > 1 and (peak(y) > 64 or peak(x)**peak(y) >= largest_exact(x)) =>
    refuse("a power of integers may overflow")
  when least(y) < 0 or has_nan(y) or any(array(y) % 1) => refuse("a power of integers is no integer")
  check x: i32([2]), y: i32([40])
  check x: i32([2]), y: i32([-1])
  allow x: i32([2]), y: i32([3])
}

illegal undefined_root {
  match Pow(x, y)
  when least(x) == -inf and any(array(y) % 1) => refuse("minus infinity has no roots")
  check x: [-inf], y: [0.5]
  allow x: [-inf], y: [2.0]
}

illegal undefined_attention for A in Attention | Attention@23 | Attention@24 {
  match A(q, k, v, mask?, past_k?, past_v?, q_num_heads=heads?, scale=scale?, softcap=cap, **_)
  when dtype(q) == f16 and peak(q) * peak(k) > 65504 =>
    refuse("the standard does not say in which type scores overflow")
  when cap < 0 => refuse("a cap on the scores is negative")
  when peak(q, k, v, past_k, past_v) > 1e15 => refuse("the standard does not say whether a masked key or value is read")
  when mask != none and dtype(mask) not in [bool, dtype(q)] =>
    refuse("a mask that is added has the type of the queries")
  when mask != none and any([not entry < inf for entry in elements(mask)])
    => refuse("a mask of +inf or NaN may or may not outweigh a hidden key")
  when dim(q, 0) != dim(k, 0) or dim(q, 0) != dim(v, 0) => refuse("the queries, keys and values differ in their batch")
  when dim(k, -2) != dim(v, -2) => refuse("the keys and values differ in number")
  when rank(q) == 4 and (dim(k, 1) != dim(v, 1) or heads not in [none, dim(q, 1)]) => refuse("the head counts disagree")
  when mask != none and rank(mask) > 1 and dim(mask, -2) > dim(q, -2) =>
    refuse("the mask has more rows than there are queries")
  when scale != none and scale <= 0 => refuse("the standard takes the root of the scale")
  check q: f16([[[[300]]]]), k: f16([[[[300]]]]), v: f16([[[[1]]]]), cap: 0.0
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: -1.0
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1e20]]]], cap: 0.0
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: 0.0, mask: i32([[1]])
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: 0.0, mask: [[inf]]
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: const f32[2,1,1,1], cap: 0.0, expect: none
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: const f32[1,1,2,1], cap: 0.0, expect: none
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: const f32[1,2,1,1], cap: 0.0, expect: none
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: 0.0, mask: const f32[2,1], expect: none
  check q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: 0.0, scale: -1.0
  allow q: [[[[300.0]]]], k: [[[[300.0]]]], v: [[[[1.0]]]], cap: 0.0
}

illegal undefined_key_lengths for A in Attention | Attention@24 {
  match A(q, k, nonpad_kv_seqlen=lengths, **_)
  when least(lengths) < 0 or peak(lengths) > dim(k, -2) or shape(lengths) != [dim(q, 0)]
    => refuse("the lengths do not fit the keys")
  check q: f32[1,1,2,2], k: f32[1,1,2,2], V: f32[1,1,2,2], lengths: [3]
  allow q: f32[1,1,2,2], k: f32[1,1,2,2], V: f32[1,1,2,2], lengths: [2]
}

illegal undefined_batch_of_indices {
  match GatherND(x, indices, batch_dims=count)
  when shape(x)[:count] != shape(indices)[:count] => refuse("the batch dims of the data and the indices differ")
  when size(indices) > 0 and 0 in shape(x)[count:count + dim(indices, -1)] => refuse("an index is out of range")
  check x: f32[2,2], indices: [[0]], count: 1, expect: none
  check x: f32[2,0], indices: [[0], [1]], count: 1, expect: none
  allow x: f32[2,2], indices: [[0], [1]], count: 1
}

illegal undefined_old_shift {
  match BitShift@11(x, n, **_)
  when peak(n) >= bits(dtype(x)) => refuse("before opset 28, a shift by the type's width has no stated result")
  check x: u8[1], n: u8([8]), direction: "LEFT"
  allow x: u8[1], n: u8([7]), direction: "LEFT"
}

illegal undefined_weights for C in Conv | ConvTranspose {
  match C(x, w, **_)
  when peak(w) == inf =>
    refuse("the standard does not say whether padding is multiplied by a weight that is not finite")
  check x: f32[1,1,2], w: [[[inf]]]
  allow x: f32[1,1,2], w: [[[1.0]]]
}

illegal undefined_join {
  match ConcatFromSequence(SequenceConstruct(*parts), axis=axis, new_axis=stacks) | Concat(*parts, axis=axis)
  when not can_join(parts, none if stacks else axis) => refuse("the tensors to join differ in their other dims")
  check parts: [f32[2,1], f32[2,2]], axis: 0, stacks: 0, expect: none
  allow parts: [f32[2,1], f32[2,2]], axis: 1, stacks: 0
}

illegal undefined_zero_point {
  match DequantizeLinear(x, scale, zero, **_)
  when dtype(x) == i32 and any(zero) => refuse("int32 has no zero point")
  check x: i32[2], scale: 0.5, zero: i32(1)
  allow x: i32[2], scale: 0.5, zero: i32(0)
}

illegal undefined_group_scale for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, scale, bias, **_)
  when rank(scale) != 1 or rank(bias) != 1 or rank(x) < 2 => refuse("the scale and the bias are vectors")
  check x: f32[1,2,3], scale: f32[1,2], bias: f32[2], num_groups: 2, expect: none
  allow x: f32[1,2,3], scale: f32[2], bias: f32[2], num_groups: 2
}

illegal undefined_old_group_scale {
  match GroupNormalization@18(x, scale, bias, num_groups=groups, **_)
  when size(scale) != groups or size(bias) != groups => refuse("the scale and the bias have a number for each group")
  check x: f32[1,2,3], scale: f32[2], bias: f32[1], groups: 1, expect: none
  allow x: f32[1,2,3], scale: f32[1], bias: f32[1], groups: 1
}

illegal undefined_stash {
  match GroupNormalization@21(x, scale, bias, stash_type=stash, **_)
  when dtype(stash) == f32 and dtype(x) == f64 and peak(x) > 1e19 =>
    refuse("the stash type does not hold the data's squares")
  when dtype(stash) == f16 and dtype(x) != f16 and 0 < peak(x) < 1e-7 => refuse("the stash type does not hold the data")
  check x: f64([[[1,1e20]]]), scale: f64[1], bias: f64[1], num_groups: 1, stash: 1
  check x: f64([[[0,1e-8]]]), scale: f64[1], bias: f64[1], num_groups: 1, stash: 10
  allow x: f64([[[1,2]]]), scale: f64[1], bias: f64[1], num_groups: 1, stash: 1
}

illegal undefined_features for M in ai.onnx.ml.Imputer | ai.onnx.ml.LinearClassifier | ai.onnx.ml.LinearRegressor
  | ai.onnx.ml.Normalizer | ai.onnx.ml.Scaler {
  match M(x, **_)
  when rank(x) == 0 or dim(x, -1) == 0 => refuse("the input has no features")
  when M == "ai.onnx.ml.Normalizer" and is_int(x) and total(x)**2 > largest_exact(x)
    => refuse("a sum of integers may overflow")
  when M == "ai.onnx.ml.Normalizer" and 1e19 < peak(x) < inf => refuse("the squares of the features overflow float32")
  when M == "ai.onnx.ml.Normalizer" and has_nan(x) => refuse("the standard gives NaN no place in an order")
  check x: f32[1,0], expect: none
  check M: "ai.onnx.ml.Normalizer", x: i32([[2**30]]) | [[1e20]] | [[nan]]
}

illegal undefined_categories {
  match ai.onnx.ml.OneHotEncoder(x, cats_int64s=categories, **_)
  when repeats(categories, 2**62) => refuse("a category is listed twice")
  when not fits(x, i64) => refuse("the integer type does not hold the float")
  check x: [1], categories: [1,1]
  check x: [1e30], categories: [1,2]
  allow x: [1], categories: [1,2]
}

illegal undefined_clip for C in RNN | GRU | LSTM {
  match C(x, clip=clip, **_)
  when clip <= 0 => refuse("a threshold for clipping is not positive")
  check C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, clip: 0.0
  check C: "GRU", x: f32[2,1,2], W: f32[1,3,2], R: f32[1,3,1], hidden_size: 1, clip: 0.0
  check C: "LSTM", x: f32[2,1,2], W: f32[1,4,2], R: f32[1,4,1], hidden_size: 1, clip: 0.0
  allow C: "RNN", x: f32[2,1,2], W: f32[1,1,2], R: f32[1,1,1], hidden_size: 1, clip: 1.0
}

illegal undefined_sampling_place {
  match GridSample(x, places, **_) | GridSample@16(x, places, **_) | RoiAlign(x, places, **_)
    | RoiAlign@10(x, places, **_) | DeformConv(x, offset=places, **_)
  when peak(places) > 2**24 => refuse("a place to sample at is too far away to be a pixel")
  when 0 in shape(x)[2:] => refuse("the image to sample has no pixels")
  check x: f32[1,1,2,2], places: [[[[1e9,0.0]]]]
  check x: f32[1,1,0,2], places: [[[[0.5,0.0]]]], expect: none
  allow x: f32[1,1,2,2], places: [[[[0.5,0.0]]]]
}

illegal undefined_bins for R in RoiAlign | RoiAlign@10 {
  match R(x, output_height=height, output_width=width, **_)
  when min(height, width) < 1 => refuse("a region is divided into no bins")
  check x: f32[1,1,2,2], rois: [[0.0,0.0,1.0,1.0]], batch_indices: [0], height: 0, width: 1
  allow x: f32[1,1,2,2], rois: [[0.0,0.0,1.0,1.0]], batch_indices: [0], height: 1, width: 1
}

illegal undefined_condition {
  match Compress(x, condition, axis=axis?)
  when size(condition) > (size(x) if axis == none else dim(x, axis)) => refuse("the condition is longer than the data")
  check x: f32[2], condition: [true, false, false]
  allow x: f32[2], condition: [true, false]
}

illegal undefined_suppression {
  match NonMaxSuppression(boxes, scores, most?, overlap?, least_score?, **_)
  when any([size(x) != 1 for x in [most, overlap, least_score] if x != none]) => refuse("a limit is not one number")
  when has_nan(scores) or peak(boxes) > 1e15 => refuse("a score has no order, or a box no finite area")
  check boxes: [[[0.0,0.0,1.0,1.0]]], scores: [[[0.5]]], most: [1,1]
  check boxes: [[[0.0,0.0,1.0,1.0]]], scores: [[[nan]]], most: [1]
  allow boxes: [[[0.0,0.0,1.0,1.0]]], scores: [[[0.5]]], most: [1]
}

illegal undefined_spectrum for F in DFT | DFT@17 | STFT {
  match F(*xs, **_)
  when peak(*xs) == inf => refuse("the algorithm decides what an infinity does to a spectrum")
  check F: "DFT" | "DFT@17", xs: [f32([[[1], [inf]]])]
  check F: "STFT", xs: [f32([[[1], [inf]]]), i64(1), f32([1,1])]
}

illegal undefined_signal_window for W in BlackmanWindow | HammingWindow | HammingWindow@29 | HannWindow {
  match W(length, output_datatype=type, **_)
  when item(length) < 2 => refuse("a window needs two samples")
  when is_int(type) => refuse("rounding decides whether a window's peak is cut to 0 or 1")
  check length: 1, type: f32
  check length: 4, type: i32
  allow length: 4, type: f32
}

illegal undefined_coefficients {
  match ai.onnx.ml.LinearRegressor(x, coefficients=weights, targets=targets, **_)
    | ai.onnx.ml.LinearClassifier(x, coefficients=weights, intercepts=intercepts, **_)
  when len(weights) != dim(x, -1) * (targets or len(intercepts)) => refuse("the coefficients do not fit the features")
  check x: f32[1,2], weights: [1.0,2.0,3.0], targets: 1, intercepts: [0.0]
  allow x: f32[1,2], weights: [1.0,2.0], targets: 1, intercepts: [0.0]
}

illegal undefined_mel_bands {
  match MelWeightMatrix(bands, length, rate, lowest_edge, highest_edge, **_)
  when not 0 <= item(lowest_edge) < item(highest_edge) <= item(rate) / 2
    => refuse("the edges are no rising frequencies up to half the sample rate")
  check bands: 2, length: 16, rate: 8000, lowest_edge: 0.0, highest_edge: 0.0
  allow bands: 2, length: 16, rate: 8000, lowest_edge: 0.0, highest_edge: 4000.0
}

illegal undefined_slope {
  match PRelu(x, slope)
  when not broadcasts_into(slope, x) => refuse("the slope is larger than the input")
  check x: f32[1,2], slope: f32[2,2]
  allow x: f32[1,2], slope: f32[2]
}

illegal undefined_norm for P in LpPool | GlobalLpPool {
  match P(x, p=p, **_)
  when p <= 0 => refuse("the order of a norm is positive")
  when dtype(x) == f32 and 0 < peak(x) < 1e-38**(1 / p) => refuse("the powers are too small to keep their digits")
  check x: [[[1.0,2.0]]], kernel_shape: [2], p: 0
  check x: [[[1e-30,0.0]]], kernel_shape: [2], p: 2
  allow x: [[[1.0,2.0]]], kernel_shape: [2], p: 2
}

illegal undefined_imputed_values {
  match ai.onnx.ml.Imputer(x, imputed_value_floats=floats?, imputed_value_int64s=ints?, **_)
  when len(floats or ints) not in [1, dim(x, -1)] => refuse("the values do not fit the features")
  check x: f32[1,3], floats: [1.0,2.0]
  allow x: f32[1,3], floats: [1.0]
}

illegal undefined_feature {
  match ai.onnx.ml.TreeEnsemble(x, nodes_featureids=features, **_)
  when min(features) < 0 or max(features) >= dim(x, -1) => refuse("the input lacks a feature")
  check x: f32[1,1], nodes_modes: u8([0]), nodes_splits: f32([0]), leaf_targetids: [0,0], leaf_weights: f32([1,2]),
    n_targets: 1, tree_roots: [0], nodes_trueleafs: [1], nodes_falseleafs: [1], nodes_truenodeids: [0],
    nodes_falsenodeids: [1], features: [1], expect: none
  allow x: f32[1,1], nodes_modes: u8([0]), nodes_splits: f32([0]), leaf_targetids: [0,0], leaf_weights: f32([1,2]),
    n_targets: 1, tree_roots: [0], nodes_trueleafs: [1], nodes_falseleafs: [1], nodes_truenodeids: [0],
    nodes_falsenodeids: [1], features: [0]
}

illegal undefined_cancellation {
  match Add(a, b)
  when is_float(a) and any((array(a) == -array(b)) * (abs(array(a)) > 1e12) * (abs(array(a)) < inf))
    => refuse("terms cancel that are so large that even float64 has rounded away what they differ by")
  check a: [1e20], b: [-1e20]
  allow a: [1.0], b: [-1.0]
}

illegal undefined_quantized_window {
  match com.microsoft.QLinearAveragePool(x, kernel_shape=kernel, pads=pads?, channels_last=last, **_)
  let sides = pads or [0] * 2 * len(kernel)
  let sizes = array(shape(x)[1:-1] if last else shape(x)[2:]) + array(sides[:len(kernel)]) + array(sides[len(kernel):])
  when any(array(kernel) > sizes) => refuse("a window is wider than the input, or holds only padding")
  check x: const u8[1,1,2], x_scale: 1.0, x_zero_point: u8(0), y_scale: 1.0, y_zero_point: u8(0), kernel: [3], last: 0
  allow x: const u8[1,1,2], x_scale: 1.0, x_zero_point: u8(0), y_scale: 1.0, y_zero_point: u8(0), kernel: [2], last: 0
}

illegal undefined_sample_on_an_edge {
  match RoiAlign(x, rois, coordinate_transformation_mode="half_pixel", output_height=height, output_width=width,
    sampling_ratio=ratio, spatial_scale=scale, **_)
  when samples_an_edge(x, rois, [height, width], ratio, scale) =>
    refuse("rounding decides whether a sample is in the image")
  check x: const f32[1,1,2,2], rois: [[-1.0,-1.0,0.0,0.0]], batch_indices: [0], height: 1, width: 1, ratio: 1,
    scale: 1.0
  allow x: const f32[1,1,2,2], rois: [[0.0,0.0,1.0,1.0]], batch_indices: [0], height: 1, width: 1, ratio: 1, scale: 1.0
}

illegal undefined_cache_lengths {
  match com.microsoft.GroupQueryAttention(q, seqlens_k=last, total_sequence_length=total, local_window_size=window, **_)
  when peak(last) >= item(total) => refuse("a sequence is longer than the longest")
  when window >= 0 and least(last) + 1 < dim(q, 1) => refuse("a prompt's padding may have no key in its window")
  check q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3, last: i32([2]),
    total: i32(2), window: -1, expect: none
  check q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3, last: i32([0]),
    total: i32(2), window: 1
  allow q: f32[1,2,8], key: f32[1,2,8], value: f32[1,2,8], num_heads: 1, kv_num_heads: 1, outputs: 3, last: i32([1]),
    total: i32(2), window: -1
}

illegal undefined_resize_settings for R in Resize | Resize@11 {
  match R(x, roi?, scales?, **_)
  when any([rank(s) != 1 for s in [roi, scales] if s != none]) => refuse("the region and the scales are vectors")
  check x: f32[1,2], roi: f32([]), scales: [[1.0,2.0]]
  allow x: f32[1,2], roi: f32([]), scales: [1.0,2.0]
}

illegal undefined_norm_bias {
  match LayerNormalization(x, scale, bias, **_)
  when not broadcasts_into(bias, x) => refuse("the bias is larger than the input")
  check x: f32[1,2], scale: f32[2], bias: f32[2,2]
  allow x: f32[1,2], scale: f32[2], bias: f32[2]
}

illegal undefined_odd_rotation {
  match RotaryEmbedding(x, rotary_embedding_dim=width, **_)
  when rank(x) == 4 and (width or dim(x, 3)) % 2 == 1 => refuse("an odd number of elements does not pair up")
  check x: f32[1,1,2,4], cos_cache: f32[1,2,1], sin_cache: f32[1,2,1], width: 3
  allow x: f32[1,1,2,4], cos_cache: f32[1,2,1], sin_cache: f32[1,2,1], width: 2
}

illegal undefined_rounded_logits {
  match Softmax(x, axis=axis)
  when dtype(x) == f32 and has_large_rivals(x, axis) => refuse("the logits are so large that their rounding shows")
  check x: [1e6,1000001.0], axis: -1
  allow x: [1.0,2.0], axis: -1
}

illegal undefined_scales_for_no_column {
  match com.microsoft.DynamicQuantizeMatMul(a, b, b_scale, **_)
    | com.microsoft.MatMulIntegerToFloat(a, b, _, b_scale, **_)
  when size(b_scale) not in [1, dim(b, -1)] => refuse("the scales do not fit the columns")
  check a: f32[1,2], b: u8[2,2], b_scale: f32[3], expect: none
  allow a: f32[1,2], b: u8[2,2], b_scale: f32[2]
}

illegal undefined_join_of_empty_pieces {
  match ConcatFromSequence(SplitToSequence(x, axis=cut, **_), axis=axis, new_axis=stacks)
  when size(x) == 0 and (stacks or cut % rank(x) != axis % rank(x))
    => refuse("the tensors to join differ in their other dims")
  check x: f32[2,0], cut: 0, axis: 1, stacks: 0
  allow x: f32[2,3], cut: 0, axis: 1, stacks: 0
}

illegal undefined_larger_skip {
  match com.microsoft.SkipLayerNormalization(x, skip, **_)
    | com.microsoft.SkipSimplifiedLayerNormalization(x, skip, **_)
  when size(skip) > size(x) => refuse("the skip is larger than the input")
  check x: f32[1,2,4], skip: f32[2,2,4], gamma: f32[4], expect: none
  allow x: f32[1,2,4], skip: f32[1,2,4], gamma: f32[4]
}

illegal undefined_odd_head {
  match com.microsoft.RotaryEmbedding(x, positions, cos, sin, rotary_embedding_dim=width?, **_)
  when not width and rank(x) == 4 and dim(x, 3) != 2 * dim(cos, 1)
    => refuse("the tables do not fit the head that is rotated")
  check x: f32[1,1,2,5], positions: [[0,1]], cos: f32[2,2], sin: f32[2,2]
  allow x: f32[1,1,2,4], positions: [[0,1]], cos: f32[2,2], sin: f32[2,2]
}

illegal undefined_norm_axes {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when max(axes) >= rank(x) or min(axes) < -rank(x) => refuse("the input lacks an axis")
  check x: f32[2,3], axes: [2], expect: none
  allow x: f32[2,3], axes: [1]
}

illegal undefined_place_among_none for R in ArgMax | ArgMin {
  match R(x, axis=axis, **_)
  when dim(x, axis) == 0 => refuse("an empty axis has no place of an extremum")
  check x: f32[0], axis: 0, expect: none
  allow x: f32[2], axis: 0
}
