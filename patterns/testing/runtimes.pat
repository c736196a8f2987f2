# Nodes that onnxruntime's CPU provider or onnx.reference gets wrong. `pat test` does not judge a rule on inputs that
# give either side such a node. These rules see the data of each input, as if it were a constant.
from onnxc.patterns.helpers.preconditions import least_deviation, peak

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
  when largest > 1e8 => refuse("onnxruntime masks with a finite number, which very large scores outweigh")
}

illegal onnxruntime_scaled_bias {
  match com.microsoft.MatMulIntegerToFloat(a, b, a_scale, bias=bias, **_)
  when rank(a_scale) > 1 => refuse("onnxruntime applies a scale for each row to the bias too")
}

illegal onnxruntime_no_epsilon {
  match MeanVarianceNormalization(x, axes=axes, **_)
  when max(axes) >= rank(x) or min(axes) < -rank(x) => refuse("onnxruntime ignores axes that the input lacks")
  when least_deviation(x, axes) < 1e-4 => refuse("onnxruntime's MeanVarianceNormalization adds no epsilon")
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
  match ConcatFromSequence(SplitToSequence(x, axis=cut, **_), axis=axis, **_)
  when size(x) == 0 and cut % rank(x) != axis % rank(x) => refuse("onnxruntime joins empty tensors of any shapes")
}

illegal onnxruntime_one_pass_variance for N in GroupNormalization@18 | GroupNormalization@21 {
  match N(x, **_)
  when peak(x) > 1000 * least_deviation(x, [])
    => refuse("onnxruntime's GroupNormalization takes a variance as E[x²] - E[x]², which cancels")
}
