# Nodes that onnxruntime's CPU provider or onnx.reference gets wrong. `pat test` does not judge a rule on inputs that
# give either side such a node. These rules see the data of each input, as if it were a constant.
from onnxc.patterns.helpers.preconditions import least_deviation, peak
private from onnxc.patterns.helpers.preconditions import has_mean_half_way, may_hide_every_key
private from onnxc.patterns.helpers.pool_windows import is_dilated, setting

illegal reference_erf_of_doubles for F in Erf | Gelu | GeGLU {
  match F(x, **_)
  when dtype(x) == f64 => refuse("onnx.reference computes erf in float32, and onnxruntime has no float64 kernel")
}

illegal onnxruntime_one_hot_of_fractions {
  match OneHot(indices, depth, values, **_)
  when is_float(indices) and any(array(indices) % 1) => refuse("onnxruntime does not round OneHot's indices")
}

illegal onnxruntime_large_scores for A in com.microsoft.Attention | com.microsoft.MultiHeadAttention
  | com.microsoft.GroupQueryAttention {
  match A(*xs, **_)
  let largest = peak(*[x for x in xs if x != none and is_float(x)])
  when dtype(xs[0]) == f16 and largest > 8
    => refuse("onnxruntime computes float16 attention in float32, which hides the rounding of large scores")
  when largest ** 2 > 2**24
    => refuse("onnxruntime masks with a finite number, which large scores outweigh or round away")
}

illegal onnxruntime_filtered_scores {
  match com.microsoft.Attention(x, mask_index=mask, mask_filter_value=filter?, unidirectional=causal, **_)
  when (filter == none or abs(filter) > 100) and may_hide_every_key(mask, dim(x, 0), causal)
    => refuse("onnxruntime masks with a finite number, which rounds the scores of a query that sees no key")
}

illegal onnxruntime_sigmoid_in_its_tail {
  match SwiGLU(a, b, alpha=alpha)
  when any((array(a) * alpha < -5) * (array(a) * alpha > -20) * (abs(array(a)) > 100))
    => refuse("onnxruntime's Sigmoid is off by a rounding of 1 in its tail, which a large factor shows")
}

illegal onnxruntime_scaled_bias {
  match com.microsoft.MatMulIntegerToFloat(a, b, a_scale, bias=bias, **_)
  when rank(a_scale) > 1 => refuse("onnxruntime applies a scale for each row to the bias too")
}

illegal onnxruntime_no_epsilon {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when max(axes) >= rank(x) or min(axes) < -rank(x) => refuse("onnxruntime ignores axes that the input lacks")
  when least_deviation(x, axes) < 1e-4 => refuse("onnxruntime's MeanVarianceNormalization adds no epsilon")
  when peak(x) > 1000 * least_deviation(x, axes) => refuse("the rounding of a mean shows, as it dwarfs the deviation")
}

illegal onnxruntime_scales_for_no_column {
  match com.microsoft.DynamicQuantizeMatMul(a, b, b_scale, **_) | com.microsoft.MatMulIntegerToFloat(a, b, _, b_scale, **_)
  when size(b_scale) not in [1, dim(b, -1)] => refuse("onnxruntime does not check the number of scales")
}

illegal onnxruntime_log_softmax_of_doubles for S in LogSoftmax | LogSoftmax@1 | LogSoftmax@11 {
  match S(x, **_)
  when dtype(x) == f64 and peak(x) == inf => refuse("onnxruntime's float64 LogSoftmax turns a sum of NaN into a number")
}

illegal onnxruntime_fast_gelu_of_doubles {
  match com.microsoft.FastGelu(x, **_)
  when dtype(x) == f64 => refuse("onnxruntime's float64 FastGelu has float32 coefficients")
}

illegal onnxruntime_join_of_empty_pieces {
  match ConcatFromSequence(SplitToSequence(x, axis=cut, **_), axis=axis, new_axis=stacks)
  when size(x) == 0 and (stacks or cut % rank(x) != axis % rank(x))
    => refuse("onnxruntime joins empty tensors of any shapes")
}

illegal onnxruntime_one_pass_variance for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, **_)
  when peak(x) > 1000 * least_deviation(x, [])
    => refuse("onnxruntime's GroupNormalization takes a variance as E[x²] - E[x]², which cancels")
}

illegal onnxruntime_dilated_same_padding for P in MaxPool | AveragePool | LpPool {
  match P(x, **rest)
  when is_dilated(rest) and setting(rest, "auto_pad") in ["SAME_UPPER", "SAME_LOWER"]
    => refuse("onnxruntime leaves a pool's dilations out of its SAME padding")
}

illegal onnxruntime_cubic_coordinates for R in Resize | Resize@11 {
  match R(x, mode="cubic", cubic_coeff_a=steepness, **_)
  when peak(x) > 100 or abs(steepness) > 1
    => refuse("onnxruntime rounds a cubic Resize's coordinates, which shows where large elements cancel")
}

illegal onnxruntime_resize_to_the_same_size {
  match y = Resize@10(x, scales, **_) | Upsample(x, scales, **_)
  when same_shape(x, y) and not is_filled(scales, 1) => refuse("onnxruntime ignores scales that change no size")
}

illegal onnxruntime_crop_to_the_same_size for R in Resize | Resize@11 {
  match y = R(x, roi, scales?, coordinate_transformation_mode="tf_crop_and_resize", **_)
  when same_shape(x, y) or (scales and is_filled(scales, 1))
    => refuse("onnxruntime ignores the region of a Resize that changes no size")
}

illegal onnxruntime_resize_to_nothing {
  match Resize(x, sizes=sizes, **_)
  when size(x) > 0 and 0 in elements(sizes) => refuse("onnxruntime takes no size of 0 for an axis that has elements")
}

illegal onnxruntime_larger_skip {
  match com.microsoft.SkipLayerNormalization(x, skip, **_) | com.microsoft.SkipSimplifiedLayerNormalization(x, skip, **_)
  when size(skip) > size(x) => refuse("onnxruntime does not check that the skip broadcasts to the input")
}

illegal onnxruntime_state_after_no_step for R in RNN | GRU | LSTM {
  match R(x, layout=0, **_)
  when dim(x, 0) == 0 => refuse("onnxruntime leaves the last state of an empty sequence unwritten")
}

illegal onnxruntime_integer_sum_of_nothing for C in ConvInteger | QLinearConv {
  match C(x, **_)
  when dim(x, 1) == 0 => refuse("onnxruntime leaves an integer convolution of no channels unwritten")
}

illegal onnxruntime_scatter_reductions for S in ScatterElements | ScatterND {
  match S(x, reduction=how, **_)
  when dtype(x) == bool and how in ["min", "max"] => refuse("onnxruntime has no least or greatest of bools")
  when S == "ScatterND" and dtype(x) == f16 and how != "none" => refuse("onnxruntime's ScatterND does not reduce float16")
}

illegal onnxruntime_mixed_rms_norm {
  match RMSNormalization(x, scale, **_)
  when dtype(x) != dtype(scale) => refuse("onnxruntime expands this RMSNormalization to ill-typed nodes")
}

illegal onnxruntime_mean_at_a_tie for P in com.microsoft.QLinearAveragePool | com.microsoft.QLinearGlobalAveragePool {
  match P(x, scale, zero?, y_scale, y_zero?, **rest)
  when has_mean_half_way(x, zero, item(scale) / item(y_scale), rest)
    => refuse("onnxruntime's own rounding errors decide a mean that lies half-way between two steps")
}

illegal onnxruntime_log_sum_exp_of_halves {
  match ReduceLogSumExp(x, **_)
  when dtype(x) == f16 and opset() >= 18 and peak(x) > 700
    => refuse("onnxruntime expands a float16 ReduceLogSumExp to an Exp that overflows")
}

illegal onnxruntime_scan_of_nothing {
  match Scan@8(lengths?, *xs, **_)
  when 0 in shape(xs[-1])[:2] => refuse("onnxruntime's Scan from version 9 fails on an empty sequence")
}

illegal onnxruntime_norm_of_no_positions {
  match InstanceNormalization(x, **_)
  when 0 in shape(x)[2:] => refuse("onnxruntime reads the first element of a channel that has none")
}

illegal onnxruntime_odd_head {
  match com.microsoft.RotaryEmbedding(x, positions, cos, sin, rotary_embedding_dim=width?, **_)
  when not width and rank(x) == 4 and dim(x, 3) != 2 * dim(cos, 1)
    => refuse("onnxruntime does not check that the tables fit the head that it rotates")
}

illegal onnxruntime_real_signal {
  match DFT@17(x, length, axis=axis, inverse=1, onesided=1)
  when dim(x, axis) <= item(length) // 2 => refuse("onnxruntime does not mirror the last bin of a short spectrum")
  when item(length) == 1 => refuse("onnxruntime takes a single sample from the wrong bin")
}

illegal onnxruntime_interpolated_integers {
  match Resize(x, mode="linear", coordinate_transformation_mode="half_pixel_symmetric", **_)
  when is_int(x) => refuse("onnxruntime cuts off interpolated integers, so its rounding errors decide whole ones")
}
